import { expect, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';

const conversation = { id: 'room' };
const REACTION = { kind: 'reaction', id: 'r1', conversation, emoji: '👍', added: true };
const photo = (media) => ({ segments: [{ type: 'image', data: { media } }] });

async function startListening(options = {}) {
  const heard = [];
  const hear = (given) => void heard.push(given);
  return { heard, bot: await startBot({ onMessage: hear, onEvent: hear, ...options }) };
}

test.each([
  ['/start', {}, { name: 'start', args: '' }],
  ['/order  two teas\nplease ', {}, { name: 'order', args: 'two teas\nplease' }],
  ['/start@otherbot', {}, undefined],
  ['/usr/bin is a folder', {}, undefined],
  ['say /start', {}, undefined],
  ['/start', { control: true }, undefined],
  ['/start', { command: null }, undefined],
  ['start', { command: { name: 'go', args: '' } }, { name: 'go', args: '' }],
])('%j with %j has the command %j', async (text, more, command) => {
  const { bot, heard } = await startListening();
  await bot.say(text, more);
  expect(heard.map((message) => message.command)).toEqual([command]);
});

test('a message has a kind, and says whether it is for the bot', async () => {
  const { bot, heard } = await startListening();
  const inPrivate = { conversation: { id: 'ann', kind: 'private' } };
  for (const more of [{}, { isEdit: true }, { control: true }, { mentionsMe: true }, inPrivate])
    await bot.say('a', more);
  expect(heard.map(({ kind, mentionsMe }) => `${kind} ${mentionsMe}`)).toEqual([
    'message false',
    'edit false',
    'press true',
    'message true',
    'message true',
  ]);
});

test('with presses as turns, a press or a command waits its turn and is never merged', async () => {
  const [texts, controls, busy] = [[], [], gate()];
  const bot = await startBot({
    presses: 'turn',
    merge: { windowMs: 0 },
    onMessage: ({ text }) => (texts.push(text), busy.opened),
    isControl: ({ text }) => text === 'stop',
    onControl: ({ text }) => void controls.push(text),
  });
  for (const text of ['first', 'a', 'b', '/go', 'c']) await bot.say(text);
  for (const text of ['tea', 'stop']) await bot.say(text, { control: true });
  await bot.say('d');
  expect([texts, controls]).toEqual([['first'], ['stop']]);
  busy.open();
  await bot.clock.advance(0);
  expect(texts).toEqual(['first', 'a\nb', '/go', 'c', 'tea', 'd']);
});

test('a chat event is a turn, once, and a reaction to our own message is no echo', async () => {
  const screen = createScreen();
  const events = [];
  const bot = await startBot({
    message: screen.message,
    onEvent: (event, turn) => (events.push(event), turn.react('🙏')),
  });
  await bot.say('hello');
  const reaction = { ...REACTION, id: 'p1', target: { id: 'p1' }, author: { id: 'ann' }, raw: [1] };
  for (const cursor of ['1', '2']) await bot.context.ingress.admitEvent(reaction, { cursor });
  await bot.clock.advance(0);
  const { id: _, ...details } = reaction;
  expect(events).toMatchObject([
    { ...details, key: expect.any(String), timestamp: bot.clock.now() },
  ]);
  expect(screen.calls).toEqual(['post hello', 'react p1 🙏']);
  expect(await bot.context.ingress.cursor()).toBe('2');
});

test('a chat event that keeps failing is named in a failure event', async () => {
  const failed = [];
  const bot = await startBot({
    retryPolicy: { maxAttempts: 1 },
    onEvent(event) {
      if (event.kind === 'join') throw new Error('Broken.');
      failed.push(event.failed);
    },
  });
  const join = { kind: 'join', member: { id: 'ann' }, isMe: false };
  await bot.context.ingress.admitEvent({ ...join, id: 'j', conversation });
  await bot.clock.advance(0);
  expect(failed).toMatchObject([join]);
});

test('without onEvent each is counted, its kind is named once, and its cursor moves', async () => {
  const { bot, heard } = await startListening({ onEvent: undefined });
  const reaction = { ...REACTION, target: { id: 'm' } };
  const payment = { kind: 'platform', id: 'p', conversation, name: 'payment' };
  for (const [n, event] of [reaction, payment, reaction].entries())
    await bot.context.ingress.admitEvent(event, { cursor: String(n) });
  expect(bot.logs.filter(({ level }) => level === 'warn').map(({ text }) => text)).toEqual([
    'Skipping reaction events, since there is no onEvent.',
    'Skipping "payment" events, since there is no onEvent.',
  ]);
  expect(bot.events.filter(({ type }) => type === 'ingress.skipped')).toHaveLength(3);
  expect([heard, await bot.context.ingress.cursor()]).toEqual([[], '2']);
  expect(await bot.inbox.count({})).toMatchObject({ backlog: 0, completed: 0 });
});

test('an invalid chat event is refused by name', async () => {
  const { bot } = await startListening();
  await expect(bot.context.ingress.admitEvent(REACTION)).rejects.toThrow(/admitEvent.*target/);
});

test('an attachment is listed and downloaded, and one that is gone is not retried', async () => {
  const got = [];
  const resolve = async (reference, { asBytes }) => {
    const { value } = reference.media;
    if (value === 'gone') return { status: 'not_found', code: 'file_not_found' };
    const media = asBytes && value === 'f1' ? { kind: 'base64', value: 'AP8=' } : reference.media;
    return { status: 'resolved', reference, value: media };
  };
  const bot = await startBot({
    endpoint: { content: { resolve } },
    onMessage: async ({ attachments: [file] }, turn) => got.push(file, await turn.download(file)),
  });
  const media = { kind: 'file', value: 'f1', file_name: 'a.png', mime_type: 'image/png', size: 2 };
  await bot.say('', photo(media));
  await bot.say('', photo({ kind: 'file', value: 'gone' }));
  await bot.say('', photo({ kind: 'url', value: 'https://example.com/a.png' }));
  expect(got).toMatchObject([
    { kind: 'image', name: 'a.png', type: 'image/png', size: 2 },
    Buffer.from([0, 255]),
  ]);
  expect(await bot.dead()).toMatchObject([
    { attempts: 1, lastError: expect.stringContaining('file_not_found') },
    { attempts: 1, lastError: expect.stringContaining('only its address') },
  ]);
});
