/** Shows Markdown that is still being written, without the marks that are not yet complete. */
import type { MarkdownIt, Token } from 'markdown-it';
import type { MarkdownBlock, MarkdownRenderer, Rendered } from '../../core/markdown.ts';
import type { TextLimit } from '../../core/outbound.ts';
import { addDraftRules } from './draft-rules.ts';
import { createParser, normalize, readInline, readOutline } from './parse.ts';
import { toMessages } from './split.ts';
import { toBlocks } from './to-blocks.ts';

/** How much source is read for each unit of a message, which leaves room for marks and addresses. */
const SOURCE_PER_UNIT = 4;
const MIN_SOURCE = 1024;

/** A line that so far has only the marks that begin a block, or half the definition of a link. */
const ONLY_MARKS = /^(?:[\s>#*+=_`~|:-]|\d{1,9}[.)]){0,1000}(?:\[[ xX]?\]?\s*|\[[^\]]+\]:\s*\S*)?$/;
/** The lines that may be the header of a table, if its next line is still to come. */
const HALF_TABLE = /(?:^|\n)[ \t]*\|[^\n]*$/;

let draftParser: MarkdownIt | undefined;

function withoutHalfLine(source: string): string {
  const start = source.lastIndexOf('\n') + 1;
  const line = source.slice(start);
  const isHalfNumber = start > 0 && /^\s*\d{1,9}$/.test(line);
  return isHalfNumber || ONLY_MARKS.test(line) ? source.slice(0, start) : source;
}

function withoutHalfMarks(text: string): string {
  let end = text.replace(/&#?\w{1,31}$/, '').length;
  while (end > 0 && /[\s*_~\\[]/.test(text[end - 1]!)) end -= text.endsWith('![', end) ? 2 : 1;
  return text.slice(0, end);
}

/** A link to half an address would lead somewhere else. */
function withoutHalfAddress(tokens: Token[], source: string): Token[] {
  const shown = tokens.filter(({ content }) => content !== '');
  const last = /^[.,:;!?]+$/.test(shown.at(-1)?.content ?? '') ? shown.at(-2) : shown.at(-1);
  if (last?.type !== 'address' || /\s/.test(source.at(-1)!)) return tokens;
  return tokens.filter((token) => token !== last && token !== shown.at(-1));
}

function parseDraft(start: string): MarkdownBlock[] {
  const source = withoutHalfLine(normalize(start.replace(/[\ud800-\udbff]$/, '')));
  const { tokens, env } = readOutline(source);
  const at = tokens.findLastIndex(({ nesting }) => nesting >= 0);
  const isInTable = tokens[at + 1]?.type === 'td_close';
  if (isInTable && !source.endsWith('\n')) {
    const row = tokens.findLastIndex(({ type }) => type === 'tr_open');
    tokens.splice(row, at + 3 - row);
  }
  const isFinished = isInTable || tokens[at + 1]?.type === 'th_close' || source.endsWith('\n\n');
  const open = isFinished ? undefined : tokens[at];
  return toBlocks(tokens, (token) => {
    if (token !== open) return readInline(token.content, env);
    draftParser ??= addDraftRules(createParser());
    const text = withoutHalfMarks(token.content.replace(HALF_TABLE, ''));
    return withoutHalfAddress(readInline(text, env, draftParser), source);
  });
}

/** The first message of an unfinished text, or nothing if it shows nothing yet. Only its start is read. */
export function renderDraft(
  source: string,
  renderer: MarkdownRenderer,
  limit: TextLimit | undefined,
): Rendered | undefined {
  const start = limit ? source.slice(0, MIN_SOURCE + limit.max * SOURCE_PER_UNIT) : source;
  return toMessages(parseDraft(start), renderer, limit).next().value;
}
