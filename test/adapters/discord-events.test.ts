import { discord, isDiscord } from 'hawser/adapters/discord';
import { describe, expect, it } from 'vitest';
import { Servers } from '../../src/adapters/discord/servers.ts';
import { startChatBot } from '../support/chat-bot.ts';
import type { Fields } from '../support/discord-interactions.ts';
import {
  BOT,
  CHANNEL,
  DIRECT_CHANNEL,
  DISCORD_TOKEN,
  GUILD,
  PERSON,
  startDiscord,
} from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';

const IDENTIFY = 2;
const OTHER_BOT = { id: '5', username: 'other', bot: true };
const WITH_MEMBERS = { intents: ['Guilds', 'GuildMessages', 'MessageContent', 'GuildMembers'] };

/** `start` starts a bot, on the same store if there is a `folder`, and `events` holds what any of them has heard. */
async function deploy(options: Parameters<typeof startChatBot>[1] = {}) {
  const server = await startDiscord();
  const events: Fields[] = [];
  const start = (config = {}) =>
    startChatBot(discord({ ...server.config, ...config }), {
      onMessage() {},
      ...options,
      onEvent(event, turn) {
        events.push(event);
        return options.onEvent?.(event, turn);
      },
    });
  /** Turns keep their order, so all before this message has been handled once it is heard. */
  async function settle(bot) {
    const { id } = server.say('settle');
    await expect.poll(() => bot.heard.at(-1)?.id).toBe(id);
  }
  return { server, events, start, settle };
}

describe('a message on Discord', () => {
  it('says whether it is a command, is for the bot, or is by a bot', async () => {
    const { server, start } = await deploy({ folder: tempFolder() });
    await (await start()).runtime.stop();
    const bot = await start({ hearBots: true });
    const texts = [
      '/start now',
      `<@${BOT.id}> /start now`,
      '<@5> /start',
      '/start@bot',
      '/start@other',
    ];
    for (const text of texts) server.say(text);
    server.say('quoting', { type: 19, referenced_message: { id: '1', author: BOT } });
    server.say('beep', { author: OTHER_BOT });
    await expect.poll(() => bot.heard.length).toBe(7);
    expect(
      bot.heard.map((each: Fields) => [each.command?.args, each.mentionsMe, each.author.isBot]),
    ).toEqual([
      ['now', false, false],
      ['now', true, false],
      [undefined, false, false],
      ['', false, false],
      [undefined, false, false],
      [undefined, true, false],
      [undefined, false, true],
    ]);
    const elsewhere = { endpoint: { id: 'slack~default', adapter: 'slack' } };
    expect([isDiscord(bot.heard[0]!), isDiscord(elsewhere)]).toEqual([true, false]);
  });

  it('has the text of its embeds and forwards, and files that download', async () => {
    const downloads: unknown[] = [];
    const { server, start } = await deploy({
      async onMessage({ attachments }, turn) {
        for (const file of attachments)
          downloads.push([file.kind, file.name, String(await turn.download(file))]);
      },
    });
    const bot = await start();
    const embeds = [
      { title: 'Build', description: 'Failed', fields: [{ name: 'Step', value: '3' }] },
    ];
    const attachments = [server.attach('log.txt', 'text/plain', Buffer.from('log'))];
    server.say('', { embeds });
    server.say('', { message_snapshots: [{ message: { content: 'See', embeds, attachments } }] });
    server.sendPhoto(Buffer.from('pixel'));
    await expect
      .poll(() => downloads)
      .toEqual([
        ['file', 'log.txt', 'log'],
        ['image', 'photo.png', 'pixel'],
      ]);
    expect(bot.heard.slice(0, 2)).toMatchObject([
      { text: '', segments: [{ type: 'embed', data: { text: 'Build\nFailed\nStep: 3' } }] },
      {
        text: '',
        segments: [
          { type: 'forward', data: { text: 'See\nBuild\nFailed\nStep: 3' } },
          { type: 'file' },
        ],
      },
    ]);
  });

  it("is a select menu's choice", async () => {
    const { server, start } = await deploy();
    const bot = await start();
    const message = { id: '1', channel_id: CHANNEL };
    for (const values of [['green'], ['green', 'black']])
      server.interact({ type: 3, message, data: { component_type: 3, custom_id: 'tea', values } });
    await expect.poll(() => [...server.acknowledged.values()]).toEqual([6, 6]);
    expect(bot.offered).toMatchObject([{ text: 'green', control: true }, { text: 'green\nblack' }]);
  });
});

