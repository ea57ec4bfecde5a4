import type { MarkdownRenderer } from '../../core/markdown.ts';
import { plainRenderer } from '../../messages/markdown/index.ts';

export const markdown: MarkdownRenderer = {
  render(blocks) {
    const { text } = plainRenderer.render(blocks);
    return { text, formatting: {} };
  },
};
