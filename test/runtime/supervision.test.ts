import { join } from 'node:path';
import { inspect } from 'node:util';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock } from 'hawser/testing';
import { expect, onTestFinished, test } from 'vitest';
import { faultyStore, gate, startBot } from '../support/chat-platform.ts';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const quiet = { debug() {}, info() {}, warn() {}, error() {} };
const source = (create = () => ({}), capabilities = ['inbound']) =>
  defineAdapter({ id: 'source', capabilities, create });

function runtimeOf(options) {
  const store = sqliteStore({ path: ':memory:' });
  const runtime = createRuntime({
    store,
    adapters: [source()()],
    onMessage() {},
    logger: quiet,
    ...options,
  });
  onTestFinished(() => runtime.stop());
  return runtime;
}

function actorsUnder(actor) {
  return Object.values(actor.getSnapshot().children ?? {}).flatMap((child) => [
    child,
    ...actorsUnder(child),
  ]);
}

test('a stop finishes turns, sends their replies, closes the link, stores the last events, then closes the store', async () => {
  const order = [];
  const busy = gate();
  const store = faultyStore();
  const bot = await startBot({
    store: { ...store, close: async () => void order.push('store closed') },
    answer: ({ text }, post) => (order.push(`sent ${text}`), post()),
    onMessage: ({ text }, turn) => busy.opened.then(() => turn.reply(text)),
    endpoint: {
      stop: () => void order.push('link released'),
      close() {
        order.push('link closed');
        void bot.context.ingress
          .admit({ id: 'last', conversation: { id: 'x' }, text: '' })
          .then(() => order.push('last stored'));
      },
    },
  });
  await bot.say('running');
  await bot.say('waiting');
  const stopped = bot.runtime.stop();
  await bot.clock.advance(9000);
  busy.open();
  await stopped;
  expect(order).toEqual([
    'sent running',
    'link closed',
    'link released',
    'last stored',
    'store closed',
  ]);
  expect(await bot.inbox.list({ state: 'unfinished', limit: 9 })).toMatchObject([
    { attempts: 0 },
    { attempts: 0 },
  ]);
  expect([bot.clock.armed, bot.context.signal.aborted, actorsUnder(bot.runtime.actor)]).toEqual([
    0,
    true,
    [],
  ]);
});

test.each([
  ['returns', (turn) => new Promise((resolve) => turn.signal.addEventListener('abort', resolve))],
  ['throws', (turn) => new Promise((_, reject) => turn.signal.addEventListener('abort', reject))],
  ['goes on for ever', () => gate().opened],
])('a turn that %s when its grace runs out goes back to the queue uncharged', async (_, wait) => {
  const bot = await startBot({ onMessage: (__, turn) => (turn.reply('half done'), wait(turn)) });
  await bot.say('a');
  await bot.stop();
  expect([bot.texts(), await bot.inbox.list({ state: 'unfinished', limit: 9 })]).toMatchObject([
    [],
    [{ state: 'pending', attempts: 0 }],
  ]);
});

test('a stop ends even if the store and the hooks never answer', async () => {
  const store = faultyStore();
  const bot = await startBot({
    store: { ...store, close: () => gate().opened },
    endpoint: { stop: () => gate().opened },
    onMessage: () => void store.failing.add('exchange'),
  });
  await bot.say('a');
  await bot.stop();
  expect([bot.runtime.status().state, bot.clock.armed]).toEqual(['stopped', 0]);
});

test('start and stop can be repeated, and race, in any order', async () => {
  let created = 0;
  const runtime = runtimeOf({ adapters: [source(() => (created++, {}))()] });
  await runtime.stop();
  await Promise.all([runtime.start(), runtime.stop(), runtime.stop()]);
  expect([runtime.status().state, created]).toEqual(['stopped', 0]);
  await Promise.all([runtime.start(), runtime.start()]);
  await Promise.all([runtime.stop(), runtime.start()]);
  expect([runtime.status().healthy, created]).toEqual([true, 2]);
});

