import { summarize } from './statistics.mjs';

/**
 * A target bounds the median of one contestant's `figure`, or with `over` its ratio to another's.
 * With no bound it is for information. One that lacks a figure is `skipped`, and never `met`.
 */
export function judge(target, contestants) {
  const { figure, of, over, atLeast, atMost, under } = target;
  const figureOf = (name) => contestants.find((each) => each.name === name)?.figures?.[figure];
  const [ours, theirs] = [figureOf(of), figureOf(over)];
  if (!ours || (over && !theirs)) return { ...target, verdict: 'skipped' };

  const value = ours.median / (theirs?.median ?? 1);
  const { min, max } = summarize(ours.values.map((each, n) => each / (theirs?.values[n] ?? 1)));
  const measured = { ...target, value, min, max };
  if ((atLeast ?? atMost ?? under) === undefined) return measured;
  const isMet =
    value >= (atLeast ?? 0) && value <= (atMost ?? Infinity) && value < (under ?? Infinity);
  return { ...measured, verdict: isMet ? 'met' : 'missed' };
}
