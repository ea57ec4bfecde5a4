/**
 * Markdown in Discord's own dialect. Its clients read it with patterns that know nothing of each
 * other: a style ends at its mark even inside code, and an address swallows a backslash.
 */
import type { MarkdownRenderer } from '../../core/markdown.ts';
import {
  indentsOf,
  toSections,
  withBoldHeading,
  type ItemPlace,
  type Section,
} from '../../messages/markdown/layout.ts';
import { SEPARATOR, writeMarks, type Dialect } from '../../messages/markdown/marks.ts';
import { toLines, toRuns, withoutStyles, type Run } from '../../messages/markdown/runs.ts';

const MAX_HEADING_LEVEL = 3;
/** Marks, the `<` of mentions and times, and the colon of an address or of an emoji's name. */
const SPECIAL = /[\\*_~|`[<]|(?<=<)[@#]|@(?=silent)|:(?=\/\/|[^\s:]{1,64}:)/g;
/** A backslash does not keep these from notifying. */
const BROADCAST = /@(?=everyone|here)/g;
/** A link's label takes no escapes, emoji or addresses. With one, Discord shows the link's source. */
const BAD_LABEL = /[\]\n\p{Extended_Pictographic}\p{RI}]|discord(?:app)?\.\w/iu;
const GOOD_TARGET = /^https?:(?:[^()\\]|\([^()\\]*\))+$/i;

function escape(text: string): string {
  return text.replace(SPECIAL, '\\$&').replace(BROADCAST, `@${SEPARATOR}`);
}

/** Discord also finds a list, a quote or a heading right after an opening mark. */
function escapeStart(text: string): string {
  return text.replace(/^[>#-]/, '\\$&').replace(/^(\d+)\.(?=\s|$)/, '$1\\.');
}

function canLink(url: string, label: string): boolean {
  return (
    url.length < 2000 &&
    GOOD_TARGET.test(url) &&
    !BAD_LABEL.test(label) &&
    escapeStart(escape(label.trim())) === label.trim()
  );
}

/** Code ends at a run of as many backticks as began it, and three begin a block. */
function writeCode(code: string): string {
  const runs = new Set(code.match(/`+/g));
  const mark = runs.has('`') ? '``' : '`';
  const text = runs.has(mark) ? code.replace(/`(?=`)/g, `\`${SEPARATOR}`) : code;
  const before = text.trimStart().startsWith('`') ? ' ' : '';
  return mark + before + text + (text.trimEnd().endsWith('`') ? ' ' : '') + mark;
}

/**
 * Angle brackets turn off the preview of an address, so it gets them only if Discord would take it to
 * end elsewhere. `following` is the source after it, and ends in a space if nothing touches it.
 */
function writeAddress(url: string, following: string): string {
  if (!/^https?:/i.test(url)) return escape(url);
  const endsClearly = /^https?:(?:.*[^.,:;'\])#]|[^()]*\([^()]*\))$/.test(url);
  const ending = url.includes('(') ? /^[.,:;]*\s/ : /^\)?[.,:;]*\s/;
  return endsClearly && ending.test(following) ? url : `<${url}>`;
}

const dialect: Dialect = {
  write(runs, isLast) {
    return runs
      .map((run, n) => {
        const next = runs[n + 1];
        switch (run.type) {
          case 'text':
            return n === 0 ? escapeStart(escape(run.text)) : escape(run.text);
          case 'code':
            return (runs[n - 1]?.type === 'code' ? SEPARATOR : '') + writeCode(run.text);
          case 'link':
            return `[${writeMarks(run.label, dialect)}](${run.url})`;
          case 'address': {
            if (next && next.type !== 'text') return writeAddress(run.text, '');
            const end = isLast && n >= runs.length - 2 ? ' ' : '';
            return writeAddress(run.text, escape(next?.text ?? '') + end);
          }
        }
      })
      .join('');
  },
  needsSeparator: (mark, inside) => (mark === '~~' && inside === '~') || inside === '\\',
};

/** What cannot be escaped goes without the styles that it could end. */
function withSafeStyles(run: Run): Run {
  if (run.type === 'text') return run;
  const source = run.type === 'link' ? run.url : run.text;
  const styles = run.styles.filter((style) => !source.includes(style === 'strike' ? '~~' : '*'));
  if (run.type !== 'link') return { ...run, styles };
  const keepsStyles = styles.length === 0 && !writeMarks(run.label, dialect).includes('\\');
  return { ...run, styles, label: keepsStyles ? run.label : withoutStyles(run.label) };
}

/** Discord counts a list from 1 at the least. */
function markerOf({ number }: ItemPlace): string {
  if (number === undefined) return '- ';
  return number === 0 ? '0\\. ' : `${number}. `;
}

function linesOf(section: Section): string[] {
  if (section.type === 'code') {
    // Nothing escapes three backticks inside a block.
    const code = section.text.replace(/`{3,}/g, (run) => run.split('').join(SEPARATOR));
    return [`\`\`\`${section.language ?? ''}`, ...code.split('\n'), '```'];
  }
  const { heading = Infinity, item, quotes } = section;
  const isHeading = heading <= MAX_HEADING_LEVEL && !item && quotes < 2;
  const runs = toRuns(isHeading ? section.children : withBoldHeading(section), canLink);
  const lines = toLines(runs.map(withSafeStyles)).map((line) => writeMarks(line, dialect));
  if (isHeading)
    return lines.map((line) => `${'#'.repeat(heading)} ${line.replace(/#$/, `#${SEPARATOR}`)}`);
  // Quotes do not nest, so the inner ones show their marks.
  const quote = '\\> '.repeat(Math.max(0, quotes - 1));
  const [first, rest] = indentsOf(section, markerOf);
  return (lines.length > 0 ? lines : [SEPARATOR]).map(
    (line, n) => quote + (n === 0 ? first : rest) + line,
  );
}

function write(section: Section): string {
  const quote = section.quotes > 0 ? '> ' : '';
  const gap = section.continuesQuote && section.gap === '\n\n' ? '\n> \n' : section.gap;
  return gap + quote + linesOf(section).join(`\n${quote}`);
}

export const markdown: MarkdownRenderer = {
  render: (blocks) => ({ text: toSections(blocks).map(write).join(''), formatting: {} }),
};