test('a second runtime on a file waits, says so once, and takes over', async () => {
  const path = join(tempFolder(), 'bot.db');
  const warnings = [];
  const first = runtimeOf({ store: sqliteStore({ path }) });
  await first.start();
  const second = runtimeOf({
    store: sqliteStore({ path }),
    logger: { ...quiet, warn: (_, { reason }) => warnings.push(reason) },
  });
  const started = second.start();
  await expect.poll(() => second.status().state).toBe('waitingForStore');
  await first.stop();
  await started;
  expect([second.status().healthy, warnings]).toEqual([
    true,
    [expect.stringContaining('Another process')],
  ]);
});

test.each([
  ['a mistyped option', { concurency: 2 }, /unknown key "concurency"\. Did you mean "concurrency"/],
  ['a missing handler', { onMessage: undefined }, /onMessage: must be a function/],
  [
    'an adapter that was not called',
    { adapters: [source()] },
    /adapters\[0\]: must be an adapter called with its config/,
  ],
  ['a delay that is not a number', { retryPolicy: { baseMs: Number.NaN } }, /retryPolicy\.baseMs/],
  ['a negative deadline', { turnTimeoutMs: -1 }, /turnTimeoutMs/],
])('%s is refused at creation, by name', (_, options, message) => {
  expect(() => runtimeOf(options)).toThrow(message);
});

test.each([
  ['two endpoints with one id', [source()(), source()()], /"source~default"/],
  ['a create that returns nothing', [source(() => null)()], /must return an object/],
  ['a misspelt hook', [source(() => ({ recieve() {} }))()], /"recieve". Did you mean "receive"/],
  ['a misspelt setting', [source(() => ({ heartBeat: {} }))()], /Did you mean "heartbeat"/],
  ['a misspelt deadline', [source(() => ({ dataTimeoutMS: 5 }))()], /mean "dataTimeoutMs"/],
  [
    'an outbound adapter that cannot send',
    [source(() => ({}), ['outbound'])()],
    /"send" or "message"/,
  ],
  [
    'a connection setting out of range',
    [source(() => ({ reconnect: { multiplier: -1 } }))()],
    /reconnect\.multiplier/,
  ],
])('%s fails the start', async (_, adapters, message) => {
  const runtime = runtimeOf({ adapters });
  await expect(runtime.start()).rejects.toThrow(message);
  expect(runtime.status().state).toBe('stopped');
});

test('an endpoint may keep members of its own that resemble hooks', async () => {
  const own = { closed: false, messages: {}, state: {}, context: {}, connect() {}, post() {} };
  const runtime = runtimeOf({ adapters: [source(() => own)()] });
  await runtime.start();
  expect(runtime.status().healthy).toBe(true);
});

test.each([
  [undefined, 'reconnecting', [0, 500]],
  [{ retryFirstConnect: false }, 'failed', [0]],
])(
  'with reconnect %j, a network that is down at the start shows as %s',
  async (more, state, dials) => {
    const times = [];
    const clock = createSteppingClock({ now: 0 });
    const connect = () => (times.push(clock.now()), Promise.reject(new Error('Network down.')));
    const bot = await startBot({
      clock,
      endpoint: { transport: { connect }, reconnect: { jitterMs: 0, ...more } },
    });
    await clock.advance(1000);
    expect(times).toEqual(dials);
    expect(bot.runtime.status()).toMatchObject({
      healthy: false,
      endpoints: [{ state, error: { message: 'Network down.' } }],
    });
  },
);

test('a logger, an observer and an inspector that throw harm nothing', async () => {
  const explode = () => {
    throw new Error('boom');
  };
  const logger = { debug: explode, info: explode, warn: explode, error: explode };
  const bot = await startBot({
    logger,
    inspect: explode,
    onMessage: (_, turn) => (turn.attempt === 1 ? explode() : turn.reply('ok')),
  });
  bot.runtime.events$.subscribe(explode);
  await bot.say('a');
  await bot.clock.advance(1000);
  expect(bot.texts()).toEqual(['ok']);
});

