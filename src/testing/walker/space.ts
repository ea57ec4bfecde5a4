import type { AnyActorLogic, AnyStateMachine } from 'xstate';
import { getAdjacencyMap } from 'xstate/graph';
import { rememberedStates, type ChartGraph } from '../../charts/graph.ts';
import { HawserError, messageOf } from '../../core/errors.ts';
import { createCauses } from './causes.ts';
import { fingerprint } from './fingerprint.ts';
import { instrument, type RunState } from './instrument.ts';
import { createModel, type ModelState, type ModelStep } from './model.ts';
import type { Cause, ExploreOptions } from './types.ts';

const DEFAULT_LIMIT = 10_000;

/** How much text the states may add up to. A context that grows would otherwise exhaust memory. */
const MAX_CHARACTERS_PER_STATE = 5_000;

export interface Node {
  readonly key: string;
  readonly state: ModelState;
  /** The last edge of the shortest path here. */
  readonly via: Edge;
  readonly edges: Edge[];
}

export interface Edge {
  readonly step: ModelStep;
  /** Undefined for `init`. */
  readonly source: Node | undefined;
  readonly target: Node;
}

/** A cause that made the machine throw. */
export interface Failure {
  readonly source: Node | undefined;
  readonly cause: Cause;
  readonly error: unknown;
}

/** Every state that a machine can reach, and every step between them, nearest first. */
export interface Space {
  readonly chart: ChartGraph;
  readonly nodes: readonly Node[];
  readonly edges: readonly Edge[];
  readonly failures: readonly Failure[];
  keyOf(state: RunState): string;
}

export function buildSpace(machine: AnyStateMachine, options: ExploreOptions): Space {
  const instrumented = instrument(machine);
  const { chart } = instrumented;
  const { limit = DEFAULT_LIMIT, distinguish = (context: unknown) => context } = options;
  const predict = createModel(instrumented);
  const causesOf = createCauses(chart, options);
  const nodes = new Map<string, Node>();
  const edges: Edge[] = [];
  const failures: Failure[] = [];
  let characters = 0;

  const keyOf = (state: RunState): string =>
    fingerprint({
      state: state.value,
      history: rememberedStates(state.snapshot),
      timers: state.timers,
      children: state.children,
      context: distinguish(state.context),
    });

  function follow(source: Node | undefined, cause: Cause): Node | undefined {
    let step: ModelStep;
    try {
      step = predict(cause, source?.state);
    } catch (error) {
      failures.push({ source, cause, error });
      return source;
    }
    const key = source && isIgnored(step) ? source.key : keyOf(step.to);
    const edge = { step, source, target: nodes.get(key)! };
    if (!nodes.has(key)) {
      characters += key.length;
      if (nodes.size >= limit) throw tooMany(`has more than ${limit.toLocaleString('en')} states`);
      if (characters > Math.max(limit, DEFAULT_LIMIT) * MAX_CHARACTERS_PER_STATE) {
        throw tooMany('has a context too large to explore');
      }
      nodes.set(key, (edge.target = { key, state: step.to, via: edge, edges: [] }));
    }
    source?.edges.push(edge);
    edges.push(edge);
    return edge.target;
  }

  function tooMany(problem: string): HawserError {
    const growing = mostVaried([...nodes.values()].map(({ state }) => distinguish(state.context)));
    const hint = growing.length > 0 ? ` What varies most in context: ${growing.join(', ')}.` : '';
    return new HawserError(
      'too_many_states',
      `"${chart.id}" ${problem}.${hint}`,
      'Leave what no guard reads out of `distinguish`, use smaller numbers as input, or raise `limit`.',
    );
  }

  // XState searches breadth first, over a logic whose snapshots are our nodes and whose events are
  // causes. It starts from a point before `init`, so that all inputs share one graph.
  type Point = { node: Node | undefined };
  const inits = (options.inputs ?? [options.input]).map((input) => ({ kind: 'init', input }));
  const logic = { transition: ({ node }: Point, cause: Cause) => ({ node: follow(node, cause) }) };
  getAdjacencyMap(logic as unknown as AnyActorLogic, {
    fromState: { node: undefined },
    events: ({ node }: Point) => (!node ? inits : node.state.done ? [] : causesOf(node.state)),
    serializeState: ({ node }: Point) => node?.key ?? '',
    serializeEvent: () => '',
  });
  return { chart, nodes: [...nodes.values()], edges, failures, keyOf };
}

/** Whether the step is an event that the machine did not handle. */
export function isIgnored(step: ModelStep): boolean {
  return (
    step.cause.kind === 'event' && step.to.snapshot === step.from.snapshot && !step.transitions[0]
  );
}

/** The shortest path that ends with this edge. */
export function pathThrough(edge: Edge | undefined): Edge[] {
  const path: Edge[] = [];
  for (let each = edge; each; each = each.source?.via) path.push(each);
  return path.reverse();
}

export function describeFailure({ error }: Failure): string {
  return messageOf(error).replaceAll('\n', ' ');
}

function mostVaried(contexts: unknown[]): string[] {
  const values = new Map<string, Set<string>>();
  for (const context of contexts) {
    for (const [key, value] of Object.entries(Object(context) as object)) {
      values.set(key, (values.get(key) ?? new Set<string>()).add(fingerprint(value)));
    }
  }
  const most = Math.max(2, ...[...values.values()].map(({ size }) => size));
  return [...values].filter(([, { size }]) => size > 1 && size * 4 > most).map(([key]) => key);
}
