import { activeStates, type ChartTransition } from '../../charts/graph.ts';
import { messageOf } from '../../core/errors.ts';
import { pluralize } from '../../inspector/operator/format.ts';
import { accepts } from '../../testing/walker/causes.ts';
import { nameOf } from '../../testing/walker/step.ts';
import { explainUnreached } from '../../testing/walker/unreached.ts';
import { hasOddGuess } from './failures.ts';
import type { Findings } from './search/findings.ts';
import type { Stepper } from './search/stepper.ts';

export interface Gaps {
  /** A line for each root cause, and one that counts what lies behind them. */
  readonly lines: readonly string[];
  /** Whether better values could close any. */
  readonly needsSamples: boolean;
}

/** Why the transitions that are not among `taken` were not reached. */
export function describeGaps(
  { chart, guards }: Stepper,
  findings: Findings,
  taken: ReadonlySet<string>,
): Gaps {
  const { entered, arrivals } = findings;
  const untaken = chart.transitions.filter(({ id }) => !taken.has(id));
  const failures = [...findings.failures.values()].filter((each) => !hasOddGuess(each));
  const unrepeatable = chart.transitions.filter(({ id }) => guards.unrepeatable.has(id));

  function explain(transition: ChartTransition): string {
    const { id, source, event, trigger } = transition;
    const blocker = unrepeatable.find((each) => each.source === source && each.event === event);
    if (blocker) return `the guard ${blocker.guard} is not repeatable`;
    if (findings.witnesses.has(id)) return 'the way to it is not the same in every run';
    const failure = failures.find(
      ({ parent, cause }) =>
        parent &&
        activeStates(parent.step.to.snapshot).includes(source) &&
        accepts(trigger, nameOf(cause)),
    );
    const reason = explainUnreached(chart, transition, {
      thrown: failure && messageOf(failure.error).replaceAll('\n', ' '),
      isReached: true,
      arrives: [...(arrivals.get(source) ?? [])].some((type) => accepts(event, type)),
    });
    return unrepeatable.length > 0 && !failure
      ? `${reason}, or it lies behind a guard that is not repeatable`
      : reason;
  }

  const roots = untaken.filter(({ source }) => entered.has(source));
  const parentOf = new Map(chart.states.map(({ id, parent }) => [id, parent]));
  const lineOf = (id: string | undefined): string[] =>
    id ? [id, ...lineOf(parentOf.get(id))] : [];
  const targeted = new Set(
    chart.transitions.flatMap(({ source, targets }) =>
      targets.flatMap(lineOf).filter((id) => !lineOf(source).includes(id)),
    ),
  );
  const orphans = chart.states.filter(
    ({ id, parent, type }) =>
      type !== 'history' && !entered.has(id) && entered.has(parent!) && !targeted.has(id),
  );
  const behind = untaken.length - roots.length;
  const reasons = roots.map((transition) => `${transition.id}: ${explain(transition)}`);
  return {
    lines: [
      ...reasons,
      ...(behind > 0 ? orphans.map(({ id }) => `${id}: no transition leads to it`) : []),
      ...(behind > 0
        ? [`${pluralize(behind, 'transition')} in states that were never reached`]
        : []),
    ],
    needsSamples: reasons.some((reason) => reason.includes('sample payload')),
  };
}
