import type { ELK, ElkExtendedEdge, ElkNode, LayoutOptions } from 'elkjs/lib/elk-api.js';
import { HawserError, messageOf } from '../core/errors.ts';
import type { Arrow, Box, Figure } from './figure.ts';
import { columnsOf, descendants, upwardArrows } from './flow.ts';
import { headSize, labelSize } from './typeset.ts';

export interface Point {
  x: number;
  y: number;
}

export interface Frame extends Point {
  width: number;
  height: number;
}

export interface Route {
  arrow: Arrow;
  points: Point[];
  label: Frame | undefined;
}

/** Every position is in pixels from the picture's top left corner. */
export interface Layout {
  frames: Map<Box, Frame>;
  routes: Route[];
}

const PADDING = 14;
const DOT = 10;
const MIN_WIDTH = 64;
const ARROW_ROOM = 15;
const MAX_PASSES = 5;

/** The engine reads these from each parent, and does not pass them down. */
const OPTIONS: LayoutOptions = {
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.json.shapeCoords': 'ROOT',
  'elk.json.edgeCoords': 'ROOT',
  'elk.spacing.nodeNode': '16',
  'elk.spacing.edgeNode': '14',
  'elk.spacing.edgeEdge': '12',
  'elk.spacing.edgeLabel': '0',
  'elk.spacing.nodeSelfLoop': '24',
  'elk.layered.spacing.nodeNodeBetweenLayers': '18',
  'elk.layered.spacing.edgeNodeBetweenLayers': '14',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
};

/** The most compact placement takes minutes on a hundred siblings, so many get a quicker one. */
const MANY_SIBLINGS = 16;
const FAST_PLACEMENT: LayoutOptions = { 'elk.layered.nodePlacement.strategy': 'BRANDES_KOEPF' };

export async function layOut(figure: Figure): Promise<Layout> {
  const { default: Elk } = await import('elkjs/lib/elk.bundled.js');
  const engine = new (Elk as unknown as new () => ELK)();

  // The engine lets arrows cross a parent's heading. Where one does, the children are moved right.
  const indents = new Map<Box, number>();
  for (let pass = 1; ; pass++) {
    const layout = await runEngine(engine, figure, indents);
    const crossed = [...layout.frames.keys()]
      .map((box) => [box, headingOverlap(box, layout)] as const)
      .filter(([, overlap]) => overlap > 0);
    if (crossed.length === 0 || pass === MAX_PASSES) return layout;
    for (const [box, overlap] of crossed) {
      // Moving an inner box's children may clear the boxes around it too.
      const inside = descendants(box);
      if (pass < MAX_PASSES - 2 && crossed.some(([other]) => inside.includes(other))) continue;
      indents.set(box, (indents.get(box) ?? 0) + Math.ceil(overlap));
    }
  }
}

/** How far the leftmost arrow through a parent's heading is from clearing its text. */
function headingOverlap(box: Box, { frames, routes }: Layout): number {
  if (box.children.length === 0) return 0;
  const { x, y } = frames.get(box)!;
  const { width, height } = headSize(box);
  const middle = y + height / 2;
  const crossings = routes.flatMap(({ points }) =>
    points.slice(1).filter((end, at) => end.x > x && end.y < middle !== points[at]!.y < middle),
  );
  return Math.max(0, ...crossings.map((crossing) => x + width - crossing.x));
}

