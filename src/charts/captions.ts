import type { Line, Run } from './figure.ts';
import type { ChartState, ChartTransition } from './graph.ts';
import type { IndexedGraph } from './indexed-graph.ts';

function toRuns(lead: string, names: readonly string[]): Run[] {
  return names.map((name, index) => ({
    role: 'action',
    text: `${index === 0 ? lead : ' '}${name}${index < names.length - 1 ? ',' : ''}`,
  }));
}

/** `trigger [guard] / actions`. The unguarded last of several alternatives reads `[else]`. */
function transitionCaption(graph: IndexedGraph, transition: ChartTransition): Line {
  const { kind, trigger, event, source, actions } = transition;
  const first = graph.leaving(graph.state(source)).find((other) => other.event === event);
  const guard = transition.guard ?? (first === transition ? undefined : 'else');
  return [
    { role: kind === 'event' ? 'event' : 'keyword', text: trigger },
    ...(guard === undefined ? [] : [{ role: 'guard', text: ` [${guard}]` } as const]),
    ...toRuns(' / ', actions),
  ];
}

/** The notes in a state's box: its entry and exit actions, its actors, and its targetless transitions. */
export function stateCaptions(graph: IndexedGraph, state: ChartState): Line[] {
  const lead = (text: string, separator: string, names: readonly string[]): Line[] =>
    names.length === 0 ? [] : [[{ role: 'keyword', text }, ...toRuns(separator, names)]];
  return [
    ...lead('entry', ' / ', state.entry),
    ...lead('exit', ' / ', state.exit),
    ...lead(
      'invoke',
      ' ',
      state.invokes.map(({ src }) => src),
    ),
    ...graph
      .leaving(state)
      .filter(({ targets }) => targets.length === 0)
      .map((transition) => transitionCaption(graph, transition)),
  ];
}

export interface Connection {
  source: ChartState;
  target: ChartState;
  captions: Line[];
}

/** One connection for each pair of states, however many transitions join them. */
export function connections(graph: IndexedGraph): Connection[] {
  return graph.states.flatMap((source) => {
    const byTarget = new Map<string, Line[]>();
    for (const transition of graph.leaving(source)) {
      for (const id of transition.targets) {
        byTarget.set(id, [...(byTarget.get(id) ?? []), transitionCaption(graph, transition)]);
      }
    }
    return [...byTarget].map(([id, captions]) => ({ source, target: graph.state(id), captions }));
  });
}
