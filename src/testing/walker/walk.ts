import type { AnyStateMachine } from 'xstate';
import { z } from 'zod';
import { HawserError, messageOf } from '../../core/errors.ts';
import { callable } from '../../core/options.ts';
import { startRun } from './drive.ts';
import { checkOptions } from './options.ts';
import { buildSpace, isIgnored, pathThrough, type Edge, type Space } from './space.ts';
import type { Step } from './step.ts';
import { formatPath, refuseFailures } from './trace.ts';
import type { ExploreOptions, WalkStep } from './types.ts';
import { findUnreached, type Unreached } from './unreached.ts';

/** The options of `walk`. */
export interface WalkOptions<
  M extends AnyStateMachine = AnyStateMachine,
> extends ExploreOptions<M> {
  /** Whether the machine's own actions run. Default: false, so they are only recorded. */
  runActions?: boolean | undefined;
  /** Called before each run, to reset whatever fakes the actions touch. */
  beforeRun?: (() => void | Promise<void>) | undefined;
  /** Called after each step on the real actor. Throw to fail the walk. */
  afterStep?: ((step: WalkStep<M>) => void | Promise<void>) | undefined;
  /** Called once each run's actor has stopped. Throw if something of yours is left. */
  afterRun?: (() => void | Promise<void>) | undefined;
  /** Lists the transitions never taken in the report, instead of failing. Default: false. */
  allowUnreached?: boolean | undefined;
}

/** What a walk covered. */
export interface WalkReport {
  /** How many transitions the machine declares. */
  readonly declared: number;
  /** How many of those a running actor took. */
  readonly seen: number;
  readonly unreached: readonly Unreached[];
  readonly states: number;
  /** How many actors were started and stopped. */
  readonly runs: number;
  /** How many times an event was sent to a state that does not handle it. */
  readonly unhandled: number;
}

const ownOptions = {
  runActions: z.boolean().optional(),
  beforeRun: callable().optional(),
  afterStep: callable().optional(),
  afterRun: callable().optional(),
  allowUnreached: z.boolean().optional(),
};

/**
 * Takes every step that a machine can take, each on a real actor of its own, with stubs for
 * children and timers. Rejects, with the shortest path, if the machine throws, strays from what its
 * chart predicts or leaves a timer or child behind; and if a declared transition is never taken.
 *
 * @example
 * await walk(machine, { events: { PAY: [{ amount: 0 }, { amount: 5 }] } });
 */
export async function walk<M extends AnyStateMachine>(
  machine: M,
  walkOptions: WalkOptions<M> = {},
): Promise<WalkReport> {
  const options = walkOptions as WalkOptions;
  checkOptions('walk', machine, options, ownOptions);
  const space = buildSpace(machine, options);
  refuseFailures(space);
  const runs = planRuns(space);
  const seen = new Set<string>();
  const predictions = new Map<Edge, string>();

  for (const path of runs) {
    let reached = 0;
    try {
      await options.beforeRun?.();
      const { input } = path[0]!.step.event;
      const run = startRun(machine, { input, runActions: options.runActions ?? false });
      for (const edge of path) {
        const step = reached++ === 0 ? run.step : run.apply(edge.step.cause);
        if (!predictions.has(edge)) predictions.set(edge, outcome(space, edge.step));
        assertSameOutcome(predictions.get(edge)!, outcome(space, step));
        for (const id of step.transitions) seen.add(id);
        if (options.afterStep) await options.afterStep(step);
      }
      run.stop();
      await options.afterRun?.();
    } catch (cause) {
      throw new HawserError(
        'walk_failed',
        `Walking "${space.chart.id}" failed: ${messageOf(cause)}`,
        `\nPath:${formatPath(path.slice(0, Math.max(1, reached)))}`,
        { cause },
      );
    }
  }

  const declared = space.chart.transitions.length;
  const unreached = findUnreached(space, seen);
  if (unreached.length > 0 && !options.allowUnreached) {
    throw new HawserError(
      'transitions_unreached',
      `"${space.chart.id}" never took ${unreached.length} of its ${declared} transitions.`,
      `Add samples that reach them, or delete them:${unreached.map((u) => `\n  ${u.transition}: ${u.reason}`).join('')}`,
    );
  }
  return {
    declared,
    seen: seen.size,
    unreached,
    states: space.nodes.length,
    runs: runs.length,
    unhandled: space.edges.filter(({ step }) => isIgnored(step)).length,
  };
}

/** One run per edge. Unhandled events change nothing, so those of one state share a run. */
function planRuns({ nodes, edges }: Space): Edge[][] {
  const unhandled = nodes.flatMap((node) => {
    const ignored = node.edges.filter(({ step }) => isIgnored(step));
    return ignored.length > 0 ? [[...pathThrough(node.via), ...ignored]] : [];
  });
  return [...edges.filter(({ step }) => !isIgnored(step)).map(pathThrough), ...unhandled];
}

function outcome(space: Space, step: Step): string {
  const effects = step.effects.map(({ name }) => name).sort();
  return `${space.keyOf(step.to)} by [${step.transitions.join(', ')}] with [${effects.join(', ')}]`;
}

function assertSameOutcome(predicted: string, actual: string): void {
  if (predicted === actual) return;
  throw new Error(
    `the actor strayed from its chart.\n  predicted: ${predicted}\n  actual:    ${actual}\n` +
      'Look for a child id used twice, or a guard or assign that reads time or chance or changes context in place. To ignore part of the context, use `distinguish`.',
  );
}
