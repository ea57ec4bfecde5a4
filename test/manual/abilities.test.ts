import { readFileSync } from 'node:fs';
import { discord } from 'hawser/adapters/discord';
import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { format } from 'prettier';
import { expect, it } from 'vitest';
import { createAdapterTime } from '../../src/actors/runtime/within.ts';
import { systemClock } from '../../src/core/clock.ts';
import { silentLogger } from '../../src/core/logger.ts';
import { root } from '../support/child.ts';

const intents = ['Guilds', 'GuildMembers', 'GuildMessages', 'GuildMessageReactions'];

/** Each with every ability turned on. None is connected. */
const PLATFORMS = {
  Telegram: telegram({ token: '1:a' }),
  Discord: discord({ token: 'MQ.a.a', intents, events: ['GUILD_BAN_ADD'], catchUpMs: 1 }),
  Slack: slack({ token: 'xoxb-a', appToken: 'xapp-a', events: ['pin_added'], catchUpMs: 1 }),
  OneBot: onebot({ url: 'ws://test.invalid', events: ['notice.notify.poke'] }),
  ntfy: ntfy({ url: 'http://test.invalid', topics: ['a'] }),
};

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

async function create(adapter) {
  const [plan] = await adapter.plan(silentLogger);
  const signal = AbortSignal.abort();
  const time = createAdapterTime(systemClock, signal);
  return plan.create({ ...plan, ...time, signal, logger: silentLogger, ingress: { scopeTo() {} } });
}

it('says what the adapters declare (`npm run abilities` rewrites it)', async () => {
  const endpoints = await Promise.all(Object.values(PLATFORMS).map(create));
  const head = ['', ...Object.keys(PLATFORMS), 'Without it'];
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
