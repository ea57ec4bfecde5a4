import { expect, test } from 'vitest';
import { markdown as discord } from '../../src/adapters/discord/render.ts';
import { parseMarkdown, renderDraft, splitMarkdown } from '../../src/messages/markdown/index.ts';
import { PLATFORMS } from './platforms.ts';

const LIMIT = { max: 2000, unit: 'utf16' } as const;

const ANSWER = `## The **plan**

Use ***both*** of \`npm ci\` and ~~the old~~ _new_ way, as [the **guide**](https://example.com/a_(b)) says.
![A chart](https://example.com/c.png) is at <https://example.com/d> and **https://example.com/e** &amp; more.

1. **First:** run
   \`\`\`sh
   npm test
   \`\`\`
2. Then
   - [x] one \`\`two\`\`
   - [ ] three

> A *quote*

| Name | Size |
|:-----|-----:|
| **tea** | \`large\` |
| milk | small |

---
Done.
`;

test.each([
  ['a **b', 'a **b**'],
  ['a **b*', 'a **b**'],
  ['a **b *c ', 'a **b** ***c***'],
  ['a ~~', 'a'],
  ['a `b *c', 'a `b *c`'],
  ['a [b](https://exa', 'a b'],
  ['a https://example.', 'a'],
  ['a https://example.com ', 'a https://example.com'],
  ['2*3 in list[0]', '2\\*3 in list\\[0]'],
  ['a\n-', 'a'],
  ['a\n\n| b | c |\n|--', 'a'],
  ['|a|\n|-|\n|b|\n|c', '```\na\n-\nb\n```'],
  ['```js\na\n``', '```js\na\n```'],
  ['a **b\n\nc', 'a \\*\\*b\n\nc'],
  ['a \ud83d', 'a'],
  ['```j', undefined],
  ['**', undefined],
])('the draft of %j is %j', (source, shown) => {
  expect(renderDraft(source, discord, LIMIT)?.text).toBe(shown);
});

test.each(PLATFORMS)(
  'no draft on $name shows a stray mark, half an address or half a row',
  ({ renderer, read }) => {
    for (let end = 0; end <= ANSWER.length; end++) {
      const draft = renderDraft(ANSWER.slice(0, end), renderer, LIMIT);
      const shown = draft ? read(draft).text : '';
      const rest = shown
        .replace(/https:\/\/example\.com\/(a_\(b\)|c\.png|d|e)/g, '')
        .replace(/Name +\| +Size|tea +\| large|milk \| small/g, '');
      expect(rest, ANSWER.slice(0, end)).not.toMatch(/[*_~`#[\]|]|:\/\/|&\w|tea|milk/);
    }
    expect(renderDraft(ANSWER, renderer, LIMIT)).toEqual(renderer.render(parseMarkdown(ANSWER)));
  },
);

test('the draft of a long text is its first message, whatever follows', () => {
  const source = ANSWER.repeat(40);
  const seen: number[] = [];
  const counting: typeof discord = {
    render(blocks) {
      seen.push(blocks.length);
      return discord.render(blocks);
    },
  };
  expect(renderDraft(source, counting, LIMIT)).toEqual(
    splitMarkdown(parseMarkdown(source), discord, LIMIT)[0],
  );
  const first = seen.splice(0);
  renderDraft(source.repeat(100), counting, LIMIT);
  expect(seen).toEqual(first);
});
