import type { AnyStateMachine } from 'xstate';
import { HawserError, messageOf } from '../../core/errors.ts';
import type { ExploreOptions } from '../../testing/walker/types.ts';
import { describeThrows, formatWay, type Throws } from './failures.ts';
import { describeGaps } from './gaps.ts';
import { Guesser } from './guess/guesser.ts';
import { learn } from './guess/learn.ts';
import { planTests, type PlannedTest } from './plan.ts';
import { Findings } from './search/findings.ts';
import type { SearchParts } from './search/frontier.ts';
import { Goals } from './search/goals.ts';
import { Moves } from './search/moves.ts';
import { Novelty } from './search/novelty.ts';
import { search } from './search/search.ts';
import { Stepper } from './search/stepper.ts';
import type { SourceFacts } from './source/types.ts';
import { toSkeleton } from './write/skeleton.ts';
import { verify, type Verified, type VerifiedTest, type VerifyOptions } from './write/verify.ts';

export const DEFAULT_LIMIT = 40_000;
/** Each search after the first avoids the guards that running the tests showed not to be repeatable. */
const MAX_SEARCHES = 4;
const PLANNING_MS = 120_000;

export interface GenerateOptions extends Pick<
  VerifyOptions,
  'canImportSamples' | 'replayElsewhere'
> {
  readonly machine: AnyStateMachine;
  readonly samples: ExploreOptions;
  readonly facts: SourceFacts;
}

export interface Generated extends Throws {
  /** Empty if the machine never started, and then `startError` says why. */
  readonly tests: readonly VerifiedTest[];
  readonly startError: string | undefined;
  readonly declared: number;
  readonly covered: number;
  /** Why the others are not covered. */
  readonly gaps: readonly string[];
  /** What else the user should know about the tests. */
  readonly notes: readonly string[];
  /** Whether the search ended with states left to explore. */
  readonly isCutShort: boolean;
  /** How many guards and actions made no difference to any step. */
  readonly unshown: number;
  /** The source of a samples module, if better values could cover more. */
  readonly skeleton: string | undefined;
}

interface Attempt {
  readonly stepper: Stepper;
  readonly goals: Goals;
  readonly findings: Findings;
  readonly planned: readonly PlannedTest[];
  readonly isCutShort: boolean;
}

export async function generateTests(options: GenerateOptions): Promise<Generated> {
  const { machine, samples, facts } = options;
  const guesser = new Guesser(facts, learn(machine, samples, facts));
  const unrepeatable = new Set<string>();
  for (let count = 1; ; count++) {
    const known = unrepeatable.size;
    const attempt = searchAndPlan(options, guesser, unrepeatable);
    const verified = await verify(attempt.planned, {
      ...options,
      guesser,
      subject: { machine, samples },
    });
    const { guards } = attempt.stepper;
    for (const id of verified.unrepeatable) guards.unrepeatable.add(id);
    for (const id of guards.unrepeatable) unrepeatable.add(id);
    if (unrepeatable.size === known || count === MAX_SEARCHES)
      return summarize(machine, attempt, verified, guesser);
  }
}

