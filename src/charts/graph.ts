import type {
  AnyMachineSnapshot,
  AnyStateMachine,
  AnyStateNode,
  AnyTransitionDefinition,
  StateValue,
} from 'xstate';
import { guardName, INLINE, nameOf } from './names.ts';

// Reads XState's state nodes. All else works on the plain graph, except testing/mutation, which edits them.

export interface ChartState {
  /** XState's id for the state, unique in the chart. */
  readonly id: string;
  /** The keys from the root, joined by dots, as `matches` takes them. Empty for the root. */
  readonly path: string;
  readonly key: string;
  readonly type: 'atomic' | 'compound' | 'parallel' | 'final' | 'history';
  readonly parent: string | undefined;
  readonly children: readonly string[];
  readonly initial: string | undefined;
  readonly entry: readonly string[];
  readonly exit: readonly string[];
  readonly invokes: readonly { readonly id: string; readonly src: string }[];
  readonly tags: readonly string[];
  readonly description: string | undefined;
}

export interface ChartTransition {
  /** Source, trigger and place among its alternatives, such as `door.shut: OPEN #2`. Unique. */
  readonly id: string;
  readonly source: string;
  /** Empty when the transition stays where it is. */
  readonly targets: readonly string[];
  readonly kind: 'event' | 'always' | 'after' | 'done' | 'error' | 'final';
  /** XState's event descriptor, which may end in a wildcard. Empty for `always`. */
  readonly event: string;
  /** The event as a person would say it: `OPEN`, `always`, `after backoff`, `done connect`. */
  readonly trigger: string;
  readonly guard: string | undefined;
  readonly actions: readonly string[];
  readonly reenter: boolean;
  readonly description: string | undefined;
}

/** A machine as plain data. States are in document order, the root first. */
export interface ChartGraph {
  readonly id: string;
  readonly states: readonly ChartState[];
  readonly transitions: readonly ChartTransition[];
}

/** Recognises a machine by its shape, since it may come from another copy of XState. */
export function isMachine(value: unknown): value is AnyStateMachine {
  return Object(value).__xstatenode === true && 'root' in Object(value);
}

export function toGraph(machine: AnyStateMachine): ChartGraph {
  const nodes = nodesOf(machine.root);
  return {
    id: machine.id,
    states: nodes.map(toState),
    transitions: nodes.flatMap(transitionsOf).map(([transition]) => transition),
  };
}

/** The ids of the states that a snapshot is in, ancestors included. */
export function activeStates(snapshot: AnyMachineSnapshot): string[] {
  return snapshot._nodes.map((node: AnyStateNode) => node.id);
}

/** The paths of the innermost active states. */
export function leavesOf(value: StateValue): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value).flatMap(([key, inner = {}]) => {
    const below = leavesOf(inner);
    return below.length > 0 ? below.map((leaf) => `${key}.${leaf}`) : [key];
  });
}

/** What each history state would restore, as state ids. */
export function rememberedStates(snapshot: AnyMachineSnapshot): Record<string, string[]> {
  const history = Object.entries<AnyStateNode[]>(snapshot.historyValue ?? {});
  return Object.fromEntries(history.map(([id, nodes]) => [id, nodes.map((node) => node.id)]));
}

/** The types of the actions that `markSteps` adds. Their `params` is the transition's or state's id. */
export const TRANSITION_MARK = 'hawser.transition';
export const ENTRY_MARK = 'hawser.entry';

/**
 * A copy of the machine in which each transition and entry first runs a marker action. XState's own
 * inspection also lists transitions that were selected and then lost to a conflict; this does not.
 */
export function markSteps(machine: AnyStateMachine): AnyStateMachine {
  const copy = machine.provide({});
  const { states, transitions } = definitionsOf(copy);
  for (const [id, node] of states) node.entry = [{ type: ENTRY_MARK, params: id }, ...node.entry];
  for (const [id, definition] of transitions) {
    definition.actions = [{ type: TRANSITION_MARK, params: id }, ...definition.actions];
  }
  return copy;
}

/** XState's own objects for a machine's states and transitions, by their ids in the graph. */
export interface Definitions {
  readonly states: ReadonlyMap<string, AnyStateNode>;
  readonly transitions: ReadonlyMap<string, AnyTransitionDefinition>;
}

export function definitionsOf(machine: AnyStateMachine): Definitions {
  const nodes = nodesOf(machine.root);
  return {
    states: new Map(nodes.map((node) => [node.id, node])),
    transitions: new Map(nodes.flatMap(transitionsOf).map(([{ id }, each]) => [id, each])),
  };
}

function nodesOf(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values(node.states).flatMap(nodesOf)];
}

function toState(node: AnyStateNode): ChartState {
  return {
    id: node.id,
    path: node.path.join('.'),
    key: node.key,
    type: node.type,
    parent: node.parent?.id,
    children: Object.values(node.states).map((child) => child.id),
    initial: node.type === 'compound' ? node.initial.target[0]?.id : undefined,
    // From the config, because the node's own lists include the timers behind `after`.
    entry: [node.config.entry ?? []].flat().map(nameOf),
    exit: [node.config.exit ?? []].flat().map(nameOf),
    invokes: node.invoke.map(({ id, src }) => ({ id, src: sourceName(src) })),
    tags: node.tags,
    description: node.description,
  };
}

function transitionsOf(node: AnyStateNode): [ChartTransition, AnyTransitionDefinition][] {
  return [...node.transitions.values(), node.always ?? []].flatMap((alternatives) =>
    alternatives.map((definition, index): [ChartTransition, AnyTransitionDefinition] => {
      const { kind, trigger } = triggerOf(node, definition);
      const transition = {
        id: `${node.id}: ${trigger}${alternatives.length > 1 ? ` #${index + 1}` : ''}`,
        source: node.id,
        targets: definition.target?.map((target) => target.id) ?? [],
        kind,
        event: definition.eventType,
        trigger,
        guard: definition.guard === undefined ? undefined : guardName(definition.guard),
        actions: definition.actions.map(nameOf),
        reenter: definition.reenter,
        description: definition.description,
      };
      return [transition, definition];
    }),
  );
}

function triggerOf(
  node: AnyStateNode,
  definition: AnyTransitionDefinition,
): Pick<ChartTransition, 'kind' | 'trigger'> {
  const event = definition.eventType;
  if (event === '') return { kind: 'always', trigger: 'always' };
  if ('delay' in definition) return { kind: 'after', trigger: `after ${String(definition.delay)}` };
  if (event === `xstate.done.state.${node.id}`) return { kind: 'final', trigger: 'done' };
  const [, outcome, actor] = /^xstate\.(done|error)\.actor\.(.+)$/.exec(event) ?? [];
  if (outcome !== 'done' && outcome !== 'error') {
    // An event that happens to be called "always" or "done" must not share an id with the real one.
    return { kind: 'event', trigger: /^(always|done)$/.test(event) ? `"${event}"` : event };
  }
  // XState makes up an id for an invoke that has none, and its source reads better.
  const invoke = node.invoke.find(({ id }, index) => id === actor && id === `${index}.${node.id}`);
  const unique = node.invoke.filter(({ src }) => src === invoke?.src).length === 1;
  const source = invoke && unique ? sourceName(invoke.src) : INLINE;
  return { kind: outcome, trigger: `${outcome} ${source === INLINE ? actor : source}` };
}

/** The name under which an actor's logic was set up. */
export function sourceName(src: unknown): string {
  return typeof src === 'string' && !src.startsWith('xstate.invoke.') ? src : INLINE;
}
