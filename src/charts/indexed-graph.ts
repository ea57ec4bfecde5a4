import type { AnyStateMachine } from 'xstate';
import { OptionsError, suggest } from '../core/option-errors.ts';
import { fold, type ShownState, type ShownTransition } from './fold.ts';
import { isMachine, toGraph } from './graph.ts';
import type { DiagramOptions } from './options.ts';

/** A chart's graph as far as it is shown, with the look-ups that the exporters need. */
export interface IndexedGraph {
  readonly root: ShownState;
  readonly states: readonly ShownState[];
  readonly transitions: readonly ShownTransition[];
  state(this: void, id: string): ShownState;
  /** The transitions that a state declares. Alternatives are in the order they are tried. */
  leaving(this: void, state: ShownState): readonly ShownTransition[];
  /** From the root down to the state itself. */
  lineage(this: void, state: ShownState): ShownState[];
}

/** `where` names the function that was given the machine. */
export function indexGraph(
  where: string,
  machine: AnyStateMachine,
  options: DiagramOptions,
): IndexedGraph {
  if (!isMachine(machine)) {
    throw new OptionsError(
      `${where}: this is not an XState 5 machine. Give what createMachine returns, or an actor's logic.`,
    );
  }
  const whole = toGraph(machine);
  const ids = new Set<string>();
  for (const { id } of whole.states) {
    if (ids.has(id)) {
      throw new OptionsError(`${where}: two states have the id ${JSON.stringify(id)}. Rename one.`);
    }
    ids.add(id);
  }
  const paths = whole.states.slice(1).map(({ path }) => path);
  for (const option of ['fold', 'hide'] as const) {
    const unknown = options[option]?.find((path) => !paths.includes(path));
    if (unknown === undefined) continue;
    const meant = paths.filter((path) => path.endsWith(`.${unknown}`));
    const advice =
      paths.length > 0 ? suggest(unknown, meant.length > 0 ? meant : paths) : 'Leave it out.';
    throw new OptionsError(
      `${where}: ${option}: there is no state ${JSON.stringify(unknown)}. ${advice}`,
    );
  }
  const { states, transitions } = fold(whole, options);
  const byId = new Map(states.map((state) => [state.id, state]));
  const bySource = new Map(states.map(({ id }) => [id, [] as ShownTransition[]]));
  for (const transition of transitions) bySource.get(transition.source)!.push(transition);

  const state = (id: string): ShownState => byId.get(id)!;
  const lineage = (of: ShownState): ShownState[] =>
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
