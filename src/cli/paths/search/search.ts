import { Frontier, type SearchParts } from './frontier.ts';
import type { Rank } from './novelty.ts';
import { Strategies } from './strategies.ts';

/** How long a batch of rounds, a few thousand steps at most, may take before the machine counts as hung. */
const BATCH_MS = 20_000;
const MAX_HANGS = 3;
const WORK_PER_BATCH = 200;
/** Steps with no new state, after which the machine is taken to have no more. */
const EXHAUSTED_AFTER = 3_000;
/** Steps taken after the last goal is met. */
const AFTERWARDS = 3_000;
/** The share of the work that goes to random edits and walks. */
const GAMBLING = 0.4;

/**
 * Looks for a step that meets each goal, and stops when none is left or more effort seems to be in
 * vain. Returns whether it stopped with states left to explore.
 */
export function search(parts: SearchParts): boolean {
  const { stepper, novelty, findings, limit } = parts;
  const frontier = new Frontier(parts);
  const strategies = new Strategies(parts, frontier);
  const { queues, promising, repeatable } = frontier;
  const startedAt = stepper.work;
  const hasTimers = stepper.chart.transitions.some(({ kind }) => kind === 'after');
  let gambled = 0;
  let completedAt: number | undefined;

  /** Returns false when there is nothing more to do. */
  function round(): boolean {
    if (novelty.states >= limit) return false;
    if (findings.isComplete) return lookForBugs();
    const rank = queues.findIndex((queue) => queue.length > 0) as Rank | -1;
    const before = stepper.work;
    const idle = before - frontier.progressAt;
    // A mutation that no step shows is often no different from the machine, so it gets less effort.
    const patience = findings.hasUntaken ? 1 : 1 / 5;
    const isExhausted =
      !strategies.canVary ||
      Math.min(idle, before - frontier.newStateAt) > EXHAUSTED_AFTER * (1 + 2 * patience);

    if (rank === 0) strategies.expand(queues[0]!.shift(), 0);
    else if (promising.length > 0 && idle < (limit * patience) / 3)
      strategies.refine(promising.shift()!);
    else if (repeatable.length > 0 && (rank !== 1 || idle > EXHAUSTED_AFTER)) {
      strategies.repeat(repeatable.shift()!);
      // A counter that leads nowhere must not use up the patience for everything else.
      frontier.progressAt = Math.max(frontier.progressAt, stepper.work - idle);
    } else if (idle > limit * patience || (rank === -1 && isExhausted)) return false;
    else if (rank !== -1 && gambled > (before - startedAt) * GAMBLING)
      strategies.expand(queues[rank]!.shift(), rank);
    else {
      strategies.gamble();
      // A round that took no step must still bring the end nearer.
      gambled += ++stepper.work - before;
    }
    return true;
  }

  /** Meeting every goal leaves states whose timers have not fired, and one of those may throw. */
  function lookForBugs(): boolean {
    completedAt ??= stepper.work;
    const visit = queues.find((queue) => queue.length > 0)?.shift();
    if (visit) strategies.expand(visit, hasTimers ? 3 : 4);
    return visit !== undefined && stepper.work - completedAt < AFTERWARDS * (hasTimers ? 1 : 0.1);
  }

  function batch(): boolean {
    const until = stepper.work + WORK_PER_BATCH;
    while (stepper.work < until) if (!round()) return false;
    return true;
  }

  stepper.unlessHung(BATCH_MS, () => strategies.expand(undefined, 0));
  while (stepper.hangs.length < MAX_HANGS && stepper.unlessHung(BATCH_MS, batch) !== false);
  return !findings.isComplete && queues.some((queue) => queue.length > 0);
}
