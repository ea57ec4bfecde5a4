import type { MarkdownRenderer } from '../../core/markdown.ts';
import { indentsOf, toSections, type Section } from './layout.ts';
import { toPlainText } from './runs.ts';

/** Code has no indent and no quote marks, so that it can be copied. */
function write(section: Section): string {
  if (section.type === 'code') return section.text;
  const quote = '> '.repeat(section.quotes);
  const [first, rest] = indentsOf(section);
  return toPlainText(section.children)
    .trim()
    .split('\n')
    .map((line, n) => (quote + (n === 0 ? first : rest) + line).trimEnd())
    .join('\n');
}

/** Markdown as readable text, for a platform that has no markup. */
export const plainRenderer: MarkdownRenderer = {
  render: (blocks) => ({
    text: toSections(blocks)
      .map((section) => section.gap + write(section))
      .join(''),
    formatting: {},
  }),
};
