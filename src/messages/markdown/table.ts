/** A table as text, aligned for a font of fixed width. */
import type { MarkdownBlock } from '../../core/markdown.ts';
import { toPlainText } from './runs.ts';

/** A longer cell sticks out of its column, so that it does not widen every row. */
const MAX_WIDTH = 40;
const ZERO_WIDTH = /\p{Mn}|\p{Me}|\p{Emoji_Modifier}|\u200d\p{Extended_Pictographic}|\p{Cf}/gu;
const DOUBLE_WIDTH =
  /(?!\p{RI})[\p{Emoji_Presentation}\p{sc=Han}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/gu;

function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return text.replace(ZERO_WIDTH, '').replace(DOUBLE_WIDTH, '..').replace(/./gsu, '.').length;
}

export function alignTable({ align, header, rows }: MarkdownBlock & { type: 'table' }): string {
  const texts = (header ? [header, ...rows] : rows).map((row) =>
    row.map((cell) => toPlainText(cell).replaceAll('\n', ' ')),
  );
  const widths = align.map((_, n) =>
    texts.reduce((most, row) => Math.max(most, Math.min(MAX_WIDTH, widthOf(row[n] ?? ''))), 1),
  );
  const pad = (text: string, n: number): string => {
    const room = Math.max(0, widths[n]! - widthOf(text));
    const left = { left: 0, center: room >> 1, right: room }[align[n]!];
    return ' '.repeat(left) + text + ' '.repeat(room - left);
  };
  const lines = texts.map((row) => row.map(pad).join(' | ').trimEnd());
  if (header) lines.splice(1, 0, widths.map((width) => '-'.repeat(width)).join('-+-'));
  return lines.join('\n');
}
