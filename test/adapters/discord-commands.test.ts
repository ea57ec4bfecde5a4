import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { discord } from 'hawser/adapters/discord';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { startHawser } from '../support/child.ts';
import { CHANNEL, DISCORD_TOKEN, PERSON, startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';

const CALLBACK = /callback$/;
const ANSWER = /^PATCH .*@original$/;
const POST = /^POST .*\/messages$/;
const PUT = /^PUT .*commands$/;
const [RESPONSE, ORDINARY] = [20, 0];
const receipt = { name: 'receipt.txt', bytes: Buffer.from('paid') };

/** All that the store in this folder has written, with its log. */
const storedText = (folder: string) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((file) => file.isFile() && file.name.startsWith('bot.db'))
    .map(({ name }) => readFileSync(join(folder, name), 'latin1'))
    .join();

async function connected(options: Parameters<typeof startChatBot>[1] = {}, config = {}) {
  const server = await startDiscord();
  const bot = await startChatBot(discord({ ...server.config, ...config }), options);
  const posted = () => server.posts().map(({ type, content }) => [type, content]);
  const hasSent = (count: number) =>
    expect.poll(() => bot.reported('sender.sent')).toHaveLength(count);
  return { server, bot, posted, hasSent };
}

describe('the commands option', () => {
  it.each([
    [{ '/start': 'Menu' }, 'with no slash'],
    [{ Start: 'Menu' }, 'lower-case'],
    [{ start: ' ' }, '1 to 100 characters'],
    [['start'], 'names with their descriptions'],
    [Object.fromEntries(Array.from({ length: 101 }, (_, n) => [`c${n}`, 'A'])), 'at most 100'],
  ])('is refused for mistake %#', (commands, remedy) => {
    expect(() => discord({ token: DISCORD_TOKEN, commands })).toThrow(remedy);
  });

  it('adds, changes and removes its own commands, and leaves the others as they are', async () => {
    const server = await startDiscord();
    const foreign = {
      type: 1,
      name: 'ban',
      description: 'Ban',
      name_localizations: { de: 'bann' },
    };
    server.commands.push(foreign);
    const folder = tempFolder();
    const start = (commands) => startChatBot(discord({ ...server.config, commands }), { folder });
    const listed = () => server.commands.map(({ name, description }) => `${name}: ${description}`);

    const first = await start({ start: 'Menu', old: 'Old', ban: 'Ours' });
    await expect.poll(listed).toEqual(['ban: Ban', 'start: Menu', 'old: Old']);
    expect(server.commands[1]!.options).toEqual([
      expect.objectContaining({ type: 3, name: 'text' }),
    ]);
    expect(first.logged('/ban was registered elsewhere')).toHaveLength(1);
    await first.runtime.stop();

    // The warning is logged in the tick in which the lists are compared.
    const same = await start({ old: 'Old', start: 'Menu', ban: 'Ours' });
    await expect.poll(() => same.logged('/ban')).toHaveLength(1);
    server.say('sync');
    await expect.poll(server.texts).toEqual(['re: sync']);
    await same.runtime.stop();
    expect(server.callsTo(PUT)).toHaveLength(1);

    await start({ start: 'Show the menu' });
    await expect.poll(listed).toEqual(['ban: Ban', 'start: Show the menu']);
    expect(server.commands[0]).toMatchObject(foreign);
  });

  it('is reported if it fails, stops nothing, and is tried again by the next connection', async () => {
    const server = await startDiscord();
    server.fail(PUT, { status: 400, body: { code: 30034, message: 'Daily limit reached' } });
    const bot = await startChatBot(discord({ ...server.config, commands: { start: 'Menu' } }));
    await expect
      .poll(() => bot.logged('could not be registered'))
      .toEqual([expect.stringContaining('Daily limit')]);
    server.say('hello');
    await expect.poll(server.texts).toEqual(['re: hello']);
    server.cut();
    await expect.poll(() => server.commands.length).toBe(1);
  });
});

describe('a slash command', () => {
  it('is acknowledged behind a busy turn, and answered by its first send alone', async () => {
    const busy = gate();
    const buttons = [
      [
        { label: 'Tea', value: 'tea' },
        { label: 'Site', url: 'https://example.org/' },
      ],
    ];
    const { server, bot, posted, hasSent } = await connected({
      async onMessage({ command }, turn) {
        if (!command) return await busy.opened;
        turn.reply({ markdown: '__Hi__ @everyone', buttons, files: [receipt] });
        turn.reply('second');
      },
    });
    server.say('slow');
    const { id } = server.command('start', 'green tea');
    await expect.poll(() => server.acknowledged.get(id)).toBe(5);
    expect(server.shown(server.posts()[0]!).isThinking).toBe(true);
    busy.open();
    await hasSent(2);

    expect(bot.heard[1]).toMatchObject({
      text: '/start green tea',
      command: { name: 'start', args: 'green tea' },
      mentionsMe: true,
      author: { id: PERSON.id, isBot: false },
      conversation: { kind: 'channel', id: CHANNEL },
    });
    expect(posted()).toEqual([
      [RESPONSE, expect.stringMatching(/^\*\*Hi\*\* .*everyone$/)],
      [ORDINARY, 'second'],
    ]);
    expect(server.shown(server.posts()[0]!)).toMatchObject({
      buttons,
      files: [receipt],
      isThinking: false,
    });
    expect(server.pings).toEqual([]);
  });

  it('that was registered elsewhere has its subcommands and options as args, and its files', async () => {
    const downloads: string[] = [];
    const { server, bot } = await connected({
      async onMessage({ attachments }, turn) {
        for (const file of attachments) downloads.push(String(await turn.download(file)));
      },
    });
    const values = [
      { type: 4, name: 'count', value: 2 },
      { type: 5, name: 'gift', value: false },
    ];
    const options = [
      { type: 2, name: 'order', options: [{ type: 1, name: 'add', options: values }] },
    ];
    server.command('shop', options);
    server.interact({ type: 2, data: { type: 2, name: 'High Five', target_id: '42' } });
    const file = server.attach('a.txt', 'text/plain', Buffer.from('bytes'));
    const resolved = { attachments: { [file.id]: file } };
    server.interact({ type: 2, data: { type: 1, name: 'scan', resolved } });
    await expect.poll(() => downloads).toEqual(['bytes']);
    expect(bot.heard).toMatchObject([
      { command: { name: 'shop', args: 'order add 2 false' }, raw: { data: { options } } },
      { command: { name: 'High Five', args: '42' } },
      { command: { name: 'scan', args: '' } },
    ]);
  });

  it('streams into its response, even in a channel that the bot may not view', async () => {
    const { server, posted } = await connected({
      async onMessage(_message, turn) {
        async function* words() {
          yield 'draft';
          await expect.poll(server.texts).toEqual(['draft']);
          yield ' grown';
        }
        await turn.stream(words());
      },
    });
    server.hiddenChannels.add(CHANNEL);
    server.command('ask');
    await expect.poll(posted).toEqual([[RESPONSE, 'draft grown']]);
  });

  it.each(['lasts', 'has expired'])(
    'has an answer that can be changed when its token %s',
    async (state) => {
      const { server, posted } = await connected({
        onMessage({ text }, turn) {
          if (text === '/menu') turn.reply('menu', { name: 'menu' });
          else if (text === 'delete') turn.delete('menu');
          else {
            turn.react('👍', 'menu');
            turn.edit('menu', 'edited');
          }
        },
      });
      server.command('menu');
      await expect.poll(server.texts).toEqual(['menu']);
      if (state !== 'lasts') server.expireTokens();
      server.say('edit');
      await expect.poll(posted).toEqual([[RESPONSE, 'edited']]);
      expect(server.reactions).toEqual([`${server.posts()[0]!.id} 👍`]);
      server.say('delete');
      await expect.poll(posted).toEqual([]);
    },
  );

  it('stops thinking if its turn says nothing, and shows a reaction that is all it says', async () => {
    const events: unknown[] = [];
    const { server, posted } = await connected({
      onMessage({ text }, turn) {
        if (text === '/like') turn.react('👍');
      },
      onEvent: (event) => void events.push(event.kind),
    });
    server.command('quiet');
    server.command('like');
    await expect.poll(posted).toEqual([[RESPONSE, '👍']]);
    server.join();
    await expect.poll(() => events).toEqual(['join']);
  });

  it('keeps its text when its file is refused', async () => {
    const { server, posted } = await connected({
      onMessage: (_message, turn) => turn.reply({ text: 'here', files: [receipt] }),
    });
    server.maxFileBytes = 1;
    server.command('receipt');
    await expect.poll(posted).toEqual([[RESPONSE, 'here']]);
  });

  it('is answered by an ordinary post once Discord refuses its token', async () => {
    const slow = gate();
    const { server, posted } = await connected({
      onMessage: (_message, turn) => slow.opened.then(() => turn.reply('late')),
    });
    server.command('slow');
    await expect.poll(() => server.posts().length).toBe(1);
    server.expireTokens();
    slow.open();
    await expect.poll(posted).toEqual([[ORDINARY, 'late']]);
  });

  it('has its token forgotten after 15 minutes', async () => {
    const clock = createSteppingClock();
    let skippedMs = 0;
    const slow = gate();
    const { server, posted } = await connected({
      clock: { ...clock, monotonic: () => clock.monotonic() + skippedMs },
      onMessage: (_message, turn) => slow.opened.then(() => turn.reply('late')),
    });
    server.command('slow');
    await expect.poll(() => server.posts().length).toBe(1);
    skippedMs = 15 * 60_000;
    slow.open();
    await expect.poll(posted).toEqual([[ORDINARY, 'late']]);
    expect(server.callsTo(/webhooks/)).toEqual([]);
  });

  it('waits for an acknowledgement that is still on its way', async () => {
    const slow = gate();
    const { server, bot, posted } = await connected(
      {},
      {
        async fetch(url, init) {
          if (CALLBACK.test(String(url))) await slow.opened;
          return fetch(url, init);
        },
      },
    );
    server.command('start');
    server.say('elsewhere', { channel_id: '600000000000000002' });
    await expect.poll(() => bot.reported('sender.sent')).toHaveLength(1);
    slow.open();
    await expect.poll(posted).toEqual([[RESPONSE, 're: /start']]);
  });
});

describe('a lost call about a slash command', () => {
  const refused = { status: 404, body: { code: 10062, message: 'Unknown interaction' } };

  it.each([
    ['the answer to the acknowledgement', CALLBACK, 'lose', RESPONSE],
    ['the acknowledgement', CALLBACK, 'swallow', ORDINARY],
    ['the 3 s for the acknowledgement', CALLBACK, refused, ORDINARY],
    ['the answer to the reply', ANSWER, 'lose', RESPONSE],
    ['the reply', ANSWER, 'swallow', RESPONSE],
  ] as const)('gives one reply with one file, if it is %s', async (_what, line, fault, type) => {
    const { server, posted, hasSent } = await connected({
      onMessage: (_message, turn) => turn.reply({ text: 'here', files: [receipt] }),
    });
    server.fail(line, fault);
    server.command('receipt');
    await hasSent(1);
    expect(posted()).toEqual([[type, 'here']]);
    expect(server.shown(server.posts()[0]!).files).toMatchObject([receipt]);
  });

  it('leaves the token in no row, log or report, though the errors name their addresses', async () => {
    const server = await startDiscord();
    const folder = tempFolder();
    const failed = new Set<string>();
    const failOnce: typeof fetch = async (url, init) => {
      const response = await fetch(url, init);
      const address = url as string;
      if (!address.includes('-secret-') || failed.has(address)) return response;
      failed.add(address);
      throw new Error(`No route to ${address}`);
    };
    const bot = await startChatBot(discord({ ...server.config, fetch: failOnce }), { folder });
    server.command('start');
    await expect.poll(() => bot.reported('sender.sent')).toHaveLength(1);
    await bot.runtime.stop();
    expect(bot.output()).toMatch(/\*\*\*\/callback.*\*\*\*\/messages/);
    expect(bot.output() + storedText(folder)).not.toContain('-secret-');
  });

  /** A bot that stops while `line` has `fault`, and its successor, which has no token. */
  async function restarted(line: RegExp, fault: 'hang' | 'stall', replies: string[], state = {}) {
    const server = Object.assign(await startDiscord(), state);
    const options = {
      folder: tempFolder(),
      stopTimeoutMs: 1,
      onMessage: (_message, turn) => replies.forEach((text) => turn.reply(text)),
    };
    const first = await startChatBot(discord(server.config), options);
    server.fail(line, fault);
    server.command('start');
    await expect.poll(() => server.callsTo(line)).toHaveLength(1);
    await first.runtime.stop();
    return { server, bot: await startChatBot(discord(server.config), options) };
  }

  it('does not mistake a later send for the answer after a restart', async () => {
    const { server } = await restarted(POST, 'stall', ['one', 'two']);
    await expect.poll(server.texts).toEqual(['one', 'two']);
  });

  it('parks the reply after a restart if the history is hidden', async () => {
    const { server, bot } = await restarted(ANSWER, 'hang', ['one'], { mayReadHistory: false });
    await expect
      .poll(() => bot.reported('sender.parked'))
      .toEqual([expect.stringContaining('Look in the channel')]);
    expect(server.texts()).toEqual(['one']);
  });

  it('gives one reply and no stale "thinking" through SIGKILLs', async () => {
    const server = await startDiscord();
    const config = { store: 'bot.db', handler: './bot.mjs', adapters: { discord: server.config } };
    const cwd = tempFolder({ 'bot.mjs': COUNTING_HANDLER, 'hawser.json': JSON.stringify(config) });
    const start = () => startHawser(['run', 'hawser.json'], { cwd });
    let bot = start();
    let output = '';
    await bot.printed('"Running');

    // The first answer arrives and the second does not. The bot hears of neither.
    for (const [round, fault] of (['hang', 'stall'] as const).entries()) {
      server.fail(ANSWER, fault);
      server.command(fault);
      await expect.poll(() => server.callsTo(ANSWER)).toHaveLength(round + 1);
      output += (await bot.kill('SIGKILL')).all;
      bot = start();
      server.say('after');
      await expect.poll(() => server.texts().at(-1)).toBe(`#${2 * round + 2}: after`);
    }
    expect(server.posts().map(({ type, content }) => [type, content])).toEqual([
      [RESPONSE, '#1: /hang'],
      [ORDINARY, '#2: after'],
      [ORDINARY, '#3: /stall'],
      [ORDINARY, '#4: after'],
    ]);
    output += (await bot.kill('SIGKILL')).all;
    expect(output + storedText(cwd)).not.toContain('-secret-');
  });
});