describe('a reaction on Discord', () => {
  it("is an event each time, also on the bot's message, unless a bot made it", async () => {
    const { server, events, start, settle } = await deploy({
      onMessage({ text }, turn) {
        if (text === 'hi') turn.reply('hello');
      },
      onEvent(event, turn) {
        if (event.kind === 'reaction') turn.react(event.emoji, event.target);
      },
    });
    const bot = await start();
    server.say('hi');
    await expect.poll(server.texts).toEqual(['hello']);
    const { id } = server.posts()[0]!;
    for (const added of [true, false, true]) server.react(id, '👍', { added });
    server.react(id, '🤖', { by: OTHER_BOT });
    server.react(id, 'party:42');
    await expect.poll(() => server.reactions).toEqual([`${id} 👍`, `${id} party:42`]);
    await settle(bot);
    expect(events.map(({ emoji, added }) => [emoji, added])).toEqual([
      ['👍', true],
      ['👍', false],
      ['👍', true],
      ['party:42', true],
    ]);
    expect(events[1]).toMatchObject({ target: { id }, author: { id: PERSON.id } });

    server.react(server.say('psst', { channel_id: DIRECT_CHANNEL }).id, '👍');
    await expect.poll(() => events[4]?.conversation.kind).toBe('private');
  });

  it('waits for a new session rather than end one that has the earlier default intents', async () => {
    const { server, start } = await deploy({ folder: tempFolder() });
    const earlier = ['Guilds', 'GuildMessages', 'DirectMessages', 'MessageContent'];
    await (await start({ intents: earlier })).runtime.stop();
    server.say('during the upgrade');
    const bot = await start();
    await expect.poll(bot.texts).toEqual(['during the upgrade']);
    expect([server.sent(IDENTIFY).length, bot.logged('began without reactions').length]).toEqual([
      1, 1,
    ]);
    await bot.runtime.stop();
    await start({ intents: [...earlier, 'GuildMessageReactions', 'DirectMessageReactions'] });
    expect(server.sent(IDENTIFY)).toHaveLength(2);
  });
});

describe('coming and going on Discord', () => {
  const welcome = {
    onEvent(event, turn) {
      if (event.kind === 'join') turn.reply('Welcome');
    },
  };

  it.each([
    ['the default intents', {}, ['join']],
    ['GuildMembers', WITH_MEMBERS, ['join', 'leave']],
  ])(
    'is heard once with %s, where a reply can go, even after a restart',
    async (_intents, config, kinds) => {
      const { server, events, start, settle } = await deploy({ ...welcome, folder: tempFolder() });
      const first = await start(config);
      await settle(first);
      await first.runtime.stop();
      const bot = await start(config);
      server.join();
      server.leave();
      await settle(bot);
      await expect.poll(server.texts).toEqual(['Welcome']);
      const member = { id: PERSON.id, displayName: 'Ada' };
      expect(events).toMatchObject(kinds.map((kind) => ({ kind, member, isMe: false })));
    },
  );

  it('follows a change of the system channel, and names the remedy where there is none', async () => {
    const { server, events, start } = await deploy(welcome);
    const bot = await start(WITH_MEMBERS);
    for (const system_channel_id of ['600000000000000002', null]) {
      server.dispatch('GUILD_UPDATE', { id: GUILD, system_channel_id });
      server.join();
    }
    await expect.poll(() => server.texts('600000000000000002')).toEqual(['Welcome']);
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining('System Messages Channel')]);
    expect(events.map(({ conversation }) => conversation)).toContainEqual(
      expect.objectContaining({ kind: 'group', id: GUILD }),
    );
  });

  it.each(['began', 'resumed'])(
    "is the bot's own only when it is added or removed, in a session that it %s",
    async (how) => {
      const { server, events, start, settle } = await deploy({ folder: tempFolder() });
      if (how === 'resumed') await (await start()).runtime.stop();
      const bot = await start();
      const guild = { id: GUILD, system_channel_id: CHANNEL };
      server.dispatch('GUILD_DELETE', { id: GUILD, unavailable: true });
      server.dispatch('GUILD_CREATE', { ...guild, unavailable: false });
      server.dispatch('GUILD_DELETE', { id: GUILD });
      server.dispatch('GUILD_CREATE', guild);
      server.join(BOT);
      await settle(bot);
      expect(events).toMatchObject(
        ['leave', 'join'].map((kind) => ({ kind, isMe: true, member: { id: BOT.id } })),
      );
    },
  );
});

