import { printable, type Box, type Line, type Run } from './figure.ts';

/**
 * These share their metrics, so a picture laid out once fits on every system. The condensed DejaVu
 * comes close, for a Linux that has none of the others.
 */
export const FONT =
  "Helvetica, Arial, 'Liberation Sans', Arimo, 'DejaVu Sans Condensed', sans-serif";

/** Sizes, in pixels. */
export const TITLE_SIZE = 15;
export const TEXT_SIZE = 12;
export const LINE_HEIGHT = 15;
export const TITLE_HEIGHT = 30;
export const INSET = 10;
export const LABEL_INSET = 6;

/** Characters by their width in ems, rounded up. */
const WIDTHS: [number, string][] = [
  [0.23, "ijl'"],
  [0.28, ' ft.,:;!/\\[]|I'],
  [0.34, 'r()-'],
  [0.5, 'cksvxyzJ*"'],
  [0.56, 'abdeghnopquL0123456789_#$?'],
  [0.73, 'wABCDEFHKNPRSTUVXYZ&<>=+'],
  [0.84, 'mGMOQ'],
];

function widthOf(text: string, size: number, isBold: boolean): number {
  let ems = 0;
  for (const character of printable(text)) {
    const known = WIDTHS.find(([, characters]) => characters.includes(character));
    ems += known?.[0] ?? (character < '\u2000' ? 0.95 : 1.25);
  }
  return Math.ceil(ems * size * (isBold ? 1.1 : 1.02));
}

function runWidth({ role, text }: Run): number {
  return widthOf(text, TEXT_SIZE, role === 'event');
}

function blockWidth(lines: readonly Line[]): number {
  const widths = lines.map((line) => line.reduce((sum, run) => sum + runWidth(run), 0));
  return Math.max(0, ...widths);
}

/** Breaks a line between runs, indenting what follows unless it is prose. Runs of one role stay together if they can. */
export function wrap(line: Line, width: number): Line[] {
  const lines: Run[][] = [[]];
  for (const [index, run] of line.entries()) {
    const last = lines.at(-1)!;
    const isFirstOfRole = line[index - 1]?.role !== run.role;
    const next = isFirstOfRole ? line.filter(({ role }) => role === run.role) : [run];
    if (blockWidth([last]) > width / 4 && blockWidth([[...last, ...next]]) > width) {
      lines.push([{ ...run, text: run.role === 'prose' ? run.text.trimStart() : `  ${run.text}` }]);
    } else last.push(run);
  }
  return lines;
}

/** The room that a box's title and notes take. */
export function headSize({ title, badge, notes }: Box): { width: number; height: number } {
  const badgeWidth = badge === undefined ? 0 : widthOf(`  ${badge}`, TEXT_SIZE, false);
  const titleWidth = widthOf(title, TITLE_SIZE, true) + badgeWidth;
  return {
    width: Math.max(titleWidth, blockWidth(notes)) + 2 * INSET,
    height: TITLE_HEIGHT + (notes.length > 0 ? notes.length * LINE_HEIGHT + 6 : 0),
  };
}

/** The room that an arrow's label takes, with its margin. */
export function labelSize(lines: readonly Line[]): { width: number; height: number } {
  return {
    width: blockWidth(lines) + 2 * LABEL_INSET,
    height: lines.length * LINE_HEIGHT + LABEL_INSET,
  };
}
