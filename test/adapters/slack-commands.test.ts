/** Slash commands, and what answers an interaction where the Web API cannot. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { WebClient } from '@slack/web-api';
import { isSlack, slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { startSlack } from '../support/slack-server.ts';

const POST = /chat\.postMessage/;
const RESPOND = /respond\//;
const SECRET = /-secret|made-up/;
const buttons = [[{ label: 'Tea', value: 'buy:tea' }]];

async function connected(options = {}, config = {}) {
  const server = await startSlack();
  const bot = await startChatBot(slack({ ...server.config, ...config }), options);
  return { server, bot };
}

/** A bot that is not in the channel where it is used. */
async function outside(options = {}) {
  const { server, bot } = await connected(options);
  server.closed.add('C1');
  return { server, bot };
}

/** Shows a menu, and changes it by its name or by the press. */
const shop = (channelData = {}) => ({
  presses: 'turn',
  onMessage(message, turn) {
    if (message.kind !== 'press')
      return turn.reply({ markdown: '**Pick**', buttons, channelData }, { name: 'menu' });
    if (message.text === 'close') return turn.delete({ id: message.id });
    turn.edit('menu', { text: 'Ordered', buttons: [[{ label: 'Close', value: 'close' }]] });
  },
});

async function* pieces(between: Promise<unknown>) {
  yield 'Half';
  await between;
  yield ' and whole';
}

describe('a slash command', () => {
  it('is one message with a command, acknowledged behind a busy conversation', async () => {
    const busy = gate();
    const { server, bot } = await connected({
      async onMessage({ text }, turn) {
        await busy.opened;
        turn.reply(`re: ${text}`, { quote: text !== 'slow' });
      },
    });
    server.say('slow');
    server.command('/order tea &amp; <b>');
    server.deliver(...server.delivered.at(-1)!);
    server.command('/order');
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    busy.open();
    await expect
      .poll(() => server.posts().map(server.textOf))
      .toEqual(['re: slow', 're: /order tea & <b>', 're: /order']);
    expect(bot.heard[1]).toMatchObject({
      command: { name: 'order', args: 'tea & <b>' },
      author: { id: 'UADA', displayName: 'ada', isBot: false },
      mentionsMe: true,
    });
    expect(server.posts().map(({ thread_ts }) => thread_ts)).toEqual(Array(3).fill(undefined));
    expect([server.callsTo(RESPOND), SECRET.test(bot.output())]).toEqual([[], false]);
  });

  it("has a trigger that opens a modal through the application's own client", async () => {
    const { server, bot } = await connected({ onMessage() {} });
    server.command('/form');
    await expect.poll(() => bot.heard.filter(isSlack)).toHaveLength(1);
    const view = { type: 'modal' };
    const { trigger_id } = Object(bot.heard[0]!.raw);
    const web = new WebClient(server.config.token, { slackApiUrl: server.config.baseUrl });
    await web.views.open({ trigger_id, view } as never);
    expect([server.views, SECRET.test(bot.output())]).toEqual([[view], false]);
  });

  it('cannot be reacted to, which is reported', async () => {
    const { server, bot } = await connected({ onMessage: (_message, turn) => turn.react('👍') });
    server.command('/order');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining('leaves no message')]);
  });

  it('is named in a warning, as a manifest declares it, while the app has none', async () => {
    const commands = { start: 'Show the menu' };
    const { server, bot } = await connected({}, { commands });
    server.scopes.delete('commands');
    const lacking = await startChatBot(slack({ ...server.config, commands }));
    expect([bot.logged('slash_commands'), lacking.logged('slash_commands')]).toEqual([
      [],
      [expect.stringContaining('"command":"/start","description":"Show the menu"')],
    ]);
    expect(() => slack({ ...server.config, commands: { '/start': 'a' } })).toThrow('no slash');
  });
});