async function runEngine(engine: ELK, figure: Figure, indents: Map<Box, number>): Promise<Layout> {
  const { root, arrows } = figure;
  const boxes = [root, ...descendants(root)];
  const ids = new Map(boxes.map((box, index) => [box, `box${index}`]));
  const upward = upwardArrows(figure);
  const edge = (id: string, from: Box, to: Box): ElkExtendedEdge => ({
    id,
    sources: [ids.get(from)!],
    targets: [ids.get(to)!],
  });

  // The engine misroutes arrows between a parent and a box deep inside it, so each such arrow is
  // given an invisible anchor under the parent's heading.
  const edges = arrows.map((arrow, index) => {
    const { from, to, label } = arrow;
    const [upper, lower] = upward.has(arrow) ? [to, from] : [from, to];
    const parent = descendants(upper).includes(lower) ? upper : undefined;
    const anchor: ElkNode = {
      id: `anchor${index}`,
      width: 0,
      height: 0,
      layoutOptions: { 'elk.layered.layering.layerConstraint': 'FIRST' },
    };
    const layoutOptions = { 'elk.edgeLabels.inline': String(from !== to) };
    const elkEdge: ElkExtendedEdge = {
      ...edge(`arrow${index}`, upper, lower),
      ...(parent && { sources: [anchor.id] }),
      labels: label.length > 0 ? [{ text: 'label', ...labelSize(label), layoutOptions }] : [],
    };
    return { arrow, elkEdge, parent, anchor };
  });

  /** An invisible parent, with invisible arrows that keep its regions one below another. */
  function toColumn(regions: Box[]): ElkNode {
    const [top, ...rest] = regions as [Box, ...Box[]];
    if (rest.length === 0) return toNode(top);
    const id = `column-${ids.get(top)}`;
    return {
      id,
      children: regions.map(toNode),
      edges: rest.map((region, index) => edge(`${id}-${index}`, regions[index]!, region)),
      layoutOptions: {
        ...OPTIONS,
        'elk.alignment': 'TOP',
        'elk.padding': '[top=0,left=0,bottom=0,right=0]',
      },
    };
  }

  function toNode(box: Box): ElkNode {
    const id = ids.get(box)!;
    if (box.kind === 'start') return { id, width: DOT, height: DOT };
    const { width, height } = headSize(box);
    if (box.children.length === 0) {
      const ends = arrows.filter(({ from, to }) => from === box || to === box).length;
      return { id, width: Math.max(width, MIN_WIDTH, ends * ARROW_ROOM), height };
    }
    const isParallel = box.children.some(({ kind }) => kind === 'region');
    const left = PADDING + (indents.get(box) ?? 0);
    return {
      id,
      children: [
        ...(isParallel ? columnsOf(box.children, arrows).map(toColumn) : box.children.map(toNode)),
        ...edges.filter(({ parent }) => parent === box).map(({ anchor }) => anchor),
      ],
      layoutOptions: {
        ...OPTIONS,
        ...(box.children.length > MANY_SIBLINGS && FAST_PLACEMENT),
        ...(box.kind === 'region' && { 'elk.alignment': 'TOP' }),
        'elk.padding': `[top=${height + 14},left=${left},bottom=${PADDING},right=${PADDING}]`,
        'elk.nodeSize.constraints': 'MINIMUM_SIZE',
        // In a downward layout the engine reads a parent's least size as height, then width.
        'elk.nodeSize.minimum': `(${height},${width})`,
      },
    };
  }

  const placed = await engine
    .layout<ElkNode>({
      id: 'figure',
      children: [toNode(root)],
      edges: edges.map(({ elkEdge }) => elkEdge),
      layoutOptions: { ...OPTIONS, 'elk.hierarchyHandling': 'INCLUDE_CHILDREN' },
    })
    .catch((error: unknown) => {
      throw new HawserError(
        'chart_layout',
        `Laying out the chart failed: ${messageOf(error)}.`,
        'Export it as Stately source, JSON or Mermaid instead.',
        { cause: error },
      );
    });
  const nodes = new Map<string, ElkNode>([['figure', placed]]);
  for (const node of nodes.values())
    for (const child of node.children ?? []) nodes.set(child.id, child);
  const frames = new Map(boxes.map((box) => [box, nodes.get(ids.get(box)!) as Frame]));

  // The engine has written its results into the edges that it was given.
  const routes = edges.map(({ arrow, elkEdge: { sections, labels }, parent }): Route => {
    const { startPoint, bendPoints = [], endPoint } = sections![0]!;
    if (parent !== undefined) startPoint.y = frames.get(parent)!.y + headSize(parent).height;
    const points = [startPoint, ...bendPoints, endPoint];
    if (upward.has(arrow)) points.reverse();
    return { arrow, points, label: labels?.[0] as Frame | undefined };
  });
  return { frames, routes };
}
