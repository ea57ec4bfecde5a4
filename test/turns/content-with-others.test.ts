/** Markdown, files and buttons beside reruns, hooks, broadcasts and adapters that know none of them. */
import { local } from 'hawser/adapters/local';
import { createRuntime } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';

const YES = [[{ label: 'Yes', value: 'yes' }]];
const LINK = [[{ label: 'Help', url: 'https://example.com/' }]];
const file = (text: string) => [{ name: 'a.txt', bytes: Buffer.from(text) }];
const forwarding = {
  isControl: ({ text }) => text === 'yes',
  onControl: (_, control) => control.forward(),
  retryPolicy: { baseMs: 1 },
};

test.each([
  ['3 files', ['post Do?', 'post done']],
  ['9 files', ['post Do?', 'post Do?']],
])('a rerun whose file says "%s" asks again only if the bytes differ', async (second, calls) => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    ...forwarding,
    async onMessage(_, turn) {
      const files = file(turn.attempt === 1 ? '3 files' : second);
      await turn.send({ text: 'Do?', files, buttons: YES });
      await turn.nextControl();
      if (turn.attempt === 1) throw new Error('Again.');
      turn.reply('done');
    },
  });
  await bot.say('go');
  await bot.say('yes', { id: 'p1:1', control: true });
  await bot.clock.advance(1000);
  expect(screen.calls).toEqual(calls);
});

test.each([[LINK], [[]]])('the buttons %j, which give no press, outdate none', async (buttons) => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    ...forwarding,
    async onMessage(_, turn) {
      await turn.send({ text: 'Do?', buttons: YES });
      await turn.nextControl({ timeoutMs: 100 });
      await turn.send({ text: 'Still there?', buttons });
      turn.reply((await turn.nextControl()).text);
    },
  });
  await bot.say('go');
  await bot.clock.advance(200);
  await bot.say('yes', { id: 'p1:1', control: true });
  expect(screen.texts()).toEqual(['Do?', 'Still there?', 'yes']);
});

test('a hook that empties the text suppresses its buttons too, and hears of no reaction', async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    onMessage(_, turn) {
      turn.reply({ text: 'secret', buttons: YES });
      turn.reply('one', { name: 'one' });
      turn.edit('one', { markdown: 'secret', buttons: YES });
      turn.edit('one', { markdown: 'two secret' });
      turn.react('👍');
      turn.delete({ id: 'm' });
    },
  });
  const sent = [];
  bot.runtime.hooks.on('message_sending', ({ content }) => ({
    content: content.replace('secret', ''),
  }));
  bot.runtime.hooks.on('message_sent', ({ content }) => sent.push(content));
  await bot.say('go');
  expect([screen.texts(), sent]).toEqual([['two'], ['one', 'two']]);
});

test('a caller is given all that is posted in place of a change, and no bytes', async () => {
  const runtime = createRuntime({
    store: sqliteStore({ path: ':memory:' }),
    adapters: [local({})],
    onEvent(_, turn) {
      turn.reply({ markdown: '**a**', files: file('abc'), buttons: YES }, { name: 'a' });
      turn.edit('a', { text: 'b', buttons: LINK });
      turn.react('👍', 'a');
    },
  });
  onTestFinished(() => runtime.stop());
  await runtime.start();
  const address = { endpoint: 'local~default', id: 'a' };
  const { replies } = await runtime.dispatch(address, { name: 'go' }, { waitMs: 20_000 });
  expect(replies).toEqual([
    { markdown: '**a**', files: [{ name: 'a.txt', type: 'text/plain', size: 3 }], buttons: YES },
    { text: 'b', buttons: LINK },
    { text: '👍' },
  ]);
});

test('an adapter with only a send hook gets text and addresses', async () => {
  const payloads = [];
  const send = ({ payload }) => String(payloads.push(payload));
  const bot = await startBot({
    endpoint: { message: undefined, send },
    onMessage: (_, turn) => turn.reply({ markdown: '**a**', files: file('abc'), buttons: YES }),
  });
  await bot.say('go');
  expect(payloads).toEqual([
    { text: 'a\n\n• Yes: yes', mediaUrls: ['data:text/plain;name=a.txt;base64,YWJj'] },
  ]);
});

test.each([{ markdown: true }, { buttons: ['Yes'] }, { files: 'a.txt' }, { fields: [1] }])(
  "%j beside channelData is an older adapter's own",
  async (own) => {
    const payload = { text: 'a', channelData: { color: 'red' }, ...own };
    const onMessage = async (_, turn) => (await turn.send(payload), turn.reply(payload));
    const bot = await startBot({ ...forwarding, onMessage });
    await bot.say('go');
    expect(bot.posts).toMatchObject([{ payload }, { payload }]);
    const { message } = createScreen();
    const newer = await startBot({ message, onMessage, retryPolicy: { maxAttempts: 1 } });
    await newer.say('go');
    expect(await newer.dead()).toHaveLength(1);
  },
);

async function broadcast(count: number, formatting: object) {
  const render = vi.fn(() => ({ text: 'News', formatting }));
  const bot = await startBot({
    message: { markdown: { render } },
    retryPolicy: { maxAttempts: 1 },
    onMessage(_, turn) {
      for (let n = 0; n < count; n++)
        turn.sendTo({ endpoint: 'chat~default', id: `u${n}` }, { markdown: 'News' });
    },
  });
  await bot.say('go');
  return { bot, renders: render.mock.calls.length };
}

test('a broadcast is rendered as often as one message is', async () => {
  const [one, many] = [await broadcast(1, {}), await broadcast(20, {})];
  expect([many.bot.posts.length, many.renders]).toEqual([20, one.renders]);
});

test('Markdown counts towards the limit of a commit as it is rendered', async () => {
  const { bot } = await broadcast(65, { blocks: 'a'.repeat(2 ** 20) });
  expect(await bot.dead()).toMatchObject([{ lastError: expect.stringContaining('64 MiB') }]);
});

test('typing goes on through a stream that has no draft, and ends with its turn', async () => {
  const ending = gate();
  let shown = 0;
  async function* source() {
    yield '**a';
    await ending.opened;
  }
  const bot = await startBot({
    message: { actions: { typing: async () => shown++ } },
    onMessage: (_, turn) => (turn.typing(), turn.stream(source(), { format: 'markdown' })),
  });
  await bot.say('go');
  await bot.clock.advance(9000);
  ending.open();
  await bot.clock.advance(9000);
  expect([shown, bot.texts().length]).toEqual([3, 1]);
});

test("a press on a button that an edit put there does not answer another message's question", async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    ...forwarding,
    presses: 'turn',
    async onMessage({ text }, turn) {
      if (text === 'menu') {
        turn.reply('Menu', { name: 'menu' });
        return turn.edit('menu', { text: 'Menu', buttons: YES });
      }
      await turn.send({ text: 'Do?', buttons: YES });
      turn.reply((await turn.nextControl()).id);
    },
  });
  for (const text of ['menu', 'go']) await bot.say(text);
  await bot.say('yes', { id: 'p2:1', control: true });
  await bot.say('go');
  for (const id of ['p1:2', 'p4:3']) await bot.say('yes', { id, control: true });
  expect(screen.texts()).toEqual(['Menu', 'Do?', 'p2:1', 'Do?', 'p4:3']);
});
