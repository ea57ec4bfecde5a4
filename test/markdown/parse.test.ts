import { describe, expect, test } from 'vitest';
import type { MarkdownInline } from '../../src/core/markdown.ts';
import { parseMarkdown, plainRenderer } from '../../src/messages/markdown/index.ts';
import { ADDRESSES } from './documents.ts';

const plain = (source: string): string => plainRenderer.render(parseMarkdown(source)).text;
const text = (value: string): MarkdownInline => ({ type: 'text', text: value });
const link = (url: string, label = url): MarkdownInline => ({
  type: 'link',
  url,
  children: [text(label)],
});
const paragraph = (...children: MarkdownInline[]): unknown => [{ type: 'paragraph', children }];

describe('addresses', () => {
  test.each([...ADDRESSES, 'https://example.com/a_', 'https://example.com/*'])(
    '%s is one link, as written',
    (url) => {
      expect(parseMarkdown(`(See ${url}).`)).toEqual(
        paragraph(text('(See '), link(url), text(').')),
      );
    },
  );

  test.each([
    ['**', 'strong'],
    ['_', 'emphasis'],
    ['~~', 'strike'],
  ] as const)('%s around an address is no part of it', (mark, type) => {
    const url = 'https://example.com/a_b';
    expect(parseMarkdown(`${mark}${url}${mark}, ok`)).toEqual(
      paragraph({ type, children: [link(url)] }, text(', ok')),
    );
  });

  test.each(['s3://a/__b__/*c*', 'www.example.com/_a_', 'example.com/a/__init__.py'])(
    '%s stays as text',
    (url) => {
      expect(parseMarkdown(url)).toEqual(paragraph(text(url)));
    },
  );

  test('the address of a link is not encoded', () => {
    expect(parseMarkdown('[a](https://bücher.de/é|%zz)')).toEqual(
      paragraph(link('https://bücher.de/é|%zz', 'a')),
    );
  });

  test.each(['tg://user?id=1', 'javascript:go()', 'data:text/html,a', '/a', '#top', 'https:///a'])(
    'a link to %s shows its address and leads nowhere',
    (url) => {
      expect(parseMarkdown(`[Ann](${url})`)).toEqual(paragraph(text(`Ann (${url})`)));
    },
  );

  test('an image is a link, also without a label or inside a link', () => {
    const [image, page] = ['https://a.co/i.png', 'https://a.co/'];
    expect(parseMarkdown(`![](${image})`)).toEqual(paragraph(link(image)));
    expect(parseMarkdown(`[![Build](${image})](${page})`)).toEqual(
      paragraph(link(page, 'Build'), text(' ('), link(image), text(')')),
    );
  });
});

test.each([
  ['a single line break', 'a\r\nb', 'a\nb'],
  ['HTML', '<b>a</b> <!-- b -->', '<b>a</b> <!-- b -->'],
  ['prices', '$5 or $6', '$5 or $6'],
  ['a number alone', '42.', '42.'],
  ['a list that starts at 3', '3. a\n3. b\n   - c\n   - [x] d', '3. a\n4. b\n   ◦ c\n   ☑ d'],
  ['a fence in a list', '- a\n  ```\n  if b:\n  \tc\n  ```', '• a\nif b:\n\tc'],
  ['a fence in a fence', '````md\n```js\na\n```\n````', '```js\na\n```'],
  ['bold beside Chinese punctuation', '**注意：**请', '注意：请'],
  ['a reference', '[a][1]\n\n[1]: https://a.co', 'a (https://a.co)'],
  ['a footnote', 'a[^1]\n\n[^1]: https://a.co', 'a[^1]\n\n[^1]: https://a.co'],
  ['a line like a definition', '[Ann]: hello', '[Ann]: hello'],
  ['a wide character in a table', '|a|b|\n|-|-:|\n|日本|10|', 'a    |  b\n-----+---\n日本 | 10'],
  ['a bar in the code of a cell', '|a|b|\n|-|-|\n|`c|d`|e|', 'a   | b\n----+--\nc|d | e'],
  ['a cell too many', '> |a|\n> |-|\n> |b|c|', 'a\n---\nb|c'],
  ['what no platform takes', 'a\0b\ud83d', 'a\ufffdb\ufffd'],
])('%s loses nothing', (_name, source, shown) => {
  expect(plain(source)).toBe(shown);
});

test.each(['', ' \n', '#', '>', '```\n\n```', '&nbsp;\u200b', '[]()', '[a]: https://a.co'])(
  '%j shows nothing',
  (source) => {
    expect(parseMarkdown(source)).toEqual([]);
  },
);
