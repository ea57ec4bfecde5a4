import type { ChartGraph, ChartTransition } from '../../charts/graph.ts';

/** One small way to break a chart. */
export type Mutation = {
  /** What is changed, such as `drop door.shut: OPEN`. */
  readonly id: string;
  /** The id of the state that holds what is changed. */
  readonly state: string;
} & (
  | { readonly kind: 'drop' | 'invert'; readonly transition: ChartTransition }
  | { readonly kind: 'retarget'; readonly transition: ChartTransition; readonly target: string }
  /** With `part`, only that member of an `and` or `or` is removed. */
  | { readonly kind: 'unguard'; readonly transition: ChartTransition; readonly part?: number }
  /** With `key`, only that key of an assign is removed. */
  | {
      readonly kind: 'remove';
      readonly transition?: ChartTransition;
      readonly list: 'entry' | 'exit' | 'actions';
      readonly index: number;
      readonly key?: string;
    }
);

/** Each transition dropped and retargeted, each guard inverted and each action removed. */
export function mutationsOf(chart: ChartGraph): Mutation[] {
  const otherTarget = otherTargetIn(chart);
  const ofStates = chart.states.flatMap((state) =>
    (['entry', 'exit'] as const).flatMap((list) =>
      state[list].map((action, index): Mutation => {
        const id = `remove ${action} from ${state.id}: ${list}`;
        return { id, state: state.id, kind: 'remove', list, index };
      }),
    ),
  );
  const ofTransitions = chart.transitions.flatMap((transition): Mutation[] => {
    const place = { state: transition.source, transition };
    const target = otherTarget(transition);
    const mutations: Mutation[] = [{ ...place, id: `drop ${transition.id}`, kind: 'drop' }];
    if (target)
      mutations.push({ ...place, id: `retarget ${transition.id}`, kind: 'retarget', target });
    if (transition.guard)
      mutations.push({ ...place, id: `invert ${transition.id}`, kind: 'invert' });
    for (const [index, action] of transition.actions.entries()) {
      const id = `remove ${action} from ${transition.id}`;
      mutations.push({ ...place, id, kind: 'remove', list: 'actions', index });
    }
    return mutations;
  });
  const order = new Map(chart.states.map(({ id }, index) => [id, index]));
  return [...ofStates, ...ofTransitions].sort((a, b) => order.get(a.state)! - order.get(b.state)!);
}

/** Finds a wrong but plausible target: the next state beside the right one. */
function otherTargetIn({
  states,
}: ChartGraph): (transition: ChartTransition) => string | undefined {
  const byId = new Map(states.map((state) => [state.id, state]));
  return ({ source, targets: [target] }) => {
    // A transition with no target gets one, and so restarts its state.
    if (target === undefined)
      return byId.get(source)!.initial ?? byId.get(source)!.children[0] ?? source;
    for (let state = byId.get(target)!; state.parent; state = byId.get(state.parent)!) {
      const { type, children } = byId.get(state.parent)!;
      if (type === 'compound' && children.length > 1) {
        return children[(children.indexOf(state.id) + 1) % children.length];
      }
    }
    return undefined;
  };
}