describe('the system channels of servers', () => {
  it('are stored at a cost that does not grow with their number, until the bot has left', async () => {
    const cursors = new Map<string, string>();
    let longest = 0;
    const ingress = {
      cursor: async (key: string) => cursors.get(key),
      async advance({ cursor, cursorKey }) {
        cursors.set(cursorKey, cursor);
        longest = Math.max(longest, cursor.length);
      },
    };
    const ids = Array.from({ length: 2500 }, (_, n) => String(10n ** 18n + BigInt(n)));
    const servers = new Servers(ingress);
    for (const id of ids)
      await servers.note({ t: 'GUILD_CREATE', d: { id, system_channel_id: `${id}0` } });
    expect(longest).toBeLessThan(1000);

    const resumed = new Servers(ingress);
    await resumed.load();
    expect(ids.map((id) => resumed.conversationOf(id).id)).toEqual(ids.map((id) => `${id}0`));
    const ready = { t: 'READY', d: { guilds: [{ id: ids[2000] }] } };
    await Promise.all([resumed.note(ready), resumed.forgetDeparted(ready)]);
    await servers.load();
    expect(ids.filter((id) => servers.conversationOf(id).kind === 'channel')).toEqual([ids[2000]]);
  });

  it("outlast an outage, and are forgotten after the bot's leaving is heard there", async () => {
    const { server, events, start, settle } = await deploy({ folder: tempFolder() });
    const first = await start();
    server.dispatch('GUILD_DELETE', { id: GUILD, unavailable: true });
    server.dispatch('GUILD_DELETE', { id: GUILD });
    await settle(first);
    await first.runtime.stop();
    await start({ events: ['GUILD_BAN_ADD'] });
    server.dispatch('GUILD_BAN_ADD', { guild_id: GUILD, user: PERSON });
    await expect
      .poll(() => events.map(({ conversation }) => conversation.id))
      .toEqual([CHANNEL, GUILD]);
  });
});

describe("Discord's other events", () => {
  it("include each deletion, except the bot's own", async () => {
    const { server, events, start, settle } = await deploy({
      onMessage({ id, text }, turn) {
        if (text === 'spam') turn.delete({ id });
      },
    });
    const bot = await start();
    server.say('spam');
    await expect.poll(() => bot.reported('sender.sent')).toHaveLength(1);
    const { id } = server.say('oops');
    server.remove(id);
    server.dispatch('MESSAGE_DELETE_BULK', {
      ids: ['1', '2'],
      channel_id: CHANNEL,
      guild_id: GUILD,
    });
    await settle(bot);
    expect(events).toMatchObject([id, '1', '2'].map((id) => ({ kind: 'delete', target: { id } })));
  });

  it('arrive by name if they are listed, acknowledged and with no token', async () => {
    const { server, events, start, settle } = await deploy();
    const listed = ['INTERACTION_CREATE', 'GUILD_BAN_ADD', 'MESSAGE_CREATE', 'ENTITLEMENT_CREATE'];
    const bot = await start({ events: listed });
    server.interact({ type: 5, data: { custom_id: 'form' } });
    server.interact({ type: 4, data: { name: 'search' } });
    server.dispatch('GUILD_BAN_ADD', { guild_id: GUILD, user: PERSON });
    server.say('', { type: 6 });
    server.dispatch('INVITE_CREATE', { guild_id: GUILD, channel_id: CHANNEL });
    await settle(bot);
    server.dispatch('ENTITLEMENT_CREATE', { user_id: PERSON.id });
    await expect
      .poll(() => events.map(({ name, conversation }) => [name, conversation.id]))
      .toEqual([
        ['INTERACTION_CREATE', CHANNEL],
        ['INTERACTION_CREATE', CHANNEL],
        ['GUILD_BAN_ADD', CHANNEL],
        ['MESSAGE_CREATE', CHANNEL],
        ['ENTITLEMENT_CREATE', 'application'],
      ]);
    await expect.poll(() => new Set(server.acknowledged.values())).toEqual(new Set([6, 8]));
    expect(events[0]).toMatchObject({ kind: 'platform', raw: { data: { custom_id: 'form' } } });
    expect(JSON.stringify(events)).not.toContain('-secret-');
    expect(bot.logged('"INVITE_CREATE". To hear them')).toHaveLength(1);
    expect(bot.logged('will not send')).toEqual([
      expect.stringContaining('GUILD_BAN_ADD until GuildModeration'),
    ]);
    expect(() => discord({ token: DISCORD_TOKEN, events: ['GUILD_BAN_AD'] })).toThrow(
      'Did you mean "GUILD_BAN_ADD"?',
    );
  });

  it('start one turn each, though a resume brings them again', async () => {
    const { server, events, start, settle } = await deploy();
    const bot = await start({ events: ['CHANNEL_PINS_UPDATE'] });
    const { id } = server.say('first');
    server.react(id, '👍');
    server.join();
    server.dispatch('CHANNEL_PINS_UPDATE', { channel_id: CHANNEL, guild_id: GUILD });
    server.remove(id);
    const command = server.command('start');
    await expect.poll(() => server.acknowledged.has(command.id)).toBe(true);
    await settle(bot);
    server.replaysAll = true;
    server.cut();
    await settle(bot);
    expect(events.map(({ kind }) => kind)).toEqual(['reaction', 'join', 'platform', 'delete']);
    expect(bot.texts()).toEqual(['first', '/start', 'settle', 'settle']);
    expect(bot.offered.filter(({ text }) => text === '/start')).toHaveLength(2);
    expect(server.callsTo(/callback$/)).toHaveLength(1);
  });
});
