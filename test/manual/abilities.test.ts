import { readFileSync } from 'node:fs';
import { format } from 'prettier';
import { expect, it } from 'vitest';
import { loadPlatform } from '../../src/testing/test-runtime-platform.ts';
import { root } from '../support/child.ts';

const PLATFORMS = ['Telegram', 'Discord', 'Slack', 'OneBot', 'ntfy'];

const hears = (kind: string) => (endpoint) => endpoint.hears.includes(kind);

/** Each ability, how to tell that an endpoint has it, and what happens where it does not. */
const ABILITIES: [string, (endpoint) => unknown, string][] = [
  ['Markdown', ({ message }) => message.markdown, 'Plain text, with links written out'],
  ['Buttons', ({ message }) => message.buttons, 'A list in the text, with each value'],
  ['Link buttons', ({ message }) => message.buttons?.hasLinks, 'A link in the text'],
  ['Files', ({ message }) => message.send.media, 'A `url` is a link in the text, and bytes throw'],
  ['`turn.edit`', ({ message }) => message.edit, 'A new message, which takes over the name'],
  ['`turn.delete`', ({ message }) => message.delete, 'It throws'],
  ['`turn.react`', ({ message }) => message.actions?.react, 'The emoji is sent as a reply'],
  ['`turn.typing`', ({ message }) => message.actions?.typing, 'Nothing is shown'],
  [
    'Streamed drafts',
    ({ message }) => message.live?.capabilities?.draftPreview,
    'Only the final text',
  ],
  ['Native slash commands', hears('interaction'), '`/name args` in a message'],
  ['Mentions of the bot', hears('mention'), '`mentionsMe` is false outside a private chat'],
  ['`turn.download`', hears('attachment'), 'It throws'],
  ['Edits heard', hears('edit'), 'No turn'],
  ['Reactions heard', hears('reaction'), 'No event'],
  ['Joins heard', hears('join'), 'No event'],
  ['Leaves heard', hears('leave'), 'No event'],
  ['Deletions heard', hears('delete'), 'No event'],
  ['`platform` events', hears('platform'), 'No event'],
  [
    '`catchUpMs`',
    ({ history }) => history,
    'What [the platform replays](platforms.md#what-is-promised)',
  ],
];

it('says what the adapters declare (`npm run abilities` rewrites it)', async () => {
  const endpoints = await Promise.all(PLATFORMS.map((name) => loadPlatform(name.toLowerCase())));
  const head = ['', ...PLATFORMS, 'Without it'];
  const rows = ABILITIES.map(([name, has, otherwise]) => [
    name,
    ...endpoints.map((endpoint) => (has(endpoint) ? 'Yes' : '–')),
    otherwise,
  ]);
  const lines = [head, head.map(() => '-'), ...rows].map((cells) => `|${cells.join('|')}|`);
  const table = await format(lines.join('\n'), { parser: 'markdown' });
  const page = readFileSync(`${root}docs/chat.md`, 'utf8');
  const place = /(?<=<!-- npm run abilities -->\n).*(?=<!-- end -->)/s;
  expect(page).toMatch(place);
  await expect(page.replace(place, `\n${table}\n`)).toMatchFileSnapshot('../../docs/chat.md');
});
