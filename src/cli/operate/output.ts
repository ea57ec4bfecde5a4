/** How the operator commands print. All of it is made `printable`, so no text drives a terminal. */
import { Option } from 'commander';
import { printable } from '../terminal.ts';

export function jsonOption(): Option {
  return new Option('--json', 'print JSON instead of words');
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

export function shorten(text: string, most: number): string {
  const characters = Array.from(text.slice(0, 2 * most + 1));
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : text;
}

export function printTable(heads: string[], rows: (string | number | undefined)[][]): void {
  const cells = [heads, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths = heads.map((_, n) =>
    cells.reduce((most, row) => Math.max(most, row[n]!.length), 0),
  );
  const lines = cells.map((row) => row.map((cell, n) => cell.padEnd(widths[n]!)).join('  '));
  console.log('%s', lines.map((line) => line.trimEnd()).join('\n'));
}
