import type { AnyStateMachine } from 'xstate';
import { HawserError } from '../core/errors.ts';
import { connections, stateCaptions } from './captions.ts';
import { historyOf } from './config.ts';
import type { Arrow, Box, Figure } from './figure.ts';
import type { ShownState } from './fold.ts';
import { indexGraph } from './indexed-graph.ts';
import { checkDiagramOptions, type DiagramOptions, type Rest } from './options.ts';
import { drawFigure } from './svg.ts';
import { wrap } from './typeset.ts';

/** Layout time grows faster than the chart, and a picture this large cannot be read anyway. */
const MAX_STATES = 500;
const MAX_ARROWS = 1000;

/** Where text wraps, in pixels. Narrow labels keep the arrows beside them close. */
const LABEL_WIDTH = 170;
const LEAF_WIDTH = 200;
const PARENT_WIDTH = 260;

/**
 * Draws a machine as an SVG, the same for the same machine. Each state is one `<g>` whose
 * `data-state` is the state's id; adding the class `active` to it lights the state.
 */
export async function toSvg(
  machine: AnyStateMachine,
  ...options: Rest<DiagramOptions>
): Promise<string> {
  return drawFigure(toFigure(machine, ...options));
}

export function toFigure(machine: AnyStateMachine, ...options: Rest<DiagramOptions>): Figure {
  const { brief = false, ...extent } = checkDiagramOptions('toSvg', options);
  const graph = indexGraph('toSvg', machine, extent);
  const joined = connections(graph, brief);
  if (graph.states.length > MAX_STATES || joined.length > MAX_ARROWS) {
    throw new HawserError(
      'chart_too_large',
      `A picture holds ${MAX_STATES} states and ${MAX_ARROWS} arrows at most, and this chart needs ${graph.states.length} and ${joined.length}.`,
      'Fold it with a smaller depth, or export it as Stately source, JSON or Mermaid instead.',
    );
  }
  const boxes = new Map<string, Box>();
  const arrows: Arrow[] = [];

  function badgeOf(state: ShownState): string | undefined {
    if (state.type === 'parallel') return 'parallel';
    if (state.type !== 'history') return undefined;
    return historyOf(machine, graph.lineage(state)).history === 'deep' ? 'deep history' : 'history';
  }

  function toBox(state: ShownState, isRegion: boolean): Box {
    const { id, key, type, initial } = state;
    const children = state.children.map((child) => toBox(graph.state(child), type === 'parallel'));
    if (initial !== undefined) {
      const start: Box = { kind: 'start', title: '', notes: [], children: [] };
      children.unshift(start);
      arrows.push({ from: start, to: boxes.get(initial)!, label: [] });
    }
    const width = children.length > 0 ? PARENT_WIDTH : LEAF_WIDTH;
    const box: Box = {
      kind: type === 'final' ? 'final' : isRegion ? 'region' : 'state',
      title: key,
      badge: badgeOf(state),
      state: id,
      isFolded: state.folded.length > 0,
      notes: stateCaptions(graph, state, brief).flatMap((line) => wrap(line, width)),
      children,
    };
    boxes.set(id, box);
    return box;
  }

  const root = toBox(graph.root, false);
  // Arrows that are followed in the order of their targets put an overview's states as they were written.
  if (brief) joined.sort((a, b) => graph.states.indexOf(a.target) - graph.states.indexOf(b.target));
  for (const { source, target, captions } of joined) {
    const label = captions.flatMap((line) => wrap(line, LABEL_WIDTH));
    arrows.push({ from: boxes.get(source.id)!, to: boxes.get(target.id)!, label });
  }
  return { root, arrows };
}
