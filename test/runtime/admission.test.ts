import { expect, test } from 'vitest';
import { createEchoTable } from '../../src/messages/echo.ts';
import { gate, receipt, startBot } from '../support/chat-platform.ts';

const message = (id, to = 'room') => ({ id, conversation: { id: to }, text: id });

test('admission resolves at the commit, without waiting for the handler', async () => {
  const bot = await startBot({ stopTimeoutMs: 0, onMessage: () => gate().opened });
  await bot.context.ingress.admit(message('1'), { cursor: 'c1' });
  expect([(await bot.inbox.count({})).backlog, await bot.context.ingress.cursor()]).toEqual([
    1,
    'c1',
  ]);
});

test('every copy of a message is acknowledged and one is handled, across a restart; an edit is new', async () => {
  const first = await startBot();
  await Promise.all([first.say('once', { id: '9' }), first.say('again', { id: '9' })]);
  await first.stop();
  const second = await startBot({ store: first.store });
  await second.say('and again', { id: '9' });
  await second.say('edited', { id: '9', eventId: '9@2' });
  await second.say('a lower id', { id: '1' });
  await second.say('same id elsewhere', { id: '9', to: 'other' });
  expect([...first.texts(), ...second.texts()]).toEqual([
    'once',
    'edited',
    'a lower id',
    'same id elsewhere',
  ]);
});

test.each([
  [{ eventID: '9@2' }, 'ingress.admit: unknown key "eventID". Did you mean "eventId"?'],
  [{ conversation: { id: 'room', threadID: '7' } }, 'Did you mean "threadId"?'],
])('a message with %j is refused, since it would be taken for another', async (slip, advice) => {
  const bot = await startBot();
  await expect(bot.context.ingress.admit({ ...message('9'), ...slip })).rejects.toThrow(advice);
});

test("a message is admitted with keys of the adapter's own", async () => {
  const bot = await startBot();
  await bot.say('hi', { event: {}, event_id: 'E1', source: 'web', authorId: 'ann' });
  expect(bot.texts()).toEqual(['hi']);
});

test('identities and cursors belong to the platform account', async () => {
  const bot = await startBot();
  const { ingress } = bot.context;
  ingress.scopeTo('old');
  await bot.say('old', { id: '1' }, { cursor: '50' });
  ingress.scopeTo('new');
  expect(await ingress.cursor()).toBeUndefined();
  await bot.say('new', { id: '1' });
  expect(bot.texts()).toEqual(['old', 'new']);
});

test('10,000 calls at once are all stored, and handled in order', async () => {
  const seen = [];
  const bot = await startBot({ onMessage: ({ id }) => void seen.push(Number(id)) });
  const ids = Array.from({ length: 10_000 }, (_, n) => n);
  await Promise.all(ids.map((n) => bot.context.ingress.admit(message(String(n), `room${n % 50}`))));
  await bot.clock.advance(0);
  expect(seen.toSorted((a, b) => (a % 50) - (b % 50))).toEqual(
    ids.toSorted((a, b) => (a % 50) - (b % 50)),
  );
});

test('an append is tried after 0, 100 and 300 ms, and later calls keep their place behind it', async () => {
  const bot = await startBot();
  bot.store.failing.add('append');
  const first = bot.context.ingress.admit(message('1'));
  await bot.clock.advance(399);
  const second = bot.context.ingress.admit(message('2'));
  expect(bot.store.calls.filter((name) => name === 'append')).toHaveLength(2);
  bot.store.failing.clear();
  await bot.clock.advance(1);
  await Promise.all([first, second]);
  expect(bot.texts()).toEqual(['1', '2']);
});

test('what cannot be stored is refused, counted and logged, and no cursor passes it', async () => {
  const bot = await startBot();
  const { ingress } = bot.context;
  await ingress.admit(message('1'), { cursor: '1' });
  bot.store.failing.add('append');
  const lost = ingress.admit(message('2'), { cursor: '2' }).catch(({ code }) => code);
  await bot.clock.advance(200);
  const behind = ingress.admit(message('3'), { cursor: '3' }).catch(({ code }) => code);
  await bot.clock.advance(200);
  bot.store.failing.clear();
  expect([await lost, await behind]).toEqual(['store_full', 'store_full']);
  await expect(ingress.admit(message('4'), { cursor: '4' })).rejects.toMatchObject({
    code: 'cursor_gap',
  });
  expect(bot.runtime.status().endpoints[0]).toMatchObject({ healthy: false, refused: 3 });
  expect(bot.logs).toContainEqual(
    expect.objectContaining({ level: 'error', text: expect.stringMatching(/refused/) }),
  );

  expect(await ingress.cursor()).toBe('1');
  await bot.say('2', { id: '2' }, { cursor: '2' });
  expect([bot.texts(), bot.runtime.status().healthy]).toEqual([['1', '2'], true]);
});

test.each([{ maxEvents: 2 }, { maxBytes: 250 }])(
  'a backlog at %o refuses, and keeps what it has',
  async (backlog) => {
    const busy = gate();
    const seen = [];
    const bot = await startBot({
      backlog,
      onMessage: ({ id }) => busy.opened.then(() => seen.push(id)),
    });
    await bot.say('1', { id: '1' });
    await bot.say('2', { id: '2' });
    await expect(bot.say('3', { id: '3' })).rejects.toMatchObject({ code: 'backlog_full' });
    busy.open();
    await bot.clock.advance(0);
    await bot.say('3', { id: '3' });
    expect(seen).toEqual(['1', '2', '3']);
  },
);