describe.each([
  ['that the bot is in', connected],
  ['that the bot is not in', outside],
])('the answer to a slash command in a channel %s', (_place, start) => {
  it('can be pressed, edited by its name and deleted', async () => {
    const { server, bot } = await start(shop());
    const shown = () => server.posts().map(server.textOf);
    server.command('/start');
    await expect.poll(shown).toEqual(['Pick']);
    server.press('Tea');
    await expect.poll(shown).toEqual(['Ordered']);
    server.press('Close');
    await expect.poll(shown).toEqual([]);
    expect(bot.output()).not.toMatch(SECRET);
  });

  it('can be for its user alone, and still be pressed and edited', async () => {
    const { server } = await start(shop({ ephemeral: true }));
    const shown = () => server.ephemerals.map((each) => [each.viewer, server.textOf(each)]);
    server.command('/start', { by: 'UBEN' });
    await expect.poll(shown).toEqual([['UBEN', 'Pick']]);
    server.press('Tea', 'C1', { shown: server.ephemerals[0], by: 'UBEN' });
    await expect.poll(shown).toEqual([['UBEN', 'Ordered']]);
    expect(server.posts()).toEqual([]);
  });

  it('can be a question', async () => {
    const { server } = await start({
      onMessage: (_message, turn) =>
        turn.ask('sure', 'Sure?', { choices: [{ label: 'Yes', value: 'yes' }] }),
      onEvent: (event, turn) => turn.reply(`got ${event.value}`),
    });
    const shown = () => server.posts().map((each) => [each.text, server.buttonsOf(each).length]);
    server.command('/ask');
    await expect.poll(shown).toEqual([['Sure?', 1]]);
    server.press('Yes');
    await expect.poll(shown).toEqual([
      ['Sure?', 0],
      ['got yes', 0],
    ]);
  });

  it('can be streamed, and leaves no draft behind', async () => {
    const rest = gate();
    const { server, bot } = await start({
      onMessage: (_message, turn) => turn.stream(pieces(rest.opened)),
    });
    server.command('/think');
    await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
    expect(server.texts()).toEqual(start === outside ? [] : ['Half']);
    rest.open();
    await expect.poll(server.texts).toEqual(['Half and whole']);
  });
});

describe('an ephemeral reply', () => {
  it('shows no part to anyone else, however it is split', async () => {
    const words = 'word '.repeat(1000);
    const channelData = { ephemeral: 'UBEN' };
    const files = Array.from({ length: 11 }, (_, n) => ({ url: `https://example.org/${n}.pdf` }));
    const { server, bot } = await connected({
      onMessage(_message, turn) {
        turn.reply({ text: words, channelData });
        turn.reply({ markdown: words, files, channelData });
        turn.reply({ text: 'Whose?', channelData: { ephemeral: true } });
        turn.reply({ files: [{ name: 'a.txt', bytes: Buffer.from('a') }], channelData });
      },
    });
    server.say('go');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining("Give the user's id"), expect.stringContaining('upload')]);
    expect([server.posts(), server.ephemerals.map(({ viewer }) => viewer)]).toEqual([
      [],
      Array(5).fill('UBEN'),
    ]);
  });

  it("never goes to another user's response_url", async () => {
    const { server, bot } = await outside({
      onMessage: (_message, turn) => turn.reply({ text: 'a', channelData: { ephemeral: 'UBEN' } }),
    });
    server.command('/tell');
    await expect.poll(() => bot.reported('sender.failed').length).toBe(1);
    expect(server.ephemerals).toEqual([]);
  });
});

