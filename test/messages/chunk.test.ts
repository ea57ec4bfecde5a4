import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chunkText, measureText } from '../../src/messages/chunk.ts';

const split = (text, max, unit = 'utf16') => chunkText(text, { max, unit });
const family = '👨‍👩‍👧‍👦';

describe('measuring text', () => {
  test.each([
    ['utf16', 5],
    ['codePoints', 4],
    ['bytes', 10],
  ])('counts %s', (unit, length) => {
    expect(measureText('aé€😀', unit)).toBe(length);
  });
});

describe('chunking text', () => {
  test.each(['', '  padded \n', '```js\nleft open'])('leaves %j, which fits, untouched', (text) => {
    expect(split(text, 15)).toEqual([text]);
  });

  test.each([
    ['a paragraph to a line', 'One two three\n\n', 'four\nfive. Six seven eight'],
    ['a Windows paragraph to a line', 'One two three\r\n\r\n', 'four\r\nfive. Six seven'],
    ['a line to a sentence', 'One two three\n', 'four five. Six seven eight'],
    ['a sentence to a word', 'One two three. ', 'Four five six seven eight'],
    ['a word to a letter', 'One two three four five six ', 'seven eight'],
    ['a Japanese sentence to a letter', `${'あ'.repeat(20)}。`, 'い'.repeat(20)],
    ['a full part to an early paragraph', 'Hi\n\none two three four five ', 'sixty seventy'],
    ['an early break to cutting a word', 'A ', 'b'.repeat(30)],
  ])('prefers %s', (_, first, second) => {
    expect(split(first + second, 30)).toEqual([first, second]);
  });

  test.each([
    'https://host.test/a?b=c.d',
    '[the big guide](/a_(b))',
    '<https://a.test|our own page>',
    '`npm run all of it`',
    '``a ` b c d e f g h``',
    '**very bold. Words here**',
    '_leaning words go here_',
    '~~struck words go here~~',
    '||hidden words go here||',
    '<b>bold words go here</b>',
  ])('keeps %s whole', (span) => {
    expect(
      split(`Now look at this:(${span} and on`, 30).filter((p) => p.includes(span)),
    ).toHaveLength(1);
  });

  test('keeps a link whole inside emphasis that is too long', () => {
    const link = '[a b c d e](/f)';
    expect(split(`**one two three four ${link} five six**`, 30)[1]).toContain(link);
  });

  test('moves a fence that fits to the next part', () => {
    const fence = '```\na\n\nb\nc\nd\n```';
    expect(split(`Here is the code:\n${fence}`, 30)).toEqual(['Here is the code:\n', fence]);
  });

  test('closes a long fence and reopens it with its language', () => {
    expect(split('```js\nlet a;\n  let b;\nlet c;\nlet d;\n```\nDone', 28)).toEqual([
      '```js\nlet a;\n  let b;\n```',
      '```js\nlet c;\nlet d;\n```\nDone',
    ]);
  });

  test('closes a fence with its own marker, whatever it quotes', () => {
    expect(split('````md\n```\none\n```\ntwo\nthree\n````', 25)).toEqual([
      '````md\n```\none\n```\n````',
      '````md\ntwo\nthree\n````',
    ]);
  });

  test('ends a fence at backticks that end its last line, and leaves the prose after it alone', () => {
    expect(split('```js\nlet a;\nlet b;```\nAnd then some prose that goes on', 28)).toEqual([
      '```js\nlet a;\nlet b;```\n',
      'And then some prose that ',
      'goes on',
    ]);
  });

  test('does not repeat code that stands on the opening line', () => {
    expect(split('```let a;\nlet b;\nlet c;\nlet d;```', 24)).toEqual([
      '```let a;\nlet b;\n```',
      '```\nlet c;\nlet d;```',
    ]);
  });

  test('gets past an escaped character that a reopened fence has no room for', () => {
    const limit = { max: 12, unit: 'bytes', escapes: { '&': '&amp;' } } as const;
    expect(chunkText('```\n&a\n&b\n&c', limit).join('')).toBe('```\n&a\n&b\n&c');
  });

  test('cuts between graphemes, and inside one only when it cannot fit', () => {
    expect(split(family.repeat(3), 25)).toEqual([family.repeat(2), family]);
    expect(split('🇫🇷🇩🇪🇯🇵', 3, 'codePoints')).toEqual(['🇫🇷', '🇩🇪', '🇯🇵']);
    expect(split(family, 15, 'bytes')).toEqual(['👨‍👩‍', '👧‍👦']);
  });

  test('does not leave a final newline as a blank part', () => {
    expect(split('one two three\n', 13)).toEqual(['one two ', 'three\n']);
  });

  test('names a limit that cannot be met', () => {
    expect(() => split('a', 0)).toThrow('max must be 1 or more');
    expect(() => split('a', NaN)).toThrow('max must be 1 or more');
    expect(() => split('a', 5, 'chars')).toThrow('Use one of: utf16, codePoints, bytes');
    expect(() => split('a😀', 3, 'bytes')).toThrow('offset 1 does not fit in 3 bytes');
  });
});

