import fc from 'fast-check';
import { escapeMarkdown } from 'hawser';
import { expect, test } from 'vitest';
import { parseMarkdown } from '../../src/messages/markdown/index.ts';

const PIECES = [
  ...Array.from('!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r\f\u00a0\u2028\u3000\ufeffa1é注。😀'),
  ...'\r\n,    ,**,```,---,1. ,[x] ,&amp;,&#42;,[a](b),<b>'.split(','),
  'https://example.com/a_b*c',
  'www.example.com',
  'example.com/~a',
  'mailto:a@example.com',
];
const texts = fc
  .string({ unit: fc.constantFrom(...PIECES), maxLength: 8 })
  .filter((text) => text.trim() !== '');

test('text that is indented stays one block of code, with its blank lines', () => {
  const text = 'a\n\n```\n    **b** @everyone';
  expect(parseMarkdown(text.replace(/^/gm, '    '))).toMatchObject([{ type: 'codeBlock', text }]);
});

test.each<[string, (tree) => unknown]>([
  ['X', ([paragraph]) => paragraph.children],
  ['**X**', ([paragraph]) => paragraph.children[0].children],
  ['# X', ([heading]) => heading.children],
  ['[X](https://example.com)', ([paragraph]) => paragraph.children[0].children],
  ['- X\n- b', ([list]) => list.items[0].children[0].children],
  ['|a|b|\n|-|-|\n|X|c|', ([table]) => table.rows[0][0]],
])('any text that is escaped into %j is read back as that text', (frame, find) => {
  const property = fc.property(texts, (text) => {
    const tree = parseMarkdown(frame.replace('X', () => escapeMarkdown(text)));
    expect(find(tree)).toEqual([{ type: 'text', text: text.replace(/\r\n?/g, '\n') }]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
