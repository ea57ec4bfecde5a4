/** Reads Markdown, and renders it in pieces that each fit one message. */
export { renderDraft } from './draft.ts';
export { parseMarkdown } from './parse.ts';
export { plainRenderer } from './plain.ts';
export { fitsMessage, splitMarkdown } from './split.ts';
