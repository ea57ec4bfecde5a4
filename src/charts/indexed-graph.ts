import type { AnyStateMachine } from 'xstate';
import { OptionsError } from '../core/options.ts';
import { isMachine, toGraph, type ChartState, type ChartTransition } from './graph.ts';

/** A chart's graph, with the look-ups that the exporters need. */
export interface IndexedGraph {
  readonly root: ChartState;
  readonly states: readonly ChartState[];
  readonly transitions: readonly ChartTransition[];
  state(this: void, id: string): ChartState;
  /** The transitions that a state declares. Alternatives are in the order they are tried. */
  leaving(this: void, state: ChartState): readonly ChartTransition[];
  /** From the root down to the state itself. */
  lineage(this: void, state: ChartState): ChartState[];
}

/** `where` names the function that was given the machine. */
export function indexGraph(where: string, machine: AnyStateMachine): IndexedGraph {
  if (!isMachine(machine)) {
    throw new OptionsError(
      `${where}: this is not an XState 5 machine. Give what createMachine returns, or an actor's logic.`,
    );
  }
  const { states, transitions } = toGraph(machine);
  const byId = new Map(states.map((state) => [state.id, state]));
  if (byId.size < states.length) {
    const { id } = states.find((state) => byId.get(state.id) !== state)!;
    throw new OptionsError(`${where}: two states have the id ${JSON.stringify(id)}. Rename one.`);
  }
  const bySource = new Map(states.map(({ id }) => [id, [] as ChartTransition[]]));
  for (const transition of transitions) bySource.get(transition.source)!.push(transition);

  const state = (id: string): ChartState => byId.get(id)!;
  const lineage = (of: ChartState): ChartState[] =>
    of.parent === undefined ? [of] : [...lineage(state(of.parent)), of];
  return {
    root: states[0]!,
    states,
    transitions,
    state,
    leaving: ({ id }) => bySource.get(id)!,
    lineage,
  };
}
