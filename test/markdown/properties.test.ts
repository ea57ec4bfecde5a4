import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { MarkdownBlock, MarkdownInline } from '../../src/core/markdown.ts';
import { parseMarkdown, renderDraft, splitMarkdown } from '../../src/messages/markdown/index.ts';
import { ADDRESSES, documents, paragraphWithoutLinks } from './documents.ts';
import { PLATFORMS } from './platforms.ts';
import { Reading, type Style } from './reading.ts';

const RUNS = { seed: 1, numRuns: 60 };

/** What the tree itself says that a person should get. */
function expected(all: readonly MarkdownBlock[]): Reading {
  const reading = new Reading();
  function inlines(nodes: readonly MarkdownInline[], styles: Style[], isProse: boolean): void {
    for (const node of nodes) {
      const start = reading.text.length;
      if ('text' in node) reading.add(node.text, styles);
      else if (node.type === 'link') inlines(node.children, styles, false);
      else inlines(node.children, [...styles, node.type], isProse);
      if (node.type === 'link') reading.endLink(node.url, start);
      if (node.type === 'code' && isProse) reading.code.push(node.text);
    }
  }
  function read(block: MarkdownBlock): void {
    if (block.type === 'paragraph' || block.type === 'heading') inlines(block.children, [], true);
    else if (block.type === 'quote') block.children.forEach(read);
    else if (block.type === 'table') inlines([block.header!, ...block.rows].flat(2), [], false);
    else if (block.type === 'codeBlock') {
      reading.add(block.text);
      reading.blocks.push({ text: block.text, language: block.language });
    } else if (block.type === 'list') {
      for (const [n, { isChecked, children }] of block.items.entries()) {
        if (block.start !== undefined) reading.add(`${block.start + n}.`);
        if (isChecked) reading.add('☑');
        children.forEach(read);
      }
    }
  }
  all.forEach(read);
  return reading;
}

const visible = (text: string): string => text.replace(/[\s\u200b\u2060]/g, '');
/** Without what renderers draw bullets, quotes, tables, rules and links with. */
const unmarked = (text: string): string => visible(text).replace(/[•◦>|+─()-]/g, '');
/** Slack cannot show that two links to one address, side by side, are two. */
const hasTwinLinks = (source: string): boolean => /\]\((\S+)\)[*_~]*!?\[.*\]\(\1\)/.test(source);

describe.each(PLATFORMS)('$name', ({ name, renderer, unit, read }) => {
  const sizeOf = (text: string): number =>
    unit === 'bytes' ? Buffer.byteLength(text) : text.length;
  const hasMarkup = name !== 'plain text';

  test('every part fits and is well-formed, and together they show the text once', () => {
    const property = fc.property(documents, fc.integer({ min: 60, max: 400 }), (source, max) => {
      fc.pre(name !== 'Slack' || !hasTwinLinks(source));
      const blocks = parseMarkdown(source);
      const parts = splitMarkdown(blocks, renderer, { max, unit });
      for (const { text } of parts) {
        expect(sizeOf(text)).toBeLessThanOrEqual(max);
        expect(visible(text)).not.toBe('');
        expect(text).not.toMatch(/\p{Surrogate}|^[\u0301\u200d]|\u200d$/u);
      }
      const readings = parts.map(read);
      expect(unmarked(readings.map(({ text }) => text).join(''))).toBe(
        unmarked(expected(blocks).text),
      );
      for (const url of readings.flatMap(({ links }) => links))
        expect(url).toMatch(/^(https?|mailto):/);
    });
    fc.assert(property, RUNS);
  });

  test('a paragraph keeps each character and its styles', () => {
    const property = fc.property(paragraphWithoutLinks, (source) => {
      const blocks = parseMarkdown(source);
      fc.pre(blocks.length > 0);
      const [wanted, got] = [expected(blocks), read(renderer.render(blocks))];
      expect(visible(got.text)).toBe(visible(wanted.text));
      // Telegram styles neither code nor mentions, and Discord not all code.
      if (!hasMarkup || (/Telegram|Discord/.test(name) && /[`@]/.test(source))) return;
      expect(Object.values(got.styled).map(visible)).toEqual(
        Object.values(wanted.styled).map(visible),
      );
    });
    fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 3 });
  });

  test('code and addresses arrive character for character', () => {
    const property = fc.property(documents, (source) => {
      const blocks = parseMarkdown(source);
      fc.pre(blocks.length > 0);
      const [wanted, got] = [expected(blocks), read(renderer.render(blocks))];
      // Discord has no way to write some runs of backticks.
      const isWritable = (code: string): boolean => name !== 'Discord' || !code.includes('``');
      for (const { text, language } of wanted.blocks.filter(({ text }) => isWritable(text))) {
        const trimmed = text.replace(/^\n+/, '').trimEnd();
        const block = got.blocks.find(
          (found) => found.text.includes(trimmed) && found.language === language,
        );
        expect(hasMarkup ? block?.text : got.text).toContain(trimmed);
      }
      for (const code of wanted.code.filter(isWritable)) {
        expect(hasMarkup ? got.code.join('') : got.text).toContain(code.trim());
      }
      for (const url of wanted.links.filter((link) => ADDRESSES.includes(link))) {
        expect(got.text).toContain(url);
        if (name !== 'Discord' || source.includes('| one |')) continue;
        expect(got.links).toContain(url);
      }
    });
    fc.assert(property, RUNS);
  });

  test('every prefix of a text gives a well-formed draft', () => {
    const property = fc.property(documents, (source) => {
      for (let end = 0; end <= Math.min(source.length, 250); end++) {
        const draft = renderDraft(source.slice(0, end), renderer, { max: 120, unit });
        if (!draft) continue;
        expect(sizeOf(draft.text)).toBeLessThanOrEqual(120);
        expect(visible(read(draft).text)).not.toContain('\ufffd');
      }
    });
    fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns / 12 });
  });
});
