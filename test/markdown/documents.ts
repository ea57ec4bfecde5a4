/** Random Markdown, rich in what some platform would take for markup. */
import fc from 'fast-check';

export const ADDRESSES = [
  'https://example.com/a_b_c',
  'https://example.com/__init__.py',
  'https://example.com/*a*/~b~/c',
  'https://example.com/?a=1&amp;b=2&copy;=3',
  'https://example.com/wiki/Tea_(meal)',
  'https://example.com/@name/%7Eé',
  'http://localhost:3000/a||b',
];

const WORDS = [
  'tea',
  'Milk',
  'a',
  '42',
  'naïve',
  '日本語',
  '。',
  '👩‍👩‍👧',
  '🇳🇴',
  'e\u0301',
  'snake_case',
  '$5',
];
const MENTIONS = [
  '@someone',
  '@everyone',
  '<@123>',
  '<#123>',
  '<!here>',
  '</go:1>',
  '<t:1>',
  '<b>',
];
const MARKS = [
  ...'*_~`|\\[]()<>#-+=!&:.'.split(''),
  '**',
  '~~',
  '||',
  '```',
  '-#',
  '1.',
  '2)',
  ':tea:',
];

const escaped = (text: string): string => text.replace(/[!-/:-@[-`{-~]/g, '\\$&');
const joined = (part: fc.Arbitrary<string>, by: string, maxLength: number): fc.Arbitrary<string> =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(by));

const word = fc.constantFrom(...WORDS);
const literal = fc.constantFrom(...WORDS, ...MENTIONS, ...MARKS, ' ', ' ', ' ');
const address = fc.constantFrom(...ADDRESSES);
const target = fc.oneof(
  address,
  fc.constantFrom('tg://user?id=1', 'javascript:go()', '/a', 'mailto:a@b.co'),
);
const code = joined(literal, '', 4).map((text) => `${'`'.repeat(14)} ${text} ${'`'.repeat(14)}`);

function inline(depth: number, hasLinks: boolean): fc.Arbitrary<string> {
  const simple = [word, fc.constant(' '), literal, literal.map(escaped), code];
  if (depth === 0) return joined(fc.oneof(...simple), '', 3);
  const styled = fc
    .tuple(fc.constantFrom('*', '**', '_', '~~', '***'), inline(depth - 1, hasLinks))
    .map(([mark, text]) => mark + text.trim() + mark);
  const link = fc
    .tuple(fc.constantFrom('', '', '!'), inline(depth - 1, false), target)
    .map(([mark, label, url]) => `${mark}[${label}](${url})`);
  const links = hasLinks ? [link, address.map((url) => ` ${url}`)] : [];
  return joined(fc.oneof(...simple, styled, styled, ...links), '', 6);
}

export const paragraphWithoutLinks = joined(
  inline(3, false).map((line) => `a${line}`),
  '\n',
  3,
);

const line = inline(2, true);
const prefixed = (text: string, first: string, rest: string): string =>
  first + text.replaceAll('\n', `\n${rest}`);

function blocks(depth: number): fc.Arbitrary<string> {
  const codeLine = joined(fc.oneof(literal, address, fc.constant('  ')), '', 5);
  const row = fc
    .array(inline(1, true), { minLength: 2, maxLength: 3 })
    .map((cells) => `|${cells.join('|')}|`);
  const leaves = [
    joined(line, '\n', 3),
    joined(word, ' ', 60),
    fc
      .tuple(fc.integer({ min: 1, max: 6 }), line)
      .map(([level, text]) => `${'#'.repeat(level)} ${text}`),
    fc
      .tuple(fc.constantFrom('', 'js', 'c++'), joined(codeLine, '\n', 12))
      .map(([language, text]) => `~~~~~~~~~~~~${language}\n${text}\n~~~~~~~~~~~~`),
    joined(row, '\n', 5).map((rows) => `| one | two |\n|---|--:|\n${rows}`),
    fc.constant('***'),
  ];
  if (depth === 0) return joined(fc.oneof(...leaves), '\n\n', 2);
  const inner = blocks(depth - 1);
  const list = fc
    .tuple(
      fc.constantFrom('- ', '+ ', '1. ', '9) ', '0. '),
      fc.array(
        fc.oneof(
          line,
          line.map((text) => `[x] ${text}`),
          inner,
          fc.constant(''),
        ),
        { minLength: 1, maxLength: 3 },
      ),
    )
    .map(([marker, items]) =>
      items.map((item) => prefixed(item, marker, ' '.repeat(marker.length))).join('\n'),
    );
  return joined(
    fc.oneof(
      ...leaves,
      list,
      list,
      inner.map((text) => prefixed(text, '> ', '> ')),
    ),
    '\n\n',
    3,
  );
}

export const documents = blocks(3);
