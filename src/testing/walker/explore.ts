import { z } from 'zod';
import type { AnyStateMachine } from 'xstate';
import { HawserError } from '../../core/errors.ts';
import { OptionsError, parseOptions, strictOptions, suggest } from '../../core/options.ts';
import { checkOptions } from './options.ts';
import { buildSpace, pathThrough, type Edge, type Node, type Space } from './space.ts';
import { formatPath, refuseFailures } from './trace.ts';
import type { ExploreOptions, WalkState, WalkStep } from './types.ts';

const always = (): boolean => true;

/** Picks steps: by their name or the name of an effect, by any of several, or by a test. */
export type StepMatcher<M extends AnyStateMachine = AnyStateMachine> =
  string | readonly string[] | ((step: WalkStep<M>) => boolean);

/** Picks states: by a path such as `open.idle`, by any of several, or by a test. */
export type StateMatcher<M extends AnyStateMachine = AnyStateMachine> =
  string | readonly string[] | ((state: WalkState<M>) => boolean);

/**
 * All that a machine can do. Each check throws with the shortest path that breaks it. It also
 * throws if a name or a condition picks nothing, since such a check could never fail.
 */
export interface Exploration<M extends AnyStateMachine = AnyStateMachine> {
  readonly states: readonly WalkState<M>[];
  /** Every step from every state, with `init` and the events that were not handled. */
  readonly steps: readonly WalkStep<M>[];
  /** `holds` is true of every state, or of those that `where` picks. */
  everyState(holds: StateMatcher<M>, options?: { where?: StateMatcher<M> | undefined }): void;
  /** `holds` is true of every step, or of those that `where` picks. */
  everyStep(holds: StepMatcher<M>, options?: { where?: StepMatcher<M> | undefined }): void;
  /** From every state (or those in `from`) some path (of `using` steps only) leads to `goal`. */
  alwaysReachable(
    goal: StateMatcher<M>,
    options?: { from?: StateMatcher<M> | undefined; using?: StepMatcher<M> | undefined },
  ): void;
  /**
   * No `forbidden` step comes after an `after` step (default: the very beginning) until an `until`
   * step. The `after` step and the `until` step may themselves be forbidden ones, so
   * `never('pay', { after: 'pay' })` means at most once.
   */
  never(
    forbidden: StepMatcher<M>,
    options?: { after?: StepMatcher<M> | undefined; until?: StepMatcher<M> | undefined },
  ): void;
}

/**
 * Works out every state that a machine can reach, for checking rules that must always hold.
 *
 * @example
 * const graph = explore(machine);
 * graph.never('start connect', { after: 'STOP', until: 'START' });
 * graph.alwaysReachable('stopped');
 */
export function explore<M extends AnyStateMachine>(
  machine: M,
  options: ExploreOptions<M> = {},
): Exploration<M> {
  checkOptions('explore', machine, options as ExploreOptions);
  return toExploration(buildSpace(machine, options as ExploreOptions)) as Exploration<M>;
}

export function toExploration(space: Space): Exploration {
  refuseFailures(space);
  const { chart, nodes, edges } = space;
  let names: Set<string> | undefined;

  function stepTest(matcher: StepMatcher): (edge: Edge) => boolean {
    if (typeof matcher === 'function') return ({ step }) => matcher(step);
    const wanted = [matcher].flat();
    names ??= new Set(edges.flatMap(({ step }) => [step.name, ...step.effects.map((e) => e.name)]));
    for (const name of wanted) {
      if (names.has(name)) continue;
      throw new OptionsError(
        `No step or effect of "${chart.id}" is called "${name}". ${suggest(name, [...names])}`,
      );
    }
    return ({ step }) => wanted.includes(step.name) || step.did(...wanted);
  }

  function stateTest(matcher: StateMatcher): (node: Node) => boolean {
    return ({ state }) =>
      typeof matcher === 'function' ? matcher(state) : state.matches(...[matcher].flat());
  }

  function pick<T>(items: readonly T[], option: string, test: (item: T) => boolean): T[] {
    const picked = items.filter(test);
    if (picked.length > 0) return picked;
    throw new OptionsError(
      `\`${option}\` picks nothing in "${chart.id}", so the check cannot fail. Correct it, or add the samples that reach it.`,
    );
  }

  function violated(problem: string, path: readonly Edge[]): HawserError {
    const remedy = `Shortest path:${formatPath(path)}`;
    return new HawserError('invariant_violated', `"${chart.id}" ${problem}.`, remedy);
  }

  return {
    states: nodes.map(({ state }) => state),
    steps: edges.map(({ step }) => step),

    everyState(holds, options = {}) {
      checkKeys('everyState', options, 'where');
      const { where = always } = options;
      const test = stateTest(holds);
      const broken = pick(nodes, 'where', stateTest(where)).find((node) => !test(node));
      if (broken) throw violated('reaches a state that breaks the rule', pathThrough(broken.via));
    },

    everyStep(holds, options = {}) {
      checkKeys('everyStep', options, 'where');
      const { where = always } = options;
      const test = stepTest(holds);
      const broken = pick(edges, 'where', stepTest(where)).find((edge) => !test(edge));
      if (broken) throw violated('takes a step that breaks the rule', pathThrough(broken));
    },

    alwaysReachable(goal, options = {}) {
      checkKeys('alwaysReachable', options, 'from', 'using');
      const { from = always, using = always } = options;
      const sources = new Map<Node, Node[]>(nodes.map((node) => [node, []]));
      for (const { source, target } of edges.filter(stepTest(using))) {
        if (source) sources.get(target)!.push(source);
      }
      // A set's iterator also visits what is added on the way.
      const leadToGoal = new Set(nodes.filter(stateTest(goal)));
      for (const node of leadToGoal) for (const each of sources.get(node)!) leadToGoal.add(each);
      const stuck = pick(nodes, 'from', stateTest(from)).find((node) => !leadToGoal.has(node));
      if (stuck) throw violated('reaches a state with no way to the goal', pathThrough(stuck.via));
    },

    never(forbidden, options = {}) {
      checkKeys('never', options, 'after', 'until');
      const { after, until = () => false } = options;
      const opens = new Set(after === undefined ? [] : pick(edges, 'after', stepTest(after)));
      const [isForbidden, closes] = [stepTest(forbidden), stepTest(until)];
      // Breadth first over pairs of a state and whether the ban is in force there.
      type Visit = { edge: Edge; banned: boolean; previous: Visit | undefined };
      const seen = { banned: new Set<Node>(), free: new Set<Node>() };
      const queue: Visit[] = edges
        .filter(({ source }) => !source)
        .map((edge) => ({ edge, banned: after === undefined, previous: undefined }));
      for (const visit of queue) {
        const { edge } = visit;
        const stillBanned = visit.banned && !closes(edge);
        if (stillBanned && isForbidden(edge)) {
          const path: Edge[] = [];
          for (let each: Visit | undefined = visit; each; each = each.previous)
            path.push(each.edge);
          throw violated('takes a forbidden step', path.reverse());
        }
        const banned = stillBanned || opens.has(edge);
        const visited = banned ? seen.banned : seen.free;
        if (visited.has(edge.target)) continue;
        visited.add(edge.target);
        for (const next of edge.target.edges) queue.push({ edge: next, banned, previous: visit });
      }
    },
  };
}

/** A misspelt key would leave its default in force, and so check another rule than was meant. */
function checkKeys(where: string, options: object, ...keys: string[]): void {
  const shape = Object.fromEntries(keys.map((key) => [key, z.unknown().optional()]));
  parseOptions(where, strictOptions(shape), options);
}
