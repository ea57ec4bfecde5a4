import type { Findings } from './search/findings.ts';
import type { Goal, Goals } from './search/goals.ts';
import type { SearchParts } from './search/frontier.ts';
import { shrink } from './search/shrink.ts';
import { slotKey } from './search/slots.ts';
import { isVisit, pathTo, type Move, type Visit } from './search/stepper.ts';

export interface PlannedStep {
  readonly visit: Visit;
  /** The goals that no earlier step of any test meets. */
  readonly goals: readonly Goal[];
}

export type PlannedTest = readonly PlannedStep[];

/** A test goes on to further goals until it has this many steps, or half as many beyond its first goal. */
const STEPS_PER_TEST = 12;
/** How far, and through how many steps, it looks for the next one. */
const LOOKAHEAD = { depth: 3, steps: 300 };
const MAX_SHRINKING_WORK = 40_000;

/** A few paths that between them meet every goal that the search met. */
export function planTests(parts: SearchParts, goals: Goals): PlannedTest[] {
  const { stepper, moves, novelty } = parts;
  const wanted = new Map(parts.findings.witnesses);
  // A step that shows a transition to matter also takes it.
  for (const goal of wanted.keys()) {
    if (typeof goal !== 'string' && goal.kind === 'remove' && goal.transition)
      wanted.delete(goal.transition.id);
  }
  const witnesses = shrinkAll(parts, goals, wanted);
  const known = new Map<string, Move[]>();
  for (const { move } of new Set([...witnesses.values()].flatMap(pathTo))) {
    if (!move.choices?.size && move.waitMs === undefined && move.random === undefined) continue;
    const list = known.get(slotKey(move)) ?? [];
    if (!list.includes(move)) known.set(slotKey(move), [...list, move]);
  }

  const open = new Set(witnesses.keys());
  const metBy = (visit: Visit): Goal[] => goals.metBy(visit, (goal) => open.has(goal));

  /** The nearest step that meets an open goal. Of several, one that leaves the most within reach. */
  function extend(start: Visit): Visit | undefined {
    const seen = new Set([novelty.keyOf(start)]);
    let [level, left] = [[start], LOOKAHEAD.steps];
    for (let depth = 0; depth < LOOKAHEAD.depth; depth++) {
      const next: Visit[] = [];
      const found: Visit[] = [];
      for (const visit of level) {
        for (const move of moves
          .from(visit)
          .flatMap((each) => [each, ...(known.get(slotKey(each)) ?? [])])) {
          const outcome = left-- > 0 ? stepper.take(visit, move) : undefined;
          if (!isVisit(outcome)) continue;
          if (metBy(outcome).length > 0) found.push(outcome);
          const key = novelty.keyOf(outcome);
          if (!seen.has(key)) next.push(outcome);
          seen.add(key);
        }
        if (found.length > 0) return found.sort((a, b) => distanceOf(a) - distanceOf(b))[0];
      }
      level = next;
    }
    return undefined;
  }

  const paths: Visit[][] = [];
  for (const [goal, witness] of [...witnesses].sort(([, a], [, b]) => a.depth - b.depth)) {
    if (!open.has(goal)) continue;
    open.delete(goal);
    const steps = Math.max(STEPS_PER_TEST, witness.depth + STEPS_PER_TEST / 2);
    let [last, done] = [witness, 0];
    for (
      let next: Visit | undefined = witness;
      next;
      next = last.depth < steps ? extend(last) : undefined
    ) {
      for (const visit of pathTo(next).slice(done))
        for (const each of metBy(visit)) open.delete(each);
      [last, done] = [next, next.depth + 1];
    }
    paths.push(pathTo(last));
  }
  return withoutRedundant(paths, goals, witnesses);
}

/** A refusal changes nothing, so it costs nothing to test first. An ending comes last. */
function distanceOf({ step }: Visit): number {
  return step.to.done ? 3 : step.entered.length > 0 ? 2 : Math.min(1, step.transitions.length);
}

function shrinkAll(
  { stepper }: SearchParts,
  goals: Goals,
  witnesses: Findings['witnesses'],
): Map<Goal, Visit> {
  const byVisit = new Map<Visit, Set<Goal>>();
  for (const [goal, visit] of witnesses)
    byVisit.set(visit, (byVisit.get(visit) ?? new Set<Goal>()).add(goal));
  const until = stepper.work + MAX_SHRINKING_WORK;
  return new Map(
    [...byVisit]
      .sort(([a], [b]) => a.depth - b.depth)
      .flatMap(([visit, own]) => {
        const meetsAll = (each: Visit): boolean =>
          goals.metBy(each, (goal) => own.has(goal)).length === own.size;
        const shrunk =
          stepper.work > until
            ? visit
            : shrink(stepper, visit, (each) => isVisit(each) && meetsAll(each));
        return [...own].map((goal) => [goal, shrunk] as const);
      }),
  );
}

/** Drops each path that shows nothing of its own, and the end of a path that does not. */
function withoutRedundant(
  paths: Visit[][],
  goals: Goals,
  wanted: ReadonlyMap<Goal, Visit>,
): PlannedTest[] {
  const counts = new Map<Goal, number>();
  const tests = paths.map((path) => {
    const met = new Set<Goal>();
    const steps = path.map((visit) => {
      const found = goals.metBy(visit, (goal) => wanted.has(goal) && !met.has(goal));
      for (const goal of found) met.add(goal);
      return { visit, goals: found };
    });
    for (const goal of met) counts.set(goal, (counts.get(goal) ?? 0) + 1);
    return { steps, met: [...met] };
  });
  const needed = tests.filter(({ met }) => {
    if (met.some((goal) => counts.get(goal) === 1)) return true;
    for (const goal of met) counts.set(goal, counts.get(goal)! - 1);
    return false;
  });

  const shown = new Set<Goal>();
  return needed.map(({ steps }) => {
    const marked = steps.map(({ visit, goals }) => ({
      visit,
      goals: goals.filter((goal) => !shown.has(goal)),
    }));
    for (const goal of marked.flatMap((step) => step.goals)) shown.add(goal);
    return marked.slice(0, marked.findLastIndex((step) => step.goals.length > 0) + 1);
  });
}
