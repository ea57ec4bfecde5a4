/** Output for the operator commands. All of it is made `printable`, so no text can control a terminal. */
import { truncate } from '../../inspector/operator/format.ts';
import { printable } from '../terminal.ts';

/** Says which page of a list was printed and how to get the next. It uses stderr, so JSON stays valid. */
export function printRange(skip: number, shown: number, total: number, isAtLeast = false): void {
  if (shown === total && !isAtLeast) return;
  const all = `${isAtLeast ? 'at least ' : ''}${total}`;
  const end = skip + shown;
  const next = end < total || isAtLeast ? ` Raise --limit for more, or give --skip ${end}.` : '';
  console.error(
    shown === 0
      ? `--skip ${skip} passes all ${all}.`
      : `These are ${skip + 1} to ${end} of ${all}.${next}`,
  );
}

export function printLines(...lines: string[]): void {
  if (lines.length > 0) console.log('%s', lines.map(printable).join('\n'));
}

/** `printable` writes JSON's own escapes, so the value reads back unchanged. */
export function jsonLines(value: unknown): string[] {
  return JSON.stringify(value, undefined, 2).split('\n');
}

export function printJson(value: unknown): void {
  console.log('%s', jsonLines(value).map(printable).join('\n'));
}

/** Prints a conversation's state, which is `undefined` if it has none. */
export function printState(state: unknown): void {
  if (state === undefined) return printLines('state: none');
  printLines('state:');
  printJson(state);
}

/** Prints what `printJson` would, but holds one item at a time. Resolves to the number of items. */
export async function printJsonList(items: AsyncIterable<object>): Promise<number> {
  let count = 0;
  for await (const item of items) {
    const lines = jsonLines(item).map((line) => `  ${printable(line)}`);
    const text = `${count++ === 0 ? '[' : ','}\n${lines.join('\n')}`;
    await new Promise((written) => process.stdout.write(text, written));
  }
  console.log(count === 0 ? '[]' : '\n]');
  return count;
}

/** For a table's cell. A text that is cut ends with the number of characters left out. */
export function shorten(text: string, max: number): string {
  const { shown, omitted } = truncate(text, max);
  return omitted > 0 ? `${shown}… (+${omitted})` : text;
}

export function printTable(headings: string[], rows: (string | number | undefined)[][]): void {
  const cells = [headings, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths = headings.map((_, n) =>
    cells.reduce((max, row) => Math.max(max, row[n]!.length), 0),
  );
  const lines = cells.map((row) => row.map((cell, n) => cell.padEnd(widths[n]!)).join('  '));
  console.log('%s', lines.map((line) => line.trimEnd()).join('\n'));
}