describe('chunking any text', () => {
  const runs = { seed: 34, numRuns: 1500 };
  const units = fc.constantFrom('utf16', 'codePoints', 'bytes');
  const limits = (min) => fc.record({ max: fc.integer({ min, max: min + 60 }), unit: units });
  const textOf = (pieces) =>
    fc.array(fc.constantFrom(...pieces), { maxLength: 80, size: 'max' }).map((all) => all.join(''));
  const prose = [
    'word',
    'x',
    ' ',
    '\n',
    '\r\n',
    '. ',
    '。',
    'é',
    'e\u0301',
    ' \u0301',
    '🇫🇷',
    family,
  ];
  const markup = ['*', '**', '_', '[', '](', ')', '<b>', '</b>', 'https://a.test/', '\\', '\ud83d'];
  const fences = ['`', '```', '\n```\n', '\n```js\n', '\n~~~\n', '\n  `````  \r\n'];

  test('gives parts that fit and join to the text', () => {
    const property = fc.property(textOf([...prose, ...markup, '`a']), limits(4), (text, limit) => {
      const parts = chunkText(text, limit);
      expect(parts.join('')).toBe(text);
      for (const part of parts)
        expect(measureText(part, limit.unit)).toBeLessThanOrEqual(limit.max);
    });
    fc.assert(property, runs);
  });

  test('adds nothing but fence lines, however broken the fences are', () => {
    const property = fc.property(
      textOf([...prose, ...markup, ...fences]),
      limits(4),
      (text, limit) => {
        const parts = chunkText(text, limit);
        // Every offset at which the parts so far can end, allowing for an added first and last line.
        let offsets = [0];
        for (const part of parts) {
          expect(measureText(part, limit.unit)).toBeLessThanOrEqual(limit.max);
          const readings = [part, part.replace(/^ *(```|~~~)[^\n]*\n/, '')].flatMap((rest) => [
            rest,
            rest.replace(/(?<=\n) *(```+|~~~+)$/, ''),
            rest.replace(/\n *(```+|~~~+)$/, ''),
          ]);
          const ends = offsets.flatMap((at) =>
            readings.filter((one) => text.startsWith(one, at)).map((one) => at + one.length),
          );
          offsets = [...new Set(ends)];
        }
        expect(offsets).toContain(text.length);
      },
    );
    fc.assert(property, runs);
  });

  test('keeps every grapheme and link that fits', () => {
    const segmenter = new Intl.Segmenter();
    const graphemesOf = (text) => Array.from(segmenter.segment(text), ({ segment }) => segment);
    const links = [' https://a.test/b.c?d ', '[a b. c](/d)'];
    const property = fc.property(textOf([...prose, ...links]), limits(30), (text, limit) => {
      const parts = chunkText(text, limit);
      expect(parts.flatMap(graphemesOf)).toEqual(graphemesOf(text));
      for (const link of links.map((one) => one.trim())) {
        expect(parts.join('|').split(link)).toHaveLength(text.split(link).length);
      }
    });
    fc.assert(property, { ...runs, numRuns: 500 });
  });

  test('leaves every part with its fences closed and its code inside them', () => {
    const block = textOf(['C', 'CCC', ' ', '\n']).map((code) => `\n\`\`\`js\n${code}\n\`\`\`\n`);
    const texts = fc.array(fc.oneof(block, textOf(prose)), { maxLength: 5 });
    const property = fc.property(texts, limits(16), (pieces, limit) => {
      for (const part of chunkText(pieces.join(''), limit)) {
        expect(part.replaceAll(/^```js\n[C \n]*^```$/gm, '')).not.toMatch(/[`C]/);
      }
    });
    fc.assert(property, runs);
  });
});

test('leaves room for what the adapter will escape, in prose and in a fence', () => {
  const limit = { max: 60, unit: 'utf16', escapes: { '&': '&amp;', '<': '&lt;' } } as const;
  const escaped = (part: string) => part.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  expect(chunkText('&'.repeat(30), limit).map(({ length }) => length)).toEqual([12, 12, 6]);
  const parts = chunkText(`a && b\n\`\`\`c<\n${'x << 1 && y\n'.repeat(20)}\`\`\``, limit);
  expect(parts.join('').split('x << 1 && y')).toHaveLength(21);
  expect(Math.max(...parts.map((part) => escaped(part).length))).toBeLessThanOrEqual(60);
});
