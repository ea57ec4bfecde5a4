import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { format, SYNTAXES, type ParseMode } from '../../src/adapters/telegram/formatting.ts';
import { splitMarkup } from '../../src/adapters/telegram/split.ts';
import { mentionsIn, parseText, type Parsed } from '../support/telegram-text.ts';

const runs = { seed: 30, numRuns: 600 };
const join = (all: string[]) => all.join('');
const textOf = (pieces: string[], maxLength = 6) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength, size: 'max' }).map(join);

function split(source: string, parseMode: ParseMode, max: number) {
  const markup = SYNTAXES[parseMode].parse(source);
  return markup && splitMarkup(markup, SYNTAXES[parseMode], max);
}

/** Each visible character, with all that formats it. */
function styled({ text, entities }: Parsed): string[] {
  return [...text.matchAll(/[^\s\u2060]/gu)].map(({ 0: character, index }) => {
    const styles = entities
      .filter(({ offset, length }) => index >= offset && index < offset + length)
      .map(({ type, url, language }) => [type, url, language].join());
    return [character, ...[...new Set(styles)].sort()].join(' ');
  });
}

const WORDS = ['word', 'x', ' ', ' ', '\n', '😀', 'e\u0301', '👨‍👩‍👧', '@alice', '。'];

function wrap(inner: fc.Arbitrary<string>, pairs: string[][]) {
  return fc.tuple(fc.constantFrom(...pairs), inner).map(([[open, end], text]) => open + text + end);
}

const htmlText = textOf([
  ...WORDS,
  '&lt;',
  '&amp;',
  '&#128512;',
  '&#64;bobby',
  '&ampx',
  '&#0;',
  '>',
]);
const { html } = fc.letrec<{ html: string }>((tie) => ({
  html: fc
    .array(
      fc.oneof(
        { maxDepth: 3 },
        htmlText,
        wrap(htmlText, [
          ['<code>', '</code>'],
          ['<pre><code class="language-js">', '</code></pre>'],
          ['<a href="https://a.example/@b?c=1&amp;d=>">', '</a>'],
        ]),
        wrap(tie('html'), [
          ['<b>', '</b>'],
          ['<I >', '</>'],
          ['<span class="tg-spoiler">', '</span>'],
          ['<blockquote expandable>', '</blockquote>'],
        ]),
      ),
      { maxLength: 3 },
    )
    .map(join),
}));

const markdownText = textOf([...WORDS, '\\.', '\\_', '\\\\', '\\é', '\\@bobby']);
const markdownSpan = fc.oneof(
  markdownText,
  wrap(markdownText, [
    ['*', '*'],
    ['_', '_'],
    ['__~_', '_~__'],
    ['___', '_**__'],
    ['_*__', '__*_'],
    ['||', '||'],
    ['*[', '](https://a.example/@b_(c\\))*'],
  ]),
);
const markdownLine = fc.array(markdownSpan, { maxLength: 3 }).map((spans) => spans.join(' '));
const code = textOf([...WORDS, '_', '*', '\\`', '>']);
const markdown = fc
  .array(
    fc.oneof(
      markdownLine,
      wrap(code, [
        ['`', '`'],
        ['```js\n', '```'],
        ['```\n', '```'],
      ]),
      wrap(
        markdownLine.map((line) => line.replaceAll('\n', '\n>')),
        [
          ['\n**>', '\n'],
          ['\n**>', ' ||\n'],
        ],
      ),
    ),
    { maxLength: 4 },
  )
  .map((blocks) => blocks.join(' '));

const NOISE = {
  HTML: ['<', '>', '</', '<b>', '</b>', '</>', '<a href=', '"', '&', '#', '6', '4', ';', '<pre>'],
  MarkdownV2: ['*', '_', '__', '`', '```', '[', ']', '(', ')', '\\', '>', '||', '~', '\r', '!['],
};

describe.each([
  ['HTML', html],
  ['MarkdownV2', markdown],
] as const)('any %s', (parseMode, sources) => {
  const limits = fc.integer({ min: 8, max: 40 });

  function expectSameWhenSplit(source: string, max: number, parts: string[]) {
    const shown = parts.map((part) => parseText(format(part, { parseMode }).text, parseMode));
    expect(shown.flatMap(styled)).toEqual(styled(parseText(source, parseMode)));
    expect(shown.flatMap(mentionsIn)).toEqual([]);
    expect(shown.filter(({ text }) => text.length > max)).toEqual([]);
  }

  test('is split into inert parts that fit, and every character keeps its formatting', () => {
    const property = fc.property(sources, limits, (source, max) => {
      expectSameWhenSplit(source, max, split(source, parseMode, max)!);
    });
    fc.assert(property, runs);
  });

  test('is read as Telegram reads it, or left to Telegram, however broken it is', () => {
    const noise = textOf([...NOISE[parseMode], 'a', 'word ', '\n', '@alice'], 8);
    const property = fc.property(noise, fc.integer({ min: 4, max: 8 }), (source, max) => {
      const parts = split(source, parseMode, max);
      if (parts) expectSameWhenSplit(source, max, parts);
      else expect(format(source, { parseMode }).text.replaceAll('\u2060', '')).toBe(source);
    });
    fc.assert(property, { ...runs, numRuns: 5000 });
  });
});

describe('the mention guard', () => {
  test('lets no mention through, and changes nothing else', () => {
    const pieces = [
      '@alice',
      '@',
      'https://',
      'a.com',
      'b.example',
      '/',
      '(',
      ')',
      ' ',
      '.',
      '-',
      '?',
    ];
    const property = fc.property(textOf([...pieces, 'x', ':', '_', '\r'], 10), (source) => {
      const { text, entities = [] } = format(source);
      expect([text, mentionsIn({ text, entities })]).toEqual([source, []]);
    });
    fc.assert(property, { ...runs, numRuns: 5000 });
  });
});

// Work that grew with the square of a million characters would take far longer than the time limit.
describe('a million characters', () => {
  const million = (unit: string) => unit.repeat(Math.ceil(1e6 / unit.length));

  test.each([
    ['HTML', million('<b>') + million('</b>')],
    ['HTML', `<a href="https://a.example/${million('a')}">${million('a ')}</a>`],
    ['HTML', `<b${million(' ')}`],
    ['HTML', million('&#1')],
    ['HTML', million(`<a>@alice${' '.repeat(20)}</a>`)],
    ['HTML', million('<b></b>')],
    ['MarkdownV2', million('[') + million(']')],
    ['MarkdownV2', million('[a](')],
    ['MarkdownV2', million('```a')],
    ['MarkdownV2', `>${million('\r>')}`],
    ['MarkdownV2', `\`\`\`\n${million('a\n')}\`\`\``],
  ] as const)('of hostile %s are split or declined (%#)', (parseMode, source) => {
    const parts = split(source, parseMode, 4096) ?? [];
    expect(parts.filter((part) => Buffer.byteLength(part) > 32_768)).toEqual([]);
    expect(format(source, { parseMode }).text.length).toBeGreaterThanOrEqual(source.length);
  });

  test.each(['@', '@ab', 'a.', '.a@', 'http://', 'a-', '@\r', '.1:', 'é', '://a@'])(
    'of %j before an address are searched for mentions',
    (unit) => {
      const { entities } = format(`${million(unit)}.com/@alice @bobby`);
      expect(entities!.length).toBeGreaterThan(0);
    },
  );
});
