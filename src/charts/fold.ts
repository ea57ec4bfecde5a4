import type { ChartGraph, ChartState, ChartTransition } from './graph.ts';
import type { DiagramOptions } from './options.ts';

export interface ShownState extends ChartState {
  /** The keys of its children if it is folded, and else empty. */
  readonly folded: readonly string[];
  /** The keys of the children that were left out. */
  readonly hidden: readonly string[];
}

export interface ShownTransition extends ChartTransition {
  /** Its place among the alternatives for its trigger, in the state that declares it. */
  readonly place: 'only' | 'first' | 'middle' | 'last';
  /** Whether it starts inside its source, which is folded. */
  readonly isFromInside: boolean;
}

/** A graph without the states that are hidden or inside a folded one, and the transitions among them. */
export function fold(
  graph: ChartGraph,
  options: DiagramOptions,
): { states: ShownState[]; transitions: ShownTransition[] } {
  const { states, shownAs } = foldStates(graph, options);
  const foldedIds = new Set(states.filter(({ folded }) => folded.length > 0).map(({ id }) => id));

  const transitions = graph.transitions.flatMap((transition, index): ShownTransition[] => {
    const source = shownAs.get(transition.source);
    if (source === undefined) return [];
    const isInner = source !== transition.source;
    const ends = transition.targets.flatMap((id) => {
      const target = shownAs.get(id);
      const staysInside = target === source && (isInner || id !== source);
      return target === undefined || staysInside ? [] : target;
    });
    if (ends.length === 0 && (isInner || transition.targets.length > 0)) return [];
    // A state is done when a child of it is final, so that too starts inside.
    const isFromInside = isInner || (transition.kind === 'final' && foldedIds.has(source));
    const place = placeOf(graph.transitions, index);
    return [{ ...transition, source, targets: [...new Set(ends)], place, isFromInside }];
  });
  return { states, transitions };
}

/** `shownAs` gives the id that stands for a state: its own, or a folded state's. A hidden state has none. */
function foldStates(
  graph: ChartGraph,
  { depth = Infinity, fold: toFold = [], hide = [] }: DiagramOptions,
): { states: ShownState[]; shownAs: Map<string, string> } {
  const byId = new Map(graph.states.map((state) => [state.id, state]));
  const states: ShownState[] = [];
  const shownAs = new Map<string, string>();
  const childrenOf = (state: ChartState): ChartState[] => state.children.map((id) => byId.get(id)!);
  const keyOf = ({ key }: ChartState): string => key;

  function absorb(state: ChartState, into: string): void {
    shownAs.set(state.id, into);
    for (const child of childrenOf(state)) absorb(child, into);
  }

  function show(state: ChartState, level: number): void {
    const all = childrenOf(state);
    if (all.length > 0 && (level === depth || toFold.includes(state.path))) {
      const folded = all.map(keyOf);
      states.push({
        ...state,
        type: 'atomic',
        children: [],
        initial: undefined,
        folded,
        hidden: [],
      });
      return absorb(state, state.id);
    }
    const kept = all.filter(({ path }) => !hide.includes(path));
    states.push({
      ...state,
      children: kept.map(({ id }) => id),
      initial: kept.find(({ id }) => id === state.initial)?.id,
      folded: [],
      hidden: all.filter(({ path }) => hide.includes(path)).map(keyOf),
    });
    shownAs.set(state.id, state.id);
    for (const child of kept) show(child, level + 1);
  }

  show(graph.states[0]!, 0);
  return { states, shownAs };
}

/** A graph lists the alternatives for one trigger next to each other. */
function placeOf(transitions: readonly ChartTransition[], index: number): ShownTransition['place'] {
  const { source, event } = transitions[index]!;
  const isAlternative = (other: ChartTransition | undefined): boolean =>
    other?.source === source && other.event === event;
  const hasNext = isAlternative(transitions[index + 1]);
  if (isAlternative(transitions[index - 1])) return hasNext ? 'middle' : 'last';
  return hasNext ? 'first' : 'only';
}
