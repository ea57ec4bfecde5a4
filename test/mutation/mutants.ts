import { createMachine, not, type AnyStateMachine } from 'xstate';
import { toGraph, type ChartGraph, type ChartTransition } from '../../src/charts/graph.ts';

export interface Mutant {
  /** What was changed, such as `drop door.shut: OPEN`. Unique within a chart. */
  id: string;
  create(): AnyStateMachine;
}

export interface TransitionConfig {
  target?: string | string[];
  guard?: unknown;
  actions?: unknown;
  reenter?: boolean;
}

export interface StateConfig {
  [key: string]: unknown;
  states?: Record<string, StateConfig>;
  on?: Record<string, unknown>;
}

const listOf = <T>(value: unknown) => (value === undefined ? [] : [value].flat()) as T[];

/** Copies plain data, and shares whatever else a config holds: functions and actor logic. */
function copy<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copy) as T;
  if (Object(value).constructor !== Object || value === undefined || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each)])) as T;
}

/** The machine with one state's config changed. `path` is as for `matches`, or empty for the root. */
export function edited(machine: AnyStateMachine, path: string, edit: (state: StateConfig) => void) {
  const config = copy(machine.config) as StateConfig;
  edit(path ? path.split('.').reduce((state, key) => state.states![key]!, config) : config);
  return createMachine(config as never, machine.implementations as never) as AnyStateMachine;
}

/** The object and key under which a state's config keeps a transition and its alternatives. */
function slotOf(
  state: StateConfig,
  invokeIds: string[],
  { kind, event, trigger }: ChartTransition,
): [Record<string, unknown>, string] {
  if (state.on && event in state.on) return [state.on, event];
  if (kind === 'always') return [state, 'always'];
  if (kind === 'final') return [state, 'onDone'];
  if (kind === 'after') return [state.after as StateConfig, trigger.slice('after '.length)];
  const index = invokeIds.findIndex((id) => event.endsWith(`.${id}`));
  const key = kind === 'done' ? 'onDone' : kind === 'error' ? 'onError' : 'onSnapshot';
  return [listOf<StateConfig>(state.invoke)[index]!, key];
}

/** A wrong but plausible target: the next state beside the right one. */
function otherTarget({ states }: ChartGraph, { source, targets }: ChartTransition) {
  const byId = (id: string | undefined) => states.find((state) => state.id === id);
  // A transition with no target gets one, and so restarts its state.
  if (targets.length === 0) return byId(source)!.initial ?? byId(source)!.children[0] ?? source;
  for (let state = byId(targets[0]); state?.parent; state = byId(state.parent)) {
    const { type, children } = byId(state.parent)!;
    if (type === 'compound' && children.length > 1) {
      return children[(children.indexOf(state.id) + 1) % children.length];
    }
  }
  return undefined;
}

/** Each transition dropped and retargeted, each guard inverted and each action removed. */
export function mutantsOf(machine: AnyStateMachine): Mutant[] {
  const chart = toGraph(machine);
  const mutants: Mutant[] = [];

  for (const state of chart.states) {
    const add = (id: string, edit: (config: StateConfig) => void) =>
      mutants.push({ id, create: () => edited(machine, state.path, edit) });

    for (const list of ['entry', 'exit'] as const) {
      for (const [index, action] of state[list].entries()) {
        add(`remove ${action} from ${state.id}: ${list}`, (config) => {
          config[list] = listOf(config[list]).toSpliced(index, 1);
        });
      }
    }

    const own = chart.transitions.filter(({ source }) => source === state.id);
    for (const transition of own) {
      const place = own.filter(({ event }) => event === transition.event).indexOf(transition);
      const replace = (id: string, change: (old: TransitionConfig) => TransitionConfig[]) =>
        add(id, (config) => {
          const [holder, key] = slotOf(
            config,
            state.invokes.map((each) => each.id),
            transition,
          );
          const alternatives = [holder[key]]
            .flat()
            .map(
              (each) => (typeof each === 'object' ? each : { target: each }) as TransitionConfig,
            );
          alternatives.splice(place, 1, ...change(alternatives[place]!));
          if (alternatives.length > 0) holder[key] = alternatives;
          else delete holder[key];
        });

      replace(`drop ${transition.id}`, () => []);
      const target = otherTarget(chart, transition);
      if (target) {
        const reenter = transition.reenter || target === state.id;
        replace(`retarget ${transition.id}`, (old) => [{ ...old, target: `#${target}`, reenter }]);
      }
      if (transition.guard) {
        replace(`invert ${transition.id}`, (old) => [{ ...old, guard: not(old.guard as never) }]);
      }
      for (const [index, action] of transition.actions.entries()) {
        replace(`remove ${action} from ${transition.id}`, (old) => [
          { ...old, actions: listOf(old.actions).toSpliced(index, 1) },
        ]);
      }
    }
  }
  return mutants;
}
