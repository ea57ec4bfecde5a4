import { expect, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';

function count(message, turn) {
  turn.state = { count: (turn.state?.count ?? 0) + 1 };
  turn.reply(`#${turn.state.count}: ${message.text}`);
}

test('each conversation and each thread keeps its own state, across a restart', async () => {
  const first = await startBot({ onMessage: count });
  await first.say('a');
  await first.say('b', { to: 'other' });
  await first.say('c', { conversation: { id: 'room', threadId: 't' } });
  await first.say('d', { conversation: { id: 'room', kind: 'private' } });
  await first.stop();
  const second = await startBot({ onMessage: count, store: first.store });
  await second.say('e', { id: 'e' });
  expect([...first.texts(), ...second.texts()]).toEqual([
    '#1: a',
    '#1: b',
    '#1: c',
    '#1: d',
    '#2: e',
  ]);
});

test('a message has all its members, whatever the adapter left out', async () => {
  let seen;
  const bot = await startBot({
    onMessage: (message, turn) => (seen = [message, turn.client]),
    endpoint: { client: 'api' },
  });
  await bot.say('hi', { id: '7', author: { id: 'u' }, raw: { x: 1 } });
  const endpoint = { id: 'chat~default', adapter: 'chat' };
  expect(seen).toEqual([
    {
      kind: 'message',
      mentionsMe: false,
      attachments: [],
      id: '7',
      key: expect.any(String),
      endpoint,
      conversation: { endpoint, kind: 'channel', id: 'room' },
      author: { id: 'u' },
      text: 'hi',
      segments: [{ type: 'text', data: { text: 'hi' } }],
      timestamp: bot.clock.now(),
      raw: { x: 1 },
    },
    'api',
  ]);
});

test('a reply goes to the thread, and quotes only when asked', async () => {
  const bot = await startBot({
    onMessage(_, turn) {
      turn.reply('plain');
      turn.reply('  ');
      turn.reply('quoting', { quote: true });
    },
  });
  await bot.say('hi', { id: '7', conversation: { id: 'room', threadId: 't' } });
  expect(
    bot.posts.map(({ text, to, threadId, replyToId }) => [text, to, threadId, replyToId]),
  ).toEqual([
    ['plain', 'room', 't', undefined],
    ['quoting', 'room', 't', '7'],
  ]);
});

test('state can be changed in place, and deleted', async () => {
  const seen = [];
  const steps = [
    (turn) => (turn.state = [1]),
    (turn) => turn.state.push(2),
    (turn) => (turn.state = undefined),
    () => {},
  ];
  const bot = await startBot({
    onMessage(_, turn) {
      seen.push(structuredClone(turn.state));
      steps.shift()(turn);
    },
  });
  for (let n = 0; n < 4; n++) await bot.say('x');
  expect(seen).toEqual([undefined, [1], [1, 2], undefined]);
});

test('nothing of a turn that throws takes effect, and its rerun counts once', async () => {
  const bot = await startBot({
    onMessage(message, turn) {
      count(message, turn);
      if (turn.attempt === 1) throw new Error('after replying');
    },
  });
  await bot.say('a');
  expect(bot.texts()).toEqual([]);
  await bot.clock.advance(1000);
  expect(bot.texts()).toEqual(['#1: a']);
});

test('a reply leaves only after the commit, and the work is not repeated while writes fail', async () => {
  let runs = 0;
  const bot = await startBot({
    onMessage(_, turn) {
      runs++;
      bot.store.failing.add('exchange');
      turn.reply('done');
    },
  });
  await bot.say('a');
  await bot.clock.advance(600_000);
  expect(bot.texts()).toEqual([]);
  expect(bot.runtime.status()).toMatchObject({
    healthy: false,
    endpoints: [{ storeError: { code: 'store_full' } }],
  });
  bot.store.failing.clear();
  await bot.clock.advance(5000);
  expect([runs, bot.texts(), bot.runtime.status().healthy]).toEqual([1, ['done'], true]);
});

test('a failing message holds back its own lane only, takes no slot, and is set aside at the limit', async () => {
  const times = [];
  const bot = await startBot({
    concurrency: 1,
    retryPolicy: { maxAttempts: 5, maxMs: 5000 },
    onMessage(message, turn) {
      if (message.text !== 'bad') return turn.reply(message.text);
      times.push(bot.clock.now());
      throw new Error('no good');
    },
  });
  await bot.say('bad');
  await bot.say('behind');
  await bot.say('elsewhere', { to: 'other' });
  expect(bot.texts()).toEqual(['elsewhere']);
  await bot.clock.advance(60_000);
  expect(times.map((time) => time - times[0])).toEqual([0, 1000, 3000, 7000, 12_000]);
  expect(bot.texts()).toEqual(['elsewhere', 'behind']);
  expect(await bot.dead()).toMatchObject([
    {
      reason: 'retry-limit-exceeded',
      lastError: 'no good',
      attempts: 5,
      payload: expect.stringContaining('"bad"'),
    },
  ]);
  expect(bot.runtime.status().endpoints[0].inbox).toEqual({ backlog: 0, dead: 1 });
});

test('a young message is retried past the attempt limit', async () => {
  const bot = await startBot({
    retryPolicy: { maxAttempts: 1, maxMs: 1000, deadLetterMinAgeMs: 5000 },
    onMessage: () => Promise.reject(new Error('no')),
  });
  await bot.say('a');
  await bot.clock.advance(4999);
  expect(await bot.dead()).toEqual([]);
  await bot.clock.advance(1);
  expect(await bot.dead()).toMatchObject([{ attempts: 6 }]);
});

test("a retry's due time and count survive a restart", async () => {
  const first = await startBot({
    retryPolicy: { baseMs: 60_000 },
    onMessage: () => Promise.reject(new Error('no')),
  });
  await first.say('a');
  const dueAt = first.clock.now() + 60_000;
  await first.stop();
  const { store, clock } = first;
  const second = await startBot({
    store,
    clock,
    onMessage: (_, turn) => turn.reply(`try ${turn.attempt}`),
  });
  await clock.advance(120_000);
  expect(second.posts).toMatchObject([{ text: 'try 2', at: dueAt }]);
});

test('an event that cannot be read is set aside at once, with its payload', async () => {
  const bot = await startBot();
  await bot.inbox.append({
    now: 0,
    entries: [{ row: { id: 'odd', lane: 'room', payload: '{"v":99}' } }],
  });
  await bot.say('next');
  expect(await bot.dead()).toMatchObject([
    { reason: 'unreadable', attempts: 1, payload: '{"v":99}' },
  ]);
  expect(bot.texts()).toEqual(['next']);
});

test('no more turns run than the limit, and time spent waiting is not held against one', async () => {
  let [running, most] = [0, 0];
  const bot = await startBot({
    concurrency: 3,
    turnTimeoutMs: 1500,
    async onMessage(_, turn) {
      most = Math.max(most, ++running);
      await new Promise((resolve) => bot.clock.setTimeout(resolve, 1000));
      running--;
      turn.reply(String(turn.attempt));
    },
  });
  for (let n = 0; n < 12; n++) await bot.say('x', { to: `room${n}` });
  await bot.clock.advance(4000);
  expect([most, bot.texts()]).toEqual([3, Array(12).fill('1')]);
});

test('a long turn keeps its claim, and one past its deadline loses all authority', async () => {
  const stuck = gate();
  const signals = [];
  const bot = await startBot({
    concurrency: 1,
    async onMessage(_, turn) {
      signals.push(turn.signal);
      if (turn.attempt === 1) await stuck.opened;
      turn.state = turn.attempt;
      turn.reply(`try ${turn.attempt}`);
    },
  });
  await bot.say('a');
  await bot.clock.advance(299_999);
  expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
  await bot.clock.advance(1001);
  expect(signals[0].reason).toMatchObject({ code: 'delivery_stalled' });
  stuck.open();
  await bot.clock.advance(60_000);
  expect([bot.texts(), await bot.inbox.laneState({ lane: 'room' })]).toEqual([['try 2'], '2']);
});

test('an unlimited turn sets no timer, and a huge limit never fires early', async () => {
  const armed = [];
  for (const turnTimeoutMs of [Infinity, 2 ** 40]) {
    const bot = await startBot({
      turnTimeoutMs,
      stopTimeoutMs: 0,
      onMessage: () => gate().opened,
    });
    await bot.clock.advance(10_000);
    const before = bot.clock.armed;
    await bot.say('a');
    armed.push(bot.clock.armed - before);
    await bot.clock.advance(20_000);
    expect(await bot.inbox.list({ state: 'unfinished', limit: 1 })).toMatchObject([
      { state: 'claimed', attempts: 1 },
    ]);
  }
  expect(armed).toEqual([0, 1]);
});

test('a turn whose claim was taken over is signalled and writes nothing', async () => {
  const stuck = gate();
  let signal;
  const bot = await startBot({
    async onMessage(_, turn) {
      if (turn.attempt === 1) [signal] = [turn.signal];
      if (turn.attempt === 1) await stuck.opened;
      turn.reply(`try ${turn.attempt}`);
    },
  });
  await bot.say('a');
  await bot.inbox.sweep({ now: bot.clock.now() + 20_000, tokens: [], leaseMs: 1 });
  await bot.clock.advance(5000);
  expect(signal.reason).toMatchObject({ code: 'delivery_lost' });
  stuck.open();
  await bot.clock.advance(0);
  expect(bot.texts()).toEqual(['try 2']);
});

test.each([
  [
    'state that is not JSON',
    (turn) => (turn.state = { n: 1n }),
    /turn\.state cannot be stored as JSON/,
  ],
  ['state that holds a Set', (turn) => (turn.state = { seen: new Set([1]) }), /holds a Set/],
  ['state that is a Map', (turn) => (turn.state = new Map([[1, 2]])), /holds a Map/],
  ['state that was not awaited', (turn) => (turn.state = [Promise.resolve(1)]), /Await it/],
  ['a reply that is not text', (turn) => turn.reply(5), /turn\.reply takes a string/],
  [
    'a reply with a mistyped key',
    (turn) => turn.reply({ text: 'a', channeldata: {} }),
    /turn\.reply: unknown key "channeldata"\. Did you mean "channelData"/,
  ],
  [
    'a reply that was not awaited',
    (turn) => turn.reply(Promise.resolve('x')),
    /turn\.reply takes a string/,
  ],
])('%s fails the turn, and says why', async (_, act, message) => {
  const bot = await startBot({
    retryPolicy: { maxAttempts: 1 },
    onMessage: (__, turn) => act(turn),
  });
  await bot.say('a');
  expect(await bot.dead()).toMatchObject([{ lastError: expect.stringMatching(message) }]);
});

test('a reply after the handler has returned is logged instead of vanishing', async () => {
  let kept;
  const bot = await startBot({ onMessage: (_, turn) => void (kept = turn) });
  await bot.say('a');
  kept.reply('late');
  expect(bot.logs).toMatchObject([
    { level: 'error', text: expect.stringMatching(/after the handler returned/) },
  ]);
});

test('a large pool fills completely, never overfills, and gives back what a stop catches unstarted', async () => {
  const busy = gate();
  let running = 0;
  const bot = await startBot({ concurrency: 200, onMessage: () => (running++, busy.opened) });
  const flood = (name) =>
    Promise.all(
      Array.from({ length: 300 }, (_, n) =>
        bot.context.ingress.admit({ id: name, conversation: { id: `room${n}` }, text: '' }),
      ),
    );
  await flood('first');
  await bot.clock.advance(0);
  expect(running).toBe(200);
  busy.open();
  await bot.clock.advance(0);

  // These are claimed in the commit that stores them, and their turns are due a moment later.
  await flood('second');
  await bot.stop();
  const left = await bot.inbox.list({ state: 'unfinished', limit: 1000 });
  expect([
    running,
    left.length,
    left.every(({ state, attempts }) => state === 'pending' && attempts === 0),
  ]).toEqual([300, 300, true]);
});

test('state may hold an empty object', async () => {
  const bot = await startBot({
    onMessage(_, turn) {
      turn.reply(JSON.stringify(turn.state ?? null));
      turn.state = { seen: {} };
    },
  });
  await bot.say('a');
  await bot.say('b');
  expect(bot.texts()).toEqual(['null', '{"seen":{}}']);
});

test('a reply that the adapter will never allow sets its message aside without reruns', async () => {
  const admitDeferredDelivery = () => ({ status: 'permanent_rejection', reason: 'Read-only.' });
  const bot = await startBot({ message: { durableFinal: { admitDeferredDelivery } } });
  await bot.say('a');
  expect(await bot.dead()).toMatchObject([{ reason: 'reply-not-allowed', attempts: 1 }]);
});
