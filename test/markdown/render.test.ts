import { describe, expect, test } from 'vitest';
import { markdown as discord } from '../../src/adapters/discord/render.ts';
import { markdown as ntfy } from '../../src/adapters/ntfy/render.ts';
import { markdown as slack } from '../../src/adapters/slack/render.ts';
import { markdown as telegram } from '../../src/adapters/telegram/render.ts';
import { parseMarkdown } from '../../src/messages/markdown/index.ts';
import { PLATFORMS } from './platforms.ts';

test.each(PLATFORMS)(
  '$name does not trust the link of a tree made by hand',
  ({ renderer, read }) => {
    const link = {
      type: 'link',
      url: 'tg://user?id=1',
      children: [{ type: 'text', text: 'Ann' }],
    } as const;
    const reading = read(renderer.render([{ type: 'paragraph', children: [link] }]));
    expect([reading.text.trim(), reading.links]).toEqual(['Ann (tg://user?id=1)', []]);
  },
);

describe('Telegram', () => {
  test.each([
    ['👍 **a `b` c**', '👍 a b c', ['bold 3 2', 'code 5 1', 'bold 6 2']],
    ['**hi @some**one', 'hi @someone', ['bold 0 3', 'code 3 5', 'code 8 3']],
    ['[@ann `b`](https://a.co)', '@\u2060ann b', ['text_link 0 7']],
    ['a@b.co https://a.co/@ann /start', 'a@b.co https://a.co/@ann /start', []],
    ['[a](http://localhost/) [b](mailto:c@d.co)', 'a (http://localhost/) b (mailto:c@d.co)', []],
    ['> a\n> > b\n> ```\n> c \n> ```', 'a\n\n> b\n\nc', ['blockquote 0 9', 'pre 8 1']],
  ])('%j', (source, text, entities) => {
    const { text: shown, formatting } = telegram.render(parseMarkdown(source));
    const found = formatting.entities as { type: string; offset: number; length: number }[];
    expect([shown, found.map(({ type, offset, length }) => `${type} ${offset} ${length}`)]).toEqual(
      [text, entities],
    );
  });
});

describe('Discord', () => {
  test.each([
    ['<@1> <#2> </a:3> <t:4> @here', '\\<\\@1> \\<\\#2> \\</a:3> \\<t:4> @\u200bhere'],
    ['-# ||a||', '\\-# \\|\\|a\\|\\|'],
    ['__a__ **1. b**', '**a** **1\\. b**'],
    ['https://a.co/b_c_ and https://a.co/d!', 'https://a.co/b_c_ and <https://a.co/d>!'],
    ['[https://a.co](https://b.co)', 'https\\://a.co (https://b.co)'],
    ['# https://a.co/#\nhttps://a.co/b:.:', '# <https://a.co/#>\n\n<https://a.co/b>\\:.:'],
    ['- a\n  > - b\n\n  > 9. c', '- a\n> - b\n\n> 9. c'],
    ['[a *#b*](https://c.co)', '[a #b](https://c.co)'],
    ['### a\n#### b', '### a\n\n**b**'],
    ['`` `a` ``', '`` `a` ``'],
    ['````\n```\n````', '```\n`\u200b`\u200b`\n```'],
  ])('%j', (source, text) => {
    expect(discord.render(parseMarkdown(source)).text).toBe(text);
  });
});

describe('ntfy', () => {
  test.each([
    ['a_b\nc', 'a_b  \nc'],
    ['<img src=a> ![b](https://c.co)', '\\<img src=a> [b](https://c.co)'],
    ['\\![a](https://b.co)', '\\![a](https://b.co)'],
    ['**[*`a`*`b`](https://c.co)**', '**[`ab`](https://c.co)**'],
    ['- [ ] a\n  - b', '- ☐ a\n  - b'],
  ])('%j', (source, text) => {
    expect(ntfy.render(parseMarkdown(source)).text).toBe(text);
  });
});

test('Slack gets lists of its own, mentions as text, and a plain fallback', () => {
  const item = (text: string): unknown => ({
    type: 'rich_text_section',
    elements: [{ type: 'text', text }],
  });
  expect(slack.render(parseMarkdown('3. <@U1>\n4. a\n   - b'))).toEqual({
    text: '3. <@U1>\n4. a\n   ◦ b',
    formatting: {
      blocks: [
        {
          type: 'rich_text',
          elements: [
            {
              type: 'rich_text_list',
              style: 'ordered',
              indent: 0,
              offset: 2,
              elements: [item('<@U1>'), item('a')],
            },
            { type: 'rich_text_list', style: 'bullet', indent: 1, elements: [item('b')] },
          ],
        },
      ],
    },
  });
});
