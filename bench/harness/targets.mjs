import { summarize } from './statistics.mjs';

/** With no bound there is no verdict. */
export function verdictOn(value, { atLeast, atMost, under }) {
  if ((atLeast ?? atMost ?? under) === undefined) return undefined;
  const isMet =
    value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity) && value < (under ?? Infinity);
  return isMet ? 'met' : 'missed';
}

/**
 * A target bounds the median of one contestant's `figure`, or with `over` its ratio to another's.
 * One that lacks a figure is `skipped`, and never `met`.
 */
export function judge(target, contestants) {
  const { figure, of, over } = target;
  const figureOf = (name) => contestants.find((each) => each.name === name)?.figures?.[figure];
  const [ours, theirs] = [figureOf(of), figureOf(over)];
  if (!ours || (over && !theirs)) return { ...target, verdict: 'skipped' };

  const value = ours.median / (theirs?.median ?? 1);
  const { min, max } = summarize(ours.values.map((each, n) => each / (theirs?.values[n] ?? 1)));
  return { ...target, value, min, max, verdict: verdictOn(value, target) };
}
