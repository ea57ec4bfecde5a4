/** A question with real buttons, asked by one process and answered to the next. */
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it, onTestFinished } from 'vitest';
import { startHawser } from '../support/child.ts';
import { CHANNEL, startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';
import { startSlack } from '../support/slack-server.ts';
import { GROUP, PERSON, startTelegram } from '../support/telegram-server.ts';

/** Every turn of any kind leaves a text. */
const HANDLER = `
  export default function ({ text, author }, turn) {
    if (!text.startsWith('buy ')) return turn.reply('heard ' + text);
    turn.ask('approve', text + '?', {
      choices: [{ label: 'Yes', value: 'yes' }, { label: 'No', value: 'no' }],
      from: author.id,
      data: text,
    });
  }
  export function onEvent({ kind, name, data, value, author }, turn) {
    turn.reply([kind, name, data, value, author?.id].join(', '));
  }
  export const onControl = (_, control) => control.reply('control');`;

/** `press` takes a post as somebody's screen shows it, which may be out of date. */
const platforms = {
  async telegram() {
    const server = await startTelegram();
    const buttonsOf = (post) => post.reply_markup?.inline_keyboard.flat() ?? [];
    return {
      server,
      asker: String(PERSON.id),
      stranger: '8',
      say: (text: string) => server.post(text, { chat: GROUP }),
      isListening: server.isHoldingPoll,
      posts: () => server.sent,
      labels: (post) => buttonsOf(post).map(({ text }) => text),
      press(post, label: string, by: string) {
        const { callback_data } = buttonsOf(post).find(({ text }) => text === label);
        server.press(post, callback_data, { ...PERSON, id: Number(by) });
      },
    };
  },
  async discord() {
    const server = await startDiscord();
    return {
      server,
      asker: '800000000000000001',
      stranger: '800000000000000002',
      say: server.say,
      isListening: () => server.sent(2).length > 0,
      posts: server.posts,
      labels: (post) =>
        (post.components ?? []).flatMap((row) => row.components.map(({ label }) => label)),
      press: (post, label: string, by: string) => server.press(label, CHANNEL, { shown: post, by }),
    };
  },
  async slack() {
    const server = await startSlack();
    return {
      server,
      asker: 'UADA',
      stranger: 'UBOB',
      say: server.say,
      isListening: () => server.openLinks().length > 0,
      posts: server.posts,
      labels: (post) =>
        (post.blocks ?? []).flatMap(({ elements = [] }) => elements.map(({ text }) => text.text)),
      press: (post, label: string, by: string) => server.press(label, 'C1', { shown: post, by }),
    };
  },
};

it.each(Object.keys(platforms))(
  "a question on %s outlives a SIGKILL, takes only its asker's first press, and loses its buttons",
  async (name) => {
    const { server, asker, stranger, say, isListening, posts, labels, press } =
      await platforms[name]();
    const config = { store: 'bot.db', handler: './bot.mjs', adapters: { [name]: server.config } };
    const cwd = tempFolder({ 'bot.mjs': HANDLER, 'hawser.json': JSON.stringify(config) });
    const store = sqliteStore({ path: join(cwd, 'bot.db') });
    onTestFinished(() => store.close());
    const expected: string[] = [];

    async function start() {
      const bot = startHawser(['run', 'hawser.json'], { cwd });
      await bot.printed('"Running');
      await expect.poll(isListening).toBe(true);
      return bot;
    }
    /** Waits until the chat shows one more text and nothing else, and the bot has nothing left to do. */
    async function shows(text: string) {
      expected.push(text);
      await expect.poll(() => posts().map((post) => post.text ?? post.content)).toEqual(expected);
      const idle = [{ inbox: { backlog: 0, failed: 0 }, outbox: { backlog: 0, failed: 0 } }];
      await expect.poll(() => store.accounts()).toMatchObject(idle);
    }

    const first = await start();
    say('buy tea');
    await shows('buy tea?');
    const tea = structuredClone(posts()[0]);
    expect(labels(tea)).toEqual(['Yes', 'No']);
    await first.kill('SIGKILL');
    const second = await start();

    press(tea, 'No', stranger);
    say('No');
    await shows('heard No');
    expect(labels(posts()[0])).toEqual(['Yes', 'No']);

    press(tea, 'Yes', asker);
    press(tea, 'No', asker);
    await shows(`answer, approve, buy tea, yes, ${asker}`);
    expect(labels(posts()[0])).toEqual([]);

    say('buy cake');
    await shows('buy cake?');
    const cake = structuredClone(posts().at(-1));
    press(tea, 'Yes', asker);
    press(cake, 'No', asker);
    await shows(`answer, approve, buy cake, no, ${asker}`);

    say('bye');
    await shows('heard bye');
    expect(posts().flatMap(labels)).toEqual([]);
    const { code, all } = await second.kill('SIGTERM');
    expect([code, all.match(/A press was ignored/g)?.length]).toEqual([0, 3]);
  },
);
