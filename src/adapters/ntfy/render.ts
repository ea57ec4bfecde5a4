/**
 * Markdown written anew, so that it holds no HTML, image or unsafe link. ntfy's web app reads
 * CommonMark alone, so a table becomes code and a task gets a box.
 */
import type { MarkdownBlock, MarkdownInline, MarkdownRenderer } from '../../core/markdown.ts';
import { blocksOfItem } from '../../messages/markdown/layout.ts';
import { SEPARATOR, writeMarks, type Dialect } from '../../messages/markdown/marks.ts';
import { toLines, toRuns, withoutStyles, type Run } from '../../messages/markdown/runs.ts';
import { alignTable } from '../../messages/markdown/table.ts';

/** Some apps show the source, so what could not be markup is left as it is. */
const SPECIAL = /[\\*`[\]<~|]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;
const MAX_NUMBER = 999_999_999;

function writeCode(code: string): string {
  const runs = new Set(code.match(/`+/g));
  let mark = '`';
  while (runs.has(mark)) mark += '`';
  const losesSpaces = code.startsWith(' ') && code.endsWith(' ') && /[^ ]/.test(code);
  const space = losesSpaces || code.startsWith('`') || code.endsWith('`') ? ' ' : '';
  return mark + space + code + space + mark;
}

/** Marks around a link would pair with those inside its label. */
function writeLink({ url, label, styles }: Run & { type: 'link' }): string {
  const runs = styles.length > 0 ? withoutStyles(label) : label;
  return `[${writeMarks(runs, dialect)}](${url.replace(/[\\()]|&(?=#?\w+;)/g, '\\$&')})`;
}

const dialect: Dialect = {
  write: (runs) =>
    runs
      .map((run, n) => {
        if (run.type === 'link') return writeLink(run);
        if (run.type === 'address') return `<${run.text}>`;
        if (run.type === 'code') return writeCode(run.text);
        const text = run.text.replace(SPECIAL, '\\$&');
        return runs[n + 1]?.type === 'link' ? text.replace(/!$/, '\\!') : text;
      })
      .join(''),
  // A mark between a letter and punctuation counts only on the letter's side.
  needsSeparator: (_mark, inside, outside) =>
    !/[\p{L}\p{N}]/u.test(inside) && !/^[ !-/:-@[-`{-~]?$/.test(outside),
};

/** Readers disagree about a backtick in a label. */
function canLink(_url: string, label: string): boolean {
  return !/[\n`]/.test(label);
}

function linesOf(nodes: readonly MarkdownInline[]): string[] {
  return toLines(toRuns(nodes, canLink)).map((line) =>
    writeMarks(line, dialect)
      .replace(/^[>#+=:-]/, '\\$&')
      .replace(/^(\d+)([.)])(?=\s|$)/, '$1\\$2'),
  );
}

function fenced(code: string, language = ''): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}

function indent(text: string, first: string, rest: string): string {
  return text
    .split('\n')
    .map((line, n) => (line === '' ? rest.trimEnd() : (n === 0 ? first : rest) + line))
    .join('\n');
}

/** Two lists in a row stay apart only if their markers differ. */
function writeList({ start, items }: MarkdownBlock & { type: 'list' }, isOther: boolean): string {
  const [bullet, stop] = isOther ? ['+', ')'] : ['-', '.'];
  return items
    .map((item, n) => {
      const marker =
        start === undefined ? `${bullet} ` : `${Math.min(start + n, MAX_NUMBER)}${stop} `;
      return indent(writeBlocks(blocksOfItem(item), true), marker, ' '.repeat(marker.length));
    })
    .join('\n');
}

function writeBlock(block: MarkdownBlock, isOtherList: boolean): string {
  switch (block.type) {
    case 'paragraph':
      return linesOf(block.children).join('  \n') || SEPARATOR;
    case 'heading':
      return `${'#'.repeat(block.level)} ${linesOf(block.children)
        .join(' ')
        .replace(/(?<=\s)#+$/, '\\$&')}`;
    case 'codeBlock':
      return fenced(block.text, block.language);
    case 'table':
      return fenced(alignTable(block));
    case 'quote':
      return indent(writeBlocks(block.children, false), '> ', '> ');
    case 'list':
      return writeList(block, isOtherList);
    case 'rule':
      return '***';
  }
}

function writeBlocks(blocks: readonly MarkdownBlock[], isInItem: boolean): string {
  let isOtherList = false;
  return blocks
    .map((block, n) => {
      const previous = blocks[n - 1];
      isOtherList = previous?.type === 'list' && !isOtherList;
      // Only a list that counts from 1, or not at all, can follow a line of text directly.
      const isTight =
        isInItem &&
        previous?.type === 'paragraph' &&
        block.type === 'list' &&
        (block.start ?? 1) === 1;
      return (previous ? (isTight ? '\n' : '\n\n') : '') + writeBlock(block, isOtherList);
    })
    .join('');
}

export const markdown: MarkdownRenderer = {
  render: (blocks) => ({ text: writeBlocks(blocks, false), formatting: {} }),
};