function searchAndPlan(
  { machine, samples, facts }: GenerateOptions,
  guesser: Guesser,
  unrepeatable: ReadonlySet<string>,
): Attempt {
  const stepper = new Stepper(machine, samples, guesser);
  for (const id of unrepeatable) stepper.guards.unrepeatable.add(id);
  const goals = new Goals(stepper);
  const findings = new Findings(stepper, goals);
  const moves = new Moves(stepper.chart, samples, facts, guesser);
  const limit = samples.limit ?? DEFAULT_LIMIT;
  const parts = (): SearchParts => ({
    stepper,
    moves,
    findings,
    limit,
    novelty: new Novelty(facts, stepper.guards, samples),
  });
  let isCutShort = search(parts());
  const hasSamples = Boolean(samples.events ?? samples.outputs ?? samples.errors);
  const hasTypes = Boolean(facts.events.size > 0 || facts.outputs.size > 0 || facts.input);
  if ((hasSamples && !findings.isComplete) || (hasTypes && findings.openGuards.length > 0)) {
    moves.goesBeyondSamples = guesser.goesBeyondTypes = true;
    isCutShort = search({ ...parts(), limit: limit / 2 });
    moves.goesBeyondSamples = guesser.goesBeyondTypes = false;
  }
  const planned = stepper.unlessHung(PLANNING_MS, () => planTests(parts(), goals));
  if (planned) return { stepper, goals, findings, planned, isCutShort };
  throw new HawserError(
    'machine_hung',
    `"${machine.id}" did not finish planning its tests in ${PLANNING_MS / 1_000} s.`,
    'Look for an endless loop in a guard or assign, or give a lower --limit.',
  );
}

function summarize(
  machine: AnyStateMachine,
  attempt: Attempt,
  { tests, problems }: Verified,
  guesser: Guesser,
): Generated {
  const { stepper, goals, findings, isCutShort } = attempt;
  const { chart, guards } = stepper;
  const steps = tests.flatMap((test) => test.steps);
  const taken = new Set(steps.flatMap(({ visit }) => visit.step.transitions));
  const shown = new Set(steps.flatMap((step) => step.goals));
  const gaps = describeGaps(stepper, findings, taken);
  const failedStart = [...findings.failures.values()].find(({ parent }) => !parent);
  const slots = [...findings.slots.values()].filter(
    (slot) =>
      guesser.hasValue(slot) ||
      (slot.kind === 'error' &&
        chart.transitions.some(({ id, kind }) => kind === 'error' && !taken.has(id))),
  );

  const notes = chart.transitions.flatMap(({ id, guard }) => {
    const subject = `The guard ${guard} of ${id} is not repeatable`;
    if (guards.unrepeatable.has(id))
      return [
        `${subject}, so no test depends on it. It reads chance, the time zone, the environment or state outside the machine: pass that in an event or the input.`,
      ];
    return guards.pinned.has(id)
      ? [`${subject}: it reads ${guards.pinned.get(id)}, which the tests pin.`]
      : [];
  });
  const hangs = stepper.hangs.map(
    ({ parent, cause }) =>
      `No test takes this path, whose last step never ends:${formatWay(parent, cause)}`,
  );
  const delays = chart.transitions.flatMap(({ kind, trigger }) =>
    kind === 'after' ? [trigger.slice('after '.length)] : [],
  );
  const missingDelays = [...new Set(delays)]
    .filter((delay) => Number.isNaN(Number(delay)) && !(delay in machine.implementations.delays))
    .map(
      (delay) =>
        `The delay ${delay} has no value, so XState fires it at once. Give it one in setup or provide.`,
    );
  const unshown = goals.declared.filter((goal) => {
    if (
      typeof goal === 'string' ||
      shown.has(goal) ||
      (goal.kind !== 'remove' && goal.kind !== 'unguard')
    )
      return false;
    if ((goal.kind === 'remove' ? goal.key : goal.part) !== undefined) return false;
    if (stepper.editor.removesNamedAssign(goal)) return false;
    return goal.transition ? taken.has(goal.transition.id) : findings.entered.has(goal.state);
  });
  const startError = failedStart
    ? messageOf(failedStart.error)
    : (problems[0] ?? notes[0] ?? 'no input suits it');
  return {
    tests,
    startError: tests.length > 0 ? undefined : startError,
    declared: chart.transitions.length,
    covered: taken.size,
    gaps: gaps.lines,
    notes: [...notes, ...problems, ...missingDelays, ...hangs],
    isCutShort,
    unshown: unshown.length,
    skeleton:
      (gaps.needsSamples || tests.length === 0) && slots.length > 0
        ? toSkeleton(guesser, slots)
        : undefined,
    ...describeThrows(stepper, findings, guesser),
  };
}
