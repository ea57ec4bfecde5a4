import { printable, type Box, type Figure, type Line } from './figure.ts';
import { layOut, type Frame, type Layout, type Point, type Route } from './layout.ts';
import {
  FONT,
  headSize,
  INSET,
  LABEL_INSET,
  LINE_HEIGHT,
  TEXT_SIZE,
  TITLE_HEIGHT,
  TITLE_SIZE,
} from './typeset.ts';

const COLOURS = {
  page: { light: '#ffffff', dark: '#0e131a' },
  nested: { light: '#f4f7fa', dark: '#161d27' },
  leaf: { light: '#e6effb', dark: '#1b2c44' },
  leafBorder: { light: '#5580b9', dark: '#5f8fd1' },
  border: { light: '#a3b0c0', dark: '#4a586b' },
  arrow: { light: '#5b6879', dark: '#93a1b4' },
  ink: { light: '#17212e', dark: '#e8eef6' },
  keyword: { light: '#7340b5', dark: '#c7a4f7' },
  guard: { light: '#9a5200', dark: '#f0b35c' },
  action: { light: '#505e70', dark: '#a6b3c4' },
  lit: { light: '#c9f2d6', dark: '#123f26' },
  litBorder: { light: '#16803c', dark: '#45d17c' },
};

/** Plain rules and not custom properties, which most converters to PNG and PDF cannot read. */
function colours(scheme: 'light' | 'dark'): string[] {
  return [
    `rect { fill: ${COLOURS.page[scheme]}; stroke: ${COLOURS.border[scheme]} }`,
    `.tinted > rect { fill: ${COLOURS.nested[scheme]} }`,
    `.leaf > rect { fill: ${COLOURS.leaf[scheme]}; stroke: ${COLOURS.leafBorder[scheme]} }`,
    `.active > rect { stroke: ${COLOURS.litBorder[scheme]}; stroke-width: 2.5 }`,
    `.leaf.active > rect { fill: ${COLOURS.lit[scheme]} }`,
    `.rule { stroke: ${COLOURS.border[scheme]} }`,
    `.line { stroke: ${COLOURS.arrow[scheme]} }`,
    `.tip { fill: ${COLOURS.arrow[scheme]} }`,
    `text { fill: ${COLOURS.ink[scheme]} }`,
    `.keyword { fill: ${COLOURS.keyword[scheme]} }`,
    `.guard { fill: ${COLOURS.guard[scheme]} }`,
    `.action { fill: ${COLOURS.action[scheme]} }`,
  ];
}

/** An inline SVG's style applies to the whole page, so every rule is scoped. */
function scoped(rules: readonly string[]): string {
  return rules.map((rule) => `.hawser-chart ${rule}`).join('\n');
}

const STYLE = `${scoped([
  `text { font-family: ${FONT}; font-size: ${TEXT_SIZE}px; white-space: pre }`,
  `.title { font-size: ${TITLE_SIZE}px; font-weight: bold }`,
  '.event { font-weight: bold }',
  '.region > rect { stroke-dasharray: 6 4 }',
  '.line { fill: none; stroke-width: 1.25 }',
  '.rule { stroke-opacity: 0.6 }',
  '.arrow > rect { stroke-opacity: 0.45 }',
  ...colours('light'),
])}
@media (prefers-color-scheme: dark) {
${scoped(colours('dark'))}
}`;

const CORNER = 8;
const TIP = 8;
/** How far the card behind a folded state shows. */
const STACK = 3;

