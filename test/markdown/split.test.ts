import { describe, expect, test } from 'vitest';
import { markdown as discord } from '../../src/adapters/discord/render.ts';
import { markdown as ntfy } from '../../src/adapters/ntfy/render.ts';
import { markdown as slack } from '../../src/adapters/slack/render.ts';
import { markdown as telegram } from '../../src/adapters/telegram/render.ts';
import type { MarkdownRenderer } from '../../src/core/markdown.ts';
import { parseMarkdown, plainRenderer, splitMarkdown } from '../../src/messages/markdown/index.ts';

const split = (source: string, max: number, renderer = discord): string[] =>
  splitMarkdown(parseMarkdown(source), renderer, { max, unit: 'utf16' }).map(({ text }) => text);

test.each([
  ['between blocks', 'one two three\n\nfour\nfive six', ['one two three', 'four\nfive six']],
  ['between lines', 'one two three\nfour five six', ['one two three', 'four five six']],
  ['between sentences', 'One two three. Four five six', ['One two three.', 'Four five six']],
  [
    'before a heading',
    'one two three\n\n# Four\n\nfive six',
    ['one two three', '# Four\n\nfive six'],
  ],
  [
    'inside a style, which both parts keep',
    '**one two three four five six**',
    ['**one two three four**', '**five six**'],
  ],
  ['before a link', 'one two [three](http://a.co)', ['one two', '[three](http://a.co)']],
  [
    'before code that fits a message',
    'one two\n```\na\nb\nc\nd\ne\n```',
    ['one two', '```\na\nb\nc\nd\ne\n```'],
  ],
  [
    'in longer code, which keeps its language',
    '```js\none\n  two\n  three\n```',
    ['```js\none\n  two\n```', '```js\n  three\n```'],
  ],
  [
    'between items, which keep their numbers',
    '3. one two\n3. three\n3. four',
    ['3. one two\n4. three', '5. four'],
  ],
  [
    'in an item, whose number is not repeated',
    '1. one two three four five\n2. six',
    ['1. one two three four', 'five\n\n2. six'],
  ],
  [
    'between rows',
    '|a|b|\n|-|-|\n|c|d|\n|e|f|',
    ['```\na | b\n--+--\n```', '```\nc | d\ne | f\n```'],
  ],
  ['between graphemes', '👩‍👩‍👧'.repeat(3), ['👩‍👩‍👧👩‍👩‍👧', '👩‍👩‍👧']],
])('a text is cut %s', (_name, source, parts) => {
  expect(split(source, 23)).toEqual(parts);
});

test('there is one part without a limit, and none for a blank text', () => {
  expect(splitMarkdown(parseMarkdown('a '.repeat(9000)), discord, undefined)).toHaveLength(1);
  expect(split(' ', 10)).toEqual([]);
});

test('a link too long for a message shows its address', () => {
  const url = `https://a.co/${'b'.repeat(50)}`;
  expect(split(`[a](${url})`, 20, plainRenderer).join('')).toBe(`a (${url})`);
});

test('text goes without marks that leave it no room', () => {
  expect(split('> ```python\n> abcdefgh\n> ```', 5)).toEqual(['abcde', 'fgh']);
});

test('a limit below one character is refused, with the remedy', () => {
  expect(() => split('👍', 1)).toThrow(/does not fit in a message of 1 utf16\. Raise/);
});

test("a limit's escapes count", () => {
  const limit = { max: 11, unit: 'utf16', escapes: { '&': '&amp;' } } as const;
  expect(splitMarkdown(parseMarkdown('& & &'), plainRenderer, limit)).toHaveLength(2);
});

test.each<[string, MarkdownRenderer, string, number]>([
  ["Telegram's 100 entities", telegram, '**a** @name '.repeat(51), 2],
  [
    "Telegram's room for addresses",
    telegram,
    `[a](https://a.co/${'b'.repeat(3000)}) `.repeat(3),
    2,
  ],
  ["Slack's room for blocks", slack, '**a** b '.repeat(200), 2],
  ["Slack's escapes", slack, '& '.repeat(1000), 2],
])('a short text is split for %s', (_name, renderer, source, count) => {
  expect(split(source, 4000, renderer)).toHaveLength(count);
});

describe('at 100,000 levels', () => {
  const DEPTH = 100_000;
  test.each([
    ['quotes', `${'>'.repeat(DEPTH)} core`],
    ['lists', `${'- '.repeat(DEPTH)}core`],
    ['styles', `${'*'.repeat(DEPTH)}core${'*'.repeat(DEPTH)}`],
    ['brackets', `${'['.repeat(DEPTH)}core${']'.repeat(DEPTH)}`],
    ['images', `${'!['.repeat(DEPTH)}core${']()'.repeat(DEPTH)}`],
  ])('%s lose no text', (_name, source) => {
    const blocks = parseMarkdown(`${source}\n\nend`);
    for (const renderer of [plainRenderer, ntfy]) {
      const parts = splitMarkdown(blocks, renderer, { max: 4000, unit: 'utf16' });
      expect(parts.map(({ text }) => text.replace(/[^a-z]/g, '')).join('')).toBe('coreend');
    }
  });
});
