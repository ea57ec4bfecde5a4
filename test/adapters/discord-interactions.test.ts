import { discord } from 'hawser/adapters/discord';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { EPHEMERAL, refusal, type Fields } from '../support/discord-interactions.ts';
import { CHANNEL, DISCORD_TOKEN, PERSON, startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';

const FOLLOW_UP = /^POST .*webhooks/;
const secret = (text: string, more = {}) => ({ text, channelData: { ephemeral: true }, ...more });
const whispers = { onMessage: (_message, turn) => turn.reply(secret('psst')) };

async function connected(options: Parameters<typeof startChatBot>[1], config = {}) {
  const server = await startDiscord();
  const start = () => startChatBot(discord({ ...server.config, ...config }), options);
  const seen = () =>
    server
      .posts()
      .map(({ flags, content }) => `${flags & EPHEMERAL ? 'one' : 'all'}: ${content.trim()}`);
  return { server, bot: await start(), start, seen };
}

async function expectReport(bot, type: string, words: string) {
  await expect.poll(() => bot.reported(type)).toEqual([expect.stringContaining(words)]);
}

describe('an ephemeral reply', () => {
  it('replaces "thinking" for one user, in every part, and leaves other replies public', async () => {
    const [a, b] = ['a'.repeat(1500), 'b'.repeat(1500)];
    const file = { name: 'key.txt', bytes: Buffer.from('key') };
    const events: unknown[] = [];
    const { server, bot, seen } = await connected({
      onMessage(_message, turn) {
        turn.reply(secret(`${a}\n\n${b}`));
        turn.reply('done');
        turn.reply(secret('key', { files: [file] }));
      },
      onEvent: (event) => void events.push(event.kind),
    });
    server.command('key');
    await expect.poll(seen).toEqual([`one: ${a}`, `one: ${b}`, 'all: done', 'one: key']);
    expect(server.shown(server.posts()[3]!).files).toMatchObject([file]);
    server.join();
    await expect.poll(() => events).toEqual(['join']);
    expect(bot.output()).not.toContain('-secret-');
  });

  it('leaves a public answer in place, and can be edited and deleted', async () => {
    const { server, seen } = await connected({
      onMessage({ text }, turn) {
        if (text === 'edit') return turn.edit('note', 'edited');
        if (text === 'delete') return turn.delete('note');
        turn.reply('answer');
        turn.reply(secret('note'), { name: 'note' });
      },
    });
    server.command('start');
    await expect.poll(seen).toEqual(['all: answer', 'one: note']);
    server.say('edit');
    await expect.poll(seen).toEqual(['all: answer', 'one: edited']);
    server.say('delete');
    await expect.poll(seen).toEqual(['all: answer']);
  });

  it.each(['before', 'after'])(
    'answers a press that it quotes, and is changed by a press %s its receipt, once its own token has expired',
    async (when) => {
      const buttons = (value: string) => [[{ label: value, value }]];
      const pressed = gate();
      async function slowFetch(url, init) {
        const response = await fetch(url, init);
        if (when === 'before' && FOLLOW_UP.test(`${init.method} ${url}`)) await pressed.opened;
        return response;
      }
      function onMessage({ id, text }, turn) {
        if (text === 'menu') turn.reply({ text, buttons: buttons('open') });
        else if (text === 'open')
          turn.reply(secret('page 1', { buttons: buttons('next') }), { quote: true });
        else {
          turn.edit({ id }, 'page 2');
          pressed.open();
        }
      }
      const { server, bot, seen } = await connected({ onMessage }, { fetch: slowFetch });
      server.say('menu');
      await expect.poll(seen).toEqual(['all: menu']);
      server.press('open');
      await expect.poll(seen).toEqual(['all: menu', 'one: page 1']);
      await expect.poll(() => bot.reported('sender.sent')).toHaveLength(when === 'after' ? 2 : 1);
      server.expireTokens();
      server.press('next');
      await expect.poll(seen).toEqual(['all: menu', 'one: page 2']);
    },
  );

  it.each([
    ['answers a message', true, 'only the reply to a slash command'],
    ['names a user', 'U1', 'can only be true'],
  ])('fails if it %s', async (_what, ephemeral, cause) => {
    const { server, bot, seen } = await connected({
      onMessage: (_message, turn) => turn.reply({ text: 'psst', channelData: { ephemeral } }),
    });
    server.say('hello');
    await expectReport(bot, 'sender.failed', cause);
    expect(seen()).toEqual([]);
  });

  it.each(['has expired', 'was lost in a restart'])('fails if its token %s', async (how) => {
    const slow = gate();
    const { server, bot, start, seen } = await connected({
      folder: tempFolder(),
      stopTimeoutMs: 1,
      onMessage: (_message, turn) => slow.opened.then(() => turn.reply(secret('psst'))),
    });
    server.command('slow');
    await expect.poll(seen).toHaveLength(1);
    if (how === 'has expired') server.expireTokens();
    else await bot.runtime.stop();
    const sender = how === 'has expired' ? bot : await start();
    slow.open();
    await expectReport(sender, 'sender.failed', 'needs the token');
    expect(seen()).toEqual([]);
  });

  it.each([
    ['lose', ['one: psst']],
    ['swallow', []],
  ] as const)('is parked, not repeated, after the fault "%s"', async (fault, left) => {
    const { server, bot, seen } = await connected(whispers);
    server.fail(FOLLOW_UP, fault);
    server.command('start');
    await expectReport(bot, 'sender.parked', 'may have arrived');
    expect(seen()).toEqual(left);
  });

  it.each(['lose', 'swallow'] as const)(
    'is sent once after the fault "%s" in deleting "thinking"',
    async (fault) => {
      const { server, seen } = await connected(whispers);
      server.fail(/^DELETE/, fault);
      server.command('start');
      await expect.poll(seen).toEqual(['one: psst']);
    },
  );

  it('is deleted and fails if Discord makes it public all the same', async () => {
    const { server, bot, seen } = await connected(whispers);
    server.fail(/^GET .*@original$/, refusal(404, 10008, 'Unknown Message'));
    server.command('start');
    await expectReport(bot, 'sender.failed', 'to everyone');
    expect(seen()).toEqual([]);
  });
});

describe('a command whose reply fails for good', () => {
  const tooLong = {
    text: 'x',
    channelData: { buttons: [[{ label: 'a', value: 'v'.repeat(200) }]] },
  };

  it.each([
    ['stops thinking', [tooLong], []],
    ['keeps an earlier answer', ['answer', tooLong], ['all: answer']],
    ['still gets a later reply', [tooLong, 'later'], ['all: later']],
  ])('%s', async (_what, replies, left) => {
    const { server, bot, seen } = await connected({
      onMessage: (_message, turn) => replies.forEach((reply) => turn.reply(reply)),
    });
    server.command('start');
    await expectReport(bot, 'sender.failed', 'over 100 characters');
    expect(server.acknowledged.size).toBe(1);
    await expect.poll(seen).toEqual(left);
  });
});

describe('a modal', () => {
  const input = { type: 4, custom_id: 'comment', style: 2 };
  const form = {
    title: 'Feedback',
    components: [{ type: 18, label: 'Comment', component: input }],
  };
  const modals = { '/feedback': form, rate: form };

  it('opens behind a busy turn, for a command or a button, and its submit can be answered', async () => {
    const busy = gate();
    const events: Fields[] = [];
    const buttons = [['rate', 'constructor'].map((value) => ({ label: value, value }))];
    const { server, bot, seen } = await connected(
      {
        async onMessage({ text }, turn) {
          if (text === 'menu') turn.reply({ text, buttons });
          else await busy.opened;
        },
        onEvent(event, turn) {
          events.push(event);
          turn.reply('thanks');
        },
      },
      { modals },
    );
    server.say('menu');
    await expect.poll(seen).toEqual(['all: menu']);
    server.press('constructor');
    server.command('feedback');
    await expect.poll(() => server.modals).toEqual([{ ...form, custom_id: '/feedback' }]);
    server.press('rate');
    await expect.poll(() => server.modals[1]).toEqual({ ...form, custom_id: 'rate' });

    const components = [{ type: 18, component: { type: 4, custom_id: 'comment', value: 'Good' } }];
    const data = { custom_id: '/feedback', components };
    const { id } = server.interact({ type: 5, data });
    await expect.poll(() => server.acknowledged.get(id)).toBe(6);
    busy.open();
    await expect.poll(seen).toEqual(['all: menu', 'all: thanks']);
    expect(bot.texts()).toEqual(['menu', 'constructor']);
    expect(events).toMatchObject([
      {
        kind: 'platform',
        name: 'INTERACTION_CREATE',
        conversation: { id: CHANNEL },
        author: { id: PERSON.id },
        raw: { data },
      },
    ]);
    expect(JSON.stringify(events) + bot.output()).not.toContain('-secret-');
  });

  it('is named in a warning if Discord refuses it', async () => {
    const { server, bot } = await connected({}, { modals });
    server.fail(/callback$/, refusal(400, 50035, 'Invalid Form Body'));
    server.command('feedback');
    await expect
      .poll(() => bot.logged('"/feedback" may not have opened'))
      .toEqual([expect.stringContaining('Invalid Form Body')]);
  });

  it.each([
    [{ rate: { ...form, title: 't'.repeat(46) } }, '1 to 45 characters'],
    [{ rate: { ...form, components: [] } }, '1 to 5'],
    [{ rate: { ...form, components: [{ label: 'Comment' }] } }, 'numeric type'],
    [{ rate: { ...form, custom_id: 'other' } }, 'custom_id'],
    [{ ['v'.repeat(101)]: form }, 'up to 100 characters'],
    [[form], 'with their modals'],
  ])('is refused in the config for mistake %#', (given, remedy) => {
    expect(() => discord({ token: DISCORD_TOKEN, modals: given })).toThrow(remedy);
  });
});