test.each(['pump', 'delivery-1'])(
  'a crash in the %s actor leaks nothing, and the account is restarted',
  async (id) => {
    const signals = [];
    const transport = { connect: async ({ signal }) => (signals.push(signal), {}) };
    const bot = await startBot({ endpoint: { transport, heartbeat: { intervalMs: 0 } } });
    await bot.say('before');
    await bot.clock.advance(10_000);
    const before = actorsUnder(bot.runtime.actor);
    const armed = bot.clock.armed;
    // Neither is an event that these actors could be sent by their parents.
    before
      .find((actor) => actor.id === id)
      .send(id === 'pump' ? { type: 'stop' } : { type: 'job' });
    expect(bot.runtime.status()).toMatchObject({
      healthy: false,
      endpoints: [{ state: 'failed' }],
    });
    expect([
      signals[0].aborted,
      before.filter((actor) => actor.getSnapshot().status === 'active'),
    ]).toEqual([true, []]);

    await bot.clock.advance(10_000);
    await bot.say('after');
    expect([bot.texts(), signals.length, bot.clock.armed]).toEqual([['before', 'after'], 2, armed]);
  },
);

test('conversations that come and go leave no actor behind', async () => {
  const bot = await startBot({ concurrency: 4, sending: { concurrency: 4 } });
  const wave = (name) =>
    Promise.all(Array.from({ length: 200 }, (_, n) => bot.say('x', { to: `${name}${n}` })));
  await wave('a');
  const actors = actorsUnder(bot.runtime.actor).length;
  await wave('b');
  expect([bot.posts.length, actorsUnder(bot.runtime.actor).length]).toEqual([400, actors]);
  expect(actors).toBeLessThan(30);
});

test('a credential in an error reaches no log, status, event, snapshot or row', async () => {
  const token = 'marker-credential';
  const inspected = [];
  const leak = () => Promise.reject(new Error(`POST https://host.test/bot${token}/send failed`));
  const bot = await startBot({
    config: { token },
    retryPolicy: { maxAttempts: 1 },
    inspect: (event) => inspected.push(JSON.stringify([event.event, event.snapshot])),
    answer: leak,
    onMessage: ({ text }, turn) => (text === 'bad' ? leak() : turn.reply(text)),
  });
  await bot.say('bad');
  await bot.say('good');
  const rows = [await bot.dead('in'), await bot.dead('out')];
  expect(rows).toMatchObject([
    [{ lastError: 'POST https://host.test/bot***/send failed' }],
    [{ reason: 'parked' }],
  ]);
  const everything = [
    rows,
    bot.logs,
    bot.events,
    bot.runtime.status(),
    inspected,
    bot.runtime.actor.getSnapshot().toJSON(),
  ];
  expect(
    inspect(everything, { depth: 12, maxArrayLength: null, maxStringLength: null }),
  ).not.toContain(token);
});

test("an adapter's deadline runs on the runtime's clock", async () => {
  const bot = await startBot();
  let signal;
  const result = bot.context
    .within(500, (given) => ((signal = given), gate().opened))
    .catch(({ code }) => code);
  await bot.clock.advance(499);
  expect(signal.aborted).toBe(false);
  await bot.clock.advance(1);
  expect([await result, signal.aborted]).toEqual(['timeout', true]);
});

test('a message that kills the process is set aside alone, and then the process exits by itself', async () => {
  const script = `
    import { createRuntime, defineAdapter } from 'hawser';
    import { sqliteStore } from 'hawser/sqlite';
    const store = sqliteStore({ path: process.argv[1] });
    let ingress;
    const source = defineAdapter({ id: 's', capabilities: ['inbound'], create: (made) => (({ ingress } = made), {}) });
    const runtime = createRuntime({ store, adapters: [source()], retryPolicy: { maxAttempts: 2 },
      onMessage: ({ text }) => text === 'poison' && process.kill(process.pid, 'SIGKILL') });
    await runtime.start();
    await Promise.all(['poison', 'a', 'b'].map((id) => ingress.admit({ id, conversation: { id }, text: id })));
    const queue = store.ingressQueue({ channel: 's' });
    while ((await queue.listUnfinished()).length > 0);
    console.log((await queue.listFailed()).map(({ id, attempts }) => id + ' ' + attempts).join());
    await runtime.stop();`;
  const path = join(tempFolder(), 'bot.db');
  const ends = [];
  // Two crashes beside the others, and then the two that count.
  while (ends.length < 5)
    ends.push(await startNode(['--input-type=module', '--eval', script, path]).exited);
  expect(ends.map(({ code, signal }) => signal ?? code)).toEqual([...Array(4).fill('SIGKILL'), 0]);
  expect(ends[4].stdout).toBe('poison/poison 4\n');
});
