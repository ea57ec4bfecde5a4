import type { Line, Run } from './figure.ts';
import type { ShownState, ShownTransition } from './fold.ts';
import type { IndexedGraph } from './indexed-graph.ts';

/** A line may break between names, and between the keys in one such as `assign(a, b)`. */
function toRuns(lead: string, names: readonly string[]): Run[] {
  if (names.length === 0) return [];
  return `${lead}${names.join(', ')}`
    .split(/(?<=,)(?= )/)
    .map((text) => ({ role: 'action', text }));
}

export function textOf(line: Line): string {
  return line.map(({ text }) => text).join('');
}

/** `trigger [guard] / actions`. The unguarded last of several alternatives reads `[else]`. */
function transitionCaption(transition: ShownTransition, isBrief: boolean): Line {
  const { kind, trigger, place, actions } = transition;
  const guard = transition.guard ?? (place === 'middle' || place === 'last' ? 'else' : undefined);
  const isChoice = place === 'first' || place === 'middle' || transition.guard === undefined;
  const isGuardShown = guard !== undefined && (isChoice || !isBrief);
  return [
    { role: kind === 'event' ? 'event' : 'keyword', text: trigger },
    ...(isGuardShown ? [{ role: 'guard', text: ` [${guard}]` } as const] : []),
    ...toRuns(' / ', isBrief ? [] : actions),
  ];
}

/**
 * The notes in a state's box: its entry and exit actions, its actors and its targetless transitions,
 * and the children that are not drawn. In brief it has only those, or its description.
 */
export function stateCaptions(graph: IndexedGraph, state: ShownState, isBrief: boolean): Line[] {
  const lead = (text: string, separator: string, names: readonly string[]): Line[] =>
    names.length === 0 ? [] : [[{ role: 'keyword', text }, ...toRuns(separator, names)]];
  const contents = lead('contains', ' ', firstFew(state.folded));
  const omissions = lead('not shown', ': ', firstFew(state.hidden));
  if (isBrief) {
    const words = state.description?.match(/\S+/g) ?? [];
    const prose = words.map((word, at): Run => ({ role: 'prose', text: at ? ` ${word}` : word }));
    return [...(prose.length > 0 ? [prose] : contents), ...omissions];
  }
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
      .map((transition) => transitionCaption(transition, false)),
    ...contents,
    ...omissions,
  ];
}

const MAX_KEYS = 6;

function firstFew(keys: readonly string[]): readonly string[] {
  if (keys.length <= MAX_KEYS) return keys;
  return [...keys.slice(0, MAX_KEYS - 1), `and ${keys.length - MAX_KEYS + 1} more`];
}

export interface Connection {
  source: ShownState;
  target: ShownState;
  captions: Line[];
}

/** One connection for each pair of states, however many transitions join them. No caption repeats. */
export function connections(graph: IndexedGraph, isBrief: boolean): Connection[] {
  return graph.states.flatMap((source) => {
    const byTarget = new Map<string, Map<string, Line>>();
    for (const transition of graph.leaving(source)) {
      const caption = transitionCaption(transition, isBrief);
      for (const id of transition.targets) {
        byTarget.set(id, (byTarget.get(id) ?? new Map()).set(textOf(caption), caption));
      }
    }
    return [...byTarget].map(([id, captions]) => ({
      source,
      target: graph.state(id),
      captions: [...captions.values()],
    }));
  });
}
