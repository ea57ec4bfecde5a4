/** Reads Markdown, and renders it in pieces that each fit one message. */
import type {
  MarkdownBlock,
  MarkdownInline,
  MarkdownRenderer,
  Rendered,
} from '../../core/markdown.ts';
import type { TextLimit } from '../../core/outbound.ts';
import { chunkText, measureText } from '../chunk.ts';

const paragraph = (text: string): MarkdownBlock => ({
  type: 'paragraph',
  children: [{ type: 'text', text }],
});

function textOf(node: MarkdownInline): string {
  if ('text' in node) return node.text;
  const label = node.children.map(textOf).join('');
  return node.type === 'link' ? `${label} (${node.url})` : label;
}

export const plainRenderer: MarkdownRenderer = {
  render: (blocks) => ({
    text: blocks
      .map((block) => (block.type === 'paragraph' ? block.children.map(textOf).join('') : ''))
      .join('\n\n'),
    formatting: {},
  }),
};

export function parseMarkdown(source: string): MarkdownBlock[] {
  return source.trim() === '' ? [] : [paragraph(source.trim())];
}

export function fitsMessage(
  rendered: Rendered,
  renderer: MarkdownRenderer,
  limit: TextLimit,
): boolean {
  return (
    renderer.fits?.(rendered, limit.max) ?? measureText(rendered.text, limit.unit) <= limit.max
  );
}

export function splitMarkdown(
  blocks: readonly MarkdownBlock[],
  renderer: MarkdownRenderer,
  limit: TextLimit | undefined,
): Rendered[] {
  const whole = renderer.render(blocks);
  if (whole.text.trim() === '') return [];
  if (!limit || fitsMessage(whole, renderer, limit)) return [whole];
  return chunkText(plainRenderer.render(blocks).text, limit).map((text) =>
    renderer.render([paragraph(text)]),
  );
}

export function renderDraft(
  source: string,
  renderer: MarkdownRenderer,
  limit: TextLimit | undefined,
): Rendered | undefined {
  return splitMarkdown(parseMarkdown(source), renderer, limit)[0];
}