/** Draws a figure on its own opaque ground, so that it can be read on a page of any colour. */
export async function drawFigure(figure: Figure): Promise<string> {
  const layout = await layOut(figure);
  const { x, y, width, height } = layout.frames.get(figure.root)!;
  const size = { width: round(width + 4), height: round(height + 4) };
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="hawser-chart" role="img" width="${size.width}" height="${size.height}" viewBox="${round(x - 2)} ${round(y - 2)} ${size.width} ${size.height}">`,
    `<title>${escape(figure.root.title)}</title>`,
    `<style>\n${STYLE}\n</style>`,
    ...drawBox(figure.root, layout, 0),
    ...layout.routes.map(drawRoute),
    '</svg>\n',
  ].join('\n');
}

/** Children follow their parent and are not inside it, so a class on a state touches it alone. */
function drawBox(box: Box, layout: Layout, depth: number): string[] {
  const { x, y, width, height } = layout.frames.get(box)!;
  if (box.kind === 'start') {
    const radius = width / 2;
    return [
      `<circle class="tip" cx="${round(x + radius)}" cy="${round(y + radius)}" r="${radius}"/>`,
    ];
  }
  const isLeaf = box.children.length === 0;
  const classes = [box.kind, ...(isLeaf ? ['leaf'] : depth % 2 === 1 ? ['tinted'] : [])];
  const badge =
    box.badge === undefined ? '' : `<tspan class="action">  ${escape(box.badge)}</tspan>`;
  const parts = [
    `<g class="${classes.join(' ')}"${box.state === undefined ? '' : ` data-state="${attribute(box.state)}"`}>`,
    box.isFolded ? drawRect({ x: x + STACK, y: y + STACK, width, height }, CORNER) : '',
    drawRect({ x, y, width, height }, CORNER),
    box.kind === 'final'
      ? drawRect({ x: x + 3, y: y + 3, width: width - 6, height: height - 6 }, CORNER - 3)
      : '',
    `<text x="${round(x + INSET)}" y="${round(y + 20)}" xml:space="preserve"><tspan class="title">${escape(box.title)}</tspan>${badge}</text>`,
    drawLines(box.notes, { x: x + INSET, y: y + TITLE_HEIGHT - 2 }),
    !isLeaf
      ? `<path class="rule" d="M${pair({ x, y: y + headSize(box).height })}h${round(width)}"/>`
      : '',
    '</g>',
  ];
  return [parts.join(''), ...box.children.flatMap((child) => drawBox(child, layout, depth + 1))];
}

function drawRect({ x, y, width, height }: Frame, radius: number): string {
  return `<rect x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}" rx="${radius}"/>`;
}

function drawLines(lines: readonly Line[], { x, y }: Point): string {
  const texts = lines.map((line, index) => {
    // Neighbours of one role share an element, so that a search of the file finds a whole label.
    const runs = line.map(({ role, text }, at) => {
      const opening = line[at - 1]?.role === role ? '' : `<tspan class="${role}">`;
      return `${opening}${escape(text)}${line[at + 1]?.role === role ? '' : '</tspan>'}`;
    });
    return `<text x="${round(x)}" y="${round(y + index * LINE_HEIGHT + TEXT_SIZE)}" xml:space="preserve">${runs.join('')}</text>`;
  });
  return texts.join('');
}

function drawRoute({ arrow, points, label }: Route): string {
  const [before, end] = points.slice(-2) as [Point, Point];
  const bends = points.slice(1, -1).map((bend, index) => {
    const [previous, next] = [points[index]!, points[index + 2]!];
    const radius = Math.min(CORNER, distance(previous, bend) / 2, distance(bend, next) / 2);
    return `L${pair(towards(bend, previous, radius))}Q${pair(bend)} ${pair(towards(bend, next, radius))}`;
  });
  const base = towards(end, before, TIP);
  const wing = (side: number): string =>
    pair({ x: base.x + side * (end.y - base.y), y: base.y - side * (end.x - base.x) });
  return [
    '<g class="arrow">',
    `<path class="line" d="M${pair(points[0]!)}${bends.join('')}L${pair(towards(end, before, 2))}"/>`,
    // An arrow may pass through borders, so a dot shows where it really begins.
    arrow.from.kind === 'start'
      ? ''
      : `<circle class="tip" cx="${round(points[0]!.x)}" cy="${round(points[0]!.y)}" r="2.5"/>`,
    `<path class="tip" d="M${pair(end)}L${wing(0.45)}L${wing(-0.45)}Z"/>`,
    label === undefined ? '' : drawRect(label, CORNER / 2),
    label === undefined ? '' : drawLines(arrow.label, { x: label.x + LABEL_INSET, y: label.y + 2 }),
    '</g>',
  ].join('');
}

function distance(a: Point, b: Point): number {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

function towards(from: Point, to: Point, by: number): Point {
  const share = by / (distance(from, to) || 1);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function round(value: number): number {
  return Math.round(value * 10) / 10;
}

function pair({ x, y }: Point): string {
  return `${round(x)} ${round(y)}`;
}

function escape(text: string): string {
  return attribute(printable(text));
}

/** Reads back as exactly `text`, but for the characters that XML cannot hold. */
function attribute(text: string): string {
  return printable(
    text.replaceAll(/[&<>"'\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`),
  );
}
