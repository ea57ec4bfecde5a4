import { createMachine, not, type AnyStateMachine } from 'xstate';
import { toGraph, type ChartTransition } from '../../src/charts/graph.ts';
import { mutationsOf, type Mutation } from '../../src/testing/mutation/mutations.ts';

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

function replacementOf(mutation: Mutation, old: TransitionConfig): TransitionConfig[] {
  if (mutation.kind === 'remove') {
    return [{ ...old, actions: listOf(old.actions).toSpliced(mutation.index, 1) }];
  }
  if (mutation.kind === 'retarget') {
    const reenter = mutation.transition.reenter || mutation.target === mutation.state;
    return [{ ...old, target: `#${mutation.target}`, reenter }];
  }
  return mutation.kind === 'invert' ? [{ ...old, guard: not(old.guard as never) }] : [];
}

/** A machine for each mutation. It is made from an edited config, so that it survives `provide`. */
export function mutantsOf(machine: AnyStateMachine): Mutant[] {
  const chart = toGraph(machine);
  return mutationsOf(chart).map((mutation) => {
    const { transition } = mutation;
    const state = chart.states.find(({ id }) => id === mutation.state)!;

    function edit(config: StateConfig) {
      if (!transition) {
        const { list, index } = mutation as Mutation & { kind: 'remove' };
        config[list] = listOf(config[list]).toSpliced(index, 1);
        return;
      }
      const place = chart.transitions
        .filter(({ source, event }) => source === state.id && event === transition.event)
        .indexOf(transition);
      const invokeIds = state.invokes.map((each) => each.id);
      const [holder, key] = slotOf(config, invokeIds, transition);
      const alternatives = [holder[key]]
        .flat()
        .map((each) => (typeof each === 'object' ? each : { target: each }) as TransitionConfig);
      alternatives.splice(place, 1, ...replacementOf(mutation, alternatives[place]!));
      if (alternatives.length > 0) holder[key] = alternatives;
      else delete holder[key];
    }
    return { id: mutation.id, create: () => edited(machine, state.path, edit) };
  });
}