describe('a response_url', () => {
  it('serves five times, and then the reply fails with the remedy', async () => {
    const { server, bot } = await outside({
      onMessage: (_message, turn) => [1, 2, 3, 4, 5, 6].forEach((n) => turn.reply(String(n))),
    });
    server.command('/count');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining('Invite the bot')]);
    expect([server.texts().join(''), server.callsTo(RESPOND).length]).toEqual(['12345', 5]);
  });

  it.each([
    ['has expired', { status: 404, body: 'expired_url' }, 'failed', 'Invite the bot', []],
    ['loses its answer', 'lose', 'parked', 'Look in the channel', ['re: /order']],
    [
      'is echoed by a proxy',
      { status: 502, body: 'POST /1-response-secret' },
      'parked',
      'Look',
      [],
    ],
  ] as const)('that %s is not called again', async (_what, fault, outcome, advice, texts) => {
    const { server, bot } = await outside();
    server.fail(RESPOND, fault);
    server.command('/order');
    await expect
      .poll(() => bot.reported(`sender.${outcome}`))
      .toEqual([expect.stringContaining(advice)]);
    expect([server.texts(), server.callsTo(RESPOND).length]).toEqual([texts, 1]);
    expect(bot.output()).not.toMatch(SECRET);
  });

  it("is not called unless it is Slack's", async () => {
    const { server, bot } = await outside();
    let strayRequests = 0;
    const elsewhere = await serve((_request, response) => response.end(`${++strayRequests}`));
    server.front.url = elsewhere.url;
    server.command('/order');
    await expect.poll(() => bot.reported('sender.failed').length).toBe(1);
    expect([strayRequests, bot.logged("not Slack's").length]).toEqual([0, 1]);
    expect(bot.output()).not.toMatch(SECRET);
  });
});

it('answers no slash command twice through a SIGKILL, and stores none of its credentials', async () => {
  const server = await startSlack();
  const config = { store: 'bot.db', handler: './bot.mjs', adapters: { slack: server.config } };
  const cwd = tempFolder({
    'bot.mjs': `export default ({ command }, turn) => {
      turn.reply(command.args + ' 1');
      turn.reply(command.args + ' 2');
    };`,
    'hawser.json': JSON.stringify(config),
  });
  const first = startHawser(['run', 'hawser.json'], { cwd });
  await first.printed('"Running');
  server.closed.add('C2');
  // Each first reply is posted, and the bot dies without hearing so.
  server.fail(POST, 'hang');
  server.command('/say in');
  await expect.poll(server.texts).toEqual(['in 1']);
  server.fail(RESPOND, 'hang');
  server.command('/say out', { channel: 'C2' });
  await expect.poll(() => server.texts('C2')).toEqual(['out 1']);
  const killed = await first.kill('SIGKILL');
  const stored = readdirSync(cwd)
    .filter((name) => name.startsWith('bot.db'))
    .map((name) => readFileSync(join(cwd, name), 'latin1'))
    .join();
  expect([stored.includes('/say out'), SECRET.test(stored)]).toEqual([true, false]);

  const second = startHawser(['run', 'hawser.json'], { cwd });
  await second.printed('Look in the channel');
  await second.printed('answered chat.postMessage with not_in_channel');
  await expect.poll(server.texts).toEqual(['in 1', 'in 2']);
  const stopped = await second.kill('SIGTERM');
  expect([server.texts('C2'), server.callsTo(RESPOND).length]).toEqual([['out 1'], 1]);
  expect(killed.all + stopped.all).not.toMatch(SECRET);
});

it('does not hear its own deletion of an answer that has no id', async () => {
  const events: unknown[] = [];
  const { server, bot } = await outside({
    presses: 'turn',
    onMessage: ({ kind }, turn) =>
      kind === 'press'
        ? turn.delete('menu')
        : turn.reply({ text: 'Pick', buttons }, { name: 'menu' }),
    onEvent: ({ target }) => void events.push(target.id),
  });
  server.command('/order');
  await expect.poll(() => bot.reported('sender.sent')).toHaveLength(1);
  const [previous_message] = server.posts();
  server.press('Tea');
  await expect.poll(server.posts).toEqual([]);
  const deletion = { type: 'message', subtype: 'message_deleted', channel: 'C1', ts: '9.9' };
  server.emit({ ...deletion, deleted_ts: previous_message!.ts, previous_message });
  server.emit({ ...deletion, deleted_ts: '1.1' });
  await expect.poll(() => events).toEqual(['1.1']);
});
