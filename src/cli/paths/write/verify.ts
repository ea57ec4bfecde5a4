import { isDeepStrictEqual } from 'node:util';
import type { PlannedTest } from '../plan.ts';
import type { Visit } from '../search/stepper.ts';
import { holdsSecret, toExpected } from './expected.ts';
import { Code } from './literal.ts';
import { replay, type Replayed, type Subject } from './replay.ts';
import {
  callsOf,
  toStatement,
  type Call,
  type Reference,
  type StatementOptions,
} from './statements.ts';

export interface VerifiedStep {
  readonly visit: Visit;
  readonly goals: PlannedTest[number]['goals'];
  readonly calls: readonly Call[];
  /** What `run.changes` must equal. */
  readonly expected: unknown;
}

export interface VerifiedTest {
  readonly steps: readonly VerifiedStep[];
  /** Whether `run.stop()` finds nothing left behind. */
  readonly stopsCleanly: boolean;
}

export interface Verified {
  readonly tests: readonly VerifiedTest[];
  /** The transitions whose guards went another way in some run. */
  readonly unrepeatable: ReadonlySet<string>;
  /** Why a test ends before its last step, or does not stop cleanly, where no guard is to blame. */
  readonly problems: readonly string[];
}

export interface VerifyOptions extends StatementOptions {
  readonly subject: Subject;
  replayElsewhere(bodies: readonly string[]): Promise<Replayed[]>;
}

/** How many times the tests are run here. Long ones get fewer. */
const RUNS = { most: 12, fewest: 3, steps: 6_000 };

/**
 * Runs the planned tests on real actors, several times, and expects of each step only what every run
 * gave. A test ends before a step that did not always take the same transitions.
 */
export async function verify(
  planned: readonly PlannedTest[],
  options: VerifyOptions,
): Promise<Verified> {
  const bodies = planned.map((test) => observingBody(test, options));
  const elsewhere = options.replayElsewhere(bodies);
  // Its failure is reported below. Until then it must not count as unhandled.
  elsewhere.catch(() => {});
  const times = Math.min(
    RUNS.most,
    Math.max(RUNS.fewest, Math.floor(RUNS.steps / planned.flat().length)),
  );
  const runs = [
    ...Array.from({ length: times }, () => replay(bodies, options.subject)),
    await elsewhere,
  ];
  const unrepeatable = new Set<string>();
  const problems = new Set<string>();

  const tests = planned.map((test, place): VerifiedTest => {
    const own = runs.map((each) => each[place]!);
    const steps: VerifiedStep[] = [];
    for (const [index, { visit, goals }] of test.entries()) {
      const stray = own.find(
        (run) => !isDeepStrictEqual(run.steps[index]?.transitions, visit.step.transitions),
      );
      if (stray) {
        const taken = stray.steps[index]?.transitions;
        const blamed = visit.guards.find(
          ({ transition, passed }) => taken && taken.includes(transition) !== passed,
        );
        if (blamed) unrepeatable.add(blamed.transition);
        else
          problems.add(
            `"${visit.step.name}" does not go the same way in every run${taken ? '' : ` (${stray.error})`}, so a test ends before it.`,
          );
        break;
      }
      const observed = own.map((run) => run.steps[index]!);
      let count = 0;
      const calls = callsOf(test, index, options, ({ expression, value }) => {
        const nth = count++;
        const isSteady = observed.every(({ references }) => Object.is(references[nth], value));
        return isSteady && !holdsSecret(value) ? value : new Code(expression);
      });
      steps.push({
        visit,
        goals,
        calls,
        expected: toExpected(
          observed.map(({ changes }) => changes),
          bodies[place]!,
        ),
      });
    }
    const failed = own.find(({ error }) => error !== undefined);
    if (failed && steps.length === test.length) problems.add(failed.error!);
    return { steps, stopsCleanly: !failed };
  });
  return {
    tests: tests.filter(({ steps }) => steps.length > 0),
    unrepeatable,
    problems: [...problems],
  };
}

function observingBody(test: PlannedTest, options: StatementOptions): string {
  const lines = test.flatMap((_, index) => {
    const references: Reference[] = [];
    const calls = callsOf(test, index, options, (reference) => {
      references.push(reference);
      return new Code(reference.expression);
    });
    return [
      `references = [${references.map(({ expression }) => expression).join(', ')}];`,
      ...calls.map((call) => toStatement(call)),
      'observe(run, references);',
    ];
  });
  return ['let references;', ...lines, 'run.stop();'].join('\n');
}
