/** Reads Markdown into the tree. */
import markdownIt, { type Env, type MarkdownIt, type Token } from 'markdown-it';
import type { MarkdownBlock } from '../../core/markdown.ts';
import { changeBlockRules } from './block-rules.ts';
import { changeInlineRules } from './inline-rules.ts';
import { toBlocks } from './to-blocks.ts';

/** A text whose blocks have been read, but not what is inside them. */
export interface Outline {
  tokens: Token[];
  env: Env;
}

export function createParser(): MarkdownIt {
  const parser = markdownIt({ html: false });
  // Addresses are kept as written. Which of them become links is decided in the tree.
  parser.normalizeLink = parser.normalizeLinkText = (url) => url;
  parser.validateLink = () => true;
  changeBlockRules(parser, markdownIt());
  changeInlineRules(parser);
  return parser;
}

let shared: MarkdownIt | undefined;

export function normalize(source: string): string {
  return source.replace(/\r\n?/g, '\n').replace(/[\0\p{Surrogate}]/gu, '\ufffd');
}

export function readOutline(source: string): Outline {
  shared ??= createParser();
  // The budgets keep repeated references and missing cells from multiplying a short text.
  const env = { referenceBudget: 100_000 + source.length, tableCellBudget: 1000 + source.length };
  const tokens: Token[] = [];
  shared.block.parse(source, shared, env, tokens);
  return { tokens, env };
}

export function readInline(text: string, env: Env, parser = (shared ??= createParser())): Token[] {
  const tokens: Token[] = [];
  parser.inline.parse(text, parser, env, tokens);
  return tokens;
}

/** CommonMark, with GitHub's tables, tasks and strikethrough. Any text is valid. */
export function parseMarkdown(source: string): MarkdownBlock[] {
  const { tokens, env } = readOutline(normalize(source));
  return toBlocks(tokens, ({ content }) => readInline(content, env));
}