test('what waits in memory for the store is bounded too', async () => {
  const { ingress } = (await startBot({ backlog: { maxEvents: 1 } })).context;
  const waiting = Array.from({ length: 100_000 }, (_, n) => ingress.advance({ cursor: `${n}` }));
  await expect(ingress.advance({ cursor: 'over' })).rejects.toMatchObject({ code: 'backlog_full' });
  await Promise.all(waiting);
  expect(await ingress.cursor()).toBe('99999');
});

test('a message without an id or a conversation is refused by name', async () => {
  const { ingress } = (await startBot()).context;
  await expect(ingress.admit(message(' '))).rejects.toThrow(/message's id/);
  await expect(ingress.admit({ id: '1', text: '' })).rejects.toThrow(/conversation\.id/);
});

test('history is pruned when a count limit is passed and by age, and dead letters loudly', async () => {
  const bot = await startBot({
    retryPolicy: { maxAttempts: 1 },
    retention: { completedMaxEntries: 2, failedTtlMs: 60_000 },
    onMessage: ({ text }, turn) =>
      text === 'bad' ? Promise.reject(new Error('no')) : turn.reply(text),
  });
  for (const id of ['1', '2', '3', 'bad', '1', '3']) await bot.say(id, { id });
  expect(bot.texts()).toEqual(['1', '2', '3', '1']);
  expect([await bot.inbox.count({}), await bot.outbox.count({})]).toMatchObject([
    { completed: 2, failed: 1 },
    { completed: 2 },
  ]);
  await bot.clock.advance(3_600_000);
  expect(await bot.dead()).toEqual([]);
  expect(bot.logs).toContainEqual(expect.objectContaining({ level: 'warn', count: 1 }));
});

test('our own message starts no turn, even before its send returns, and the same text from a person does', async () => {
  const heard = [];
  const bot = await startBot({
    async answer({ text, idempotencyKey }, post) {
      await bot.context.ingress.admit(
        { ...message('fast'), text, sourceId: idempotencyKey },
        { cursor: 'past' },
      );
      return post();
    },
    onMessage({ id }, turn) {
      if (heard.push(id) === 1) turn.reply('pong');
    },
  });
  await bot.say('ping', { id: 'a' });
  await bot.say('pong', { id: 'p1' });
  await bot.say('pong', { id: 'b' });
  expect([heard, await bot.context.ingress.cursor()]).toEqual([['a', 'b'], 'past']);
});

test('an echo stored before its receipt came is dropped at its turn', async () => {
  const [busy, answered] = [gate(), gate()];
  const heard = [];
  const bot = await startBot({
    answer: () => answered.opened,
    async onMessage({ id }, turn) {
      heard.push(id);
      if (id === 'a') turn.reply('pong');
      else await busy.opened;
    },
  });
  for (const id of ['a', 'b', 'echo']) await bot.say('x', { id });
  answered.open(receipt('echo'));
  await bot.clock.advance(0);
  busy.open();
  await bot.clock.advance(0);
  expect([heard, (await bot.inbox.count({})).backlog]).toEqual([['a', 'b'], 0]);
});

test('an echo is dropped at admission, so it cannot outlast the window behind a long turn', async () => {
  const busy = gate();
  const heard = [];
  const bot = await startBot({
    async onMessage({ id }, turn) {
      heard.push(id);
      await turn.send('working');
      await busy.opened;
    },
  });
  await bot.say('go', { id: 'a' });
  await bot.say('working', { id: 'p1' });
  await bot.clock.advance(31_000);
  busy.open();
  await bot.clock.advance(0);
  expect(heard).toEqual(['a']);
});

test('the echo table matches within one place and one kind of id, for 30 s from the last record', () => {
  let now = 0;
  const echo = createEchoTable(() => now);
  const place = { channel: 'Chat', conversationId: 'room' };
  echo.record({ ...place, messageId: ' m ', sourceId: 's' });
  echo.record({ channel: ' ', conversationId: 'room', messageId: 'm' });
  const asks = [
    { messageId: 'm' },
    { channel: ' chat', accountId: 'default', messageId: 'other', sourceId: 's' },
    { sourceId: 'm', messageId: 's' },
    { accountId: 'b', messageId: 'm' },
    { conversationId: 'hall', messageId: 'm' },
    { channel: ' ', messageId: 'm' },
    { messageId: 'm' },
  ];
  expect(asks.map((ask) => echo.isRecent({ ...place, ...ask }))).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
    true,
  ]);
  now = 29_999;
  echo.record({ ...place, messageId: 'm' });
  now = 30_000;
  echo.record({ ...place, messageId: 'sweeps the old entries' });
  expect([
    echo.isRecent({ ...place, messageId: 'm' }),
    echo.isRecent({ ...place, sourceId: 's' }),
  ]).toEqual([true, false]);
});

test('the echo table is bounded, and evicts the oldest', () => {
  const echo = createEchoTable(() => 0);
  const at = (n) => ({ channel: 'c', conversationId: 'r', messageId: String(n) });
  for (let n = 0; n <= 100_000; n++) echo.record(at(n));
  expect([0, 1, 100_000].map((n) => echo.isRecent(at(n)))).toEqual([false, true, true]);
});

test.each(['c1', { curser: 'c1' }, { cursor: 'c1', key: 'k' }])(
  '%j is refused as a cursor, and its message with it',
  async (move) => {
    const { context, inbox } = await startBot();
    await expect(context.ingress.admit(message('1'), move)).rejects.toThrow('Give a cursor as');
    await expect(context.ingress.advance(move)).rejects.toThrow('Give a cursor as');
    expect(await inbox.count({})).toMatchObject({ backlog: 0, completed: 0 });
  },
);
