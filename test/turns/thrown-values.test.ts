/** Any thrown value is an ordinary failure, wherever an application's or an adapter's code runs. */
// oxlint-disable unicorn/no-thenable -- Odd thenables are among the values.
import { createEndpoint, defineAdapter, createRuntime, ingressMachine } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock, fakeTransport } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { createActor } from 'xstate';
import { recordingLogger, startMonitor, startSender } from '../channels/harness.ts';
import { startBot } from '../support/chat-platform.ts';

function explode(): never {
  throw new Error('A getter threw.');
}

function revoked() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

function withGetters(target, ...keys) {
  for (const key of keys) Object.defineProperty(target, key, { get: explode, enumerable: true });
  return target;
}

const MEMBERS = ['message', 'name', 'code', 'stack', 'cause', 'errors', 'status', 'headers'];
const cyclic = new Error('Round.');
cyclic.cause = new Error('And round.', { cause: cyclic });

/** Each is made on demand, since the test runner cannot print some of them. */
const VALUES = [
  () => Object.assign(new Error('CRM'), { message: ['email is invalid'] }),
  () => Object.assign(new Error(), Object.fromEntries(MEMBERS.map((key) => [key, Symbol(key)]))),
  () => withGetters(new Error('x'), 'stack', ...MEMBERS.filter((key) => key !== 'stack')),
  () => withGetters({ code: 'message_rejected' }, 'retryable', 'retryAfterMs'),
  () => ({ code: 'message_rejected', retryable: false, retryAfterMs: Symbol(), scope: 1n }),
  () => new Error('x', { cause: revoked() }),
  revoked,
  () => Object.create(null),
  () => ({ toString: explode, then: explode }),
  () => Symbol('thrown'),
  () => 1n,
  () => undefined,
  () => null,
  () => cyclic,
  () => [...Array(20_000)].reduce((cause) => ({ message: 'Deep.', cause }), undefined),
  () => new AggregateError(Array(100_000).fill(cyclic)),
  () => Object.freeze(new Error('Frozen.')),
];

const ONCE = { retryPolicy: { maxAttempts: 1 }, sending: { maxAttempts: 1 } };

/** Runs `check` with a function that throws each value in turn. */
async function withEach(check) {
  for (const make of VALUES) {
    await check(() => {
      throw make();
    });
  }
}

const rejecting = (fail) => async () => fail();

describe('in a runtime', () => {
  const onBad = (act) => ({
    onMessage: (message, turn) =>
      message.text === 'bad' ? act(turn, message) : turn.reply(message.text),
  });
  const failingBad =
    (fail) =>
    ({ text, content }) =>
      (text ?? content) === 'bad' ? fail() : undefined;
  const editable = (more) => ({
    message: { live: { capabilities: { draftPreview: true } }, ...more },
  });

  /** Each place gives the bot's options, and the queue in which `bad` is set aside, if it is. */
  const PLACES = {
    onMessage: [(fail) => onBad(fail), 'in'],
    'a thenable that onMessage returns': [(fail) => onBad(() => ({ then: fail })), 'in'],
    "a stream's source": [
      (fail) => onBad((turn) => turn.stream({ [Symbol.iterator]: fail })),
      'in',
    ],
    "the state's toJSON": [(fail) => onBad((turn) => void (turn.state = { toJSON: fail })), 'in'],
    onControl: [(fail) => ({ isControl: ({ text }) => text === 'bad', onControl: fail }), 'in'],
    isControl: [(fail) => ({ isControl: fail, onControl() {} })],
    'an async isControl': [(fail) => ({ isControl: rejecting(fail), onControl() {} })],
    'an async admitDeferredDelivery': [
      (fail) => {
        let calls = 0;
        const admitDeferredDelivery = () => (++calls === 1 ? rejecting(fail)() : undefined);
        return { message: { durableFinal: { admitDeferredDelivery } } };
      },
      'in',
    ],
    message_sending: [(fail) => ({ hook: ['message_sending', failingBad(fail)] }), 'in'],
    message_sent: [(fail) => ({ hook: ['message_sent', fail] })],
    'observers and the logger': [
      (fail) => ({
        ...onBad(fail),
        observer: fail,
        inspect: fail,
        logger: { debug: fail, info: fail, warn: rejecting(fail), error: () => ({ then: fail }) },
      }),
      'in',
    ],
    send: [(fail) => ({ answer: (call, post) => failingBad(fail)(call) ?? post() }), 'out'],
    beforeSendAttempt: [
      (fail) => ({ message: { send: { lifecycle: { beforeSendAttempt: failingBad(fail) } } } }),
      'out',
    ],
    'the hooks after a send': [
      (fail) => ({
        message: { send: { lifecycle: { afterSendSuccess: fail, afterCommit: fail } } },
      }),
    ],
    reconcileUnknownSend: [
      (fail) => ({
        answer: (call, post) => failingBad(explode)(call) ?? post(),
        message: { durableFinal: { reconcileUnknownSend: fail } },
      }),
      'out',
    ],
    edit: [
      (fail) => ({
        ...editable({ edit: fail }),
        ...onBad((turn) => turn.stream(['a', 'b'])),
      }),
    ],
    typing: [(fail) => ({ message: { actions: { typing: fail } }, ...onBad((t) => t.typing()) })],
    content: [
      (fail) => ({
        endpoint: { content: { resolve: fail } },
        ...onBad((turn, { conversation }) =>
          turn.resolveContent({ kind: 'message', message: { conversation, id: 'x' } }),
        ),
      }),
    ],
    'close and stop': [(fail) => ({ endpoint: { close: fail, stop: rejecting(fail) } })],
  };

  test.each(Object.keys(PLACES))('from %s', (name) =>
    withEach(async (fail) => {
      const [optionsFor, direction] = PLACES[name];
      const { hook, observer, ...options } = optionsFor(fail);
      const bot = await startBot({ ...ONCE, ...options });
      if (hook) bot.runtime.hooks.on(...hook);
      if (observer) bot.runtime.events$.subscribe(observer);
      await bot.say('bad');
      await bot.say('good');
      await bot.clock.advance(5000);
      expect(bot.texts().at(-1)).toBe('good');
      if (direction) expect(await bot.dead(direction)).toHaveLength(1);
      if (direction !== 'in') expect(await bot.dead('in')).toEqual([]);
      await bot.stop();
      expect(bot.events.filter(({ type }) => type === 'account.crashed')).toEqual([]);
    }),
  );

  test.each(['create', 'start', 'open'])("from an adapter's %s", (hook) =>
    withEach(async (fail) => {
      const create = hook === 'create' ? fail : () => ({ [hook]: fail });
      const adapter = defineAdapter({ id: 'broken', capabilities: ['inbound'], create });
      const { logs, logger } = recordingLogger();
      const clock = createSteppingClock();
      const store = sqliteStore({ path: ':memory:' });
      const runtime = createRuntime({
        store,
        clock,
        logger,
        adapters: [adapter()],
        onMessage() {},
      });
      const [started] = await Promise.allSettled([runtime.start(), clock.advance(0)]);
      if (started.status === 'rejected') expect(started.reason.message).toBeTypeOf('string');
      else expect(runtime.status().endpoints[0].error.message).toBeTypeOf('string');
      await Promise.all([runtime.stop(), clock.advance(0)]);
      expect(logs.filter(({ text }) => text.includes('crashed'))).toEqual([]);
    }),
  );
});

test.each([
  ['a truthy answer', ({ text }) => text.match(/^stop/), 'control', undefined],
  ['a promise', async () => true, 'stop', expect.stringContaining('remove "async"')],
])('isControl gives %s', async (_, isControl, said, error) => {
  const bot = await startBot({ isControl, onControl: (__, control) => control.reply('control') });
  await bot.say('stop');
  expect([bot.texts(), bot.logs[0]?.error]).toEqual([[said], error]);
});

test('a thrown Response is told by its status', async () => {
  const response = new Response('', { status: 502, statusText: 'Bad Gateway' });
  const bot = await startBot({ ...ONCE, onMessage: () => Promise.reject(response) });
  await bot.say('bad');
  expect(await bot.dead()).toMatchObject([{ lastError: 'HTTP 502 Bad Gateway' }]);
});

test.each(
  ['handshake', 'intercept', 'receive', 'classify'].flatMap((hook) => [
    [hook, 'throws'],
    [hook, 'rejects with'],
  ]),
)('an endpoint reconnects after whatever its %s %s', (hook, how) =>
  withEach(async (thrower) => {
    const fail = how === 'throws' ? thrower : rejecting(thrower);
    let isBroken = false;
    const clock = createSteppingClock();
    const transport = fakeTransport();
    const { logger } = recordingLogger();
    const options = { [hook]: () => (isBroken ? fail() : undefined) };
    const endpoint = createEndpoint({ name: 'e', transport, clock, logger, ...options });
    await endpoint.start();
    isBroken = true;
    transport.socket.push({ data: 'x' });
    transport.socket.close();
    await clock.advance(11_000);
    isBroken = false;
    await clock.advance(61_000);
    expect(endpoint.state).toBe('open');
    await endpoint.stop();
  }),
);

describe('in hawser/channels', () => {
  test.each([
    ['that throws', (fail) => fail],
    ['that rejects', rejecting],
    [
      'that answers with it',
      (fail) => () => ({
        get reason() {
          return catching(fail);
        },
      }),
    ],
  ])('from deliver, beside a classifier %s', (_, classifier) =>
    withEach(async (fail) => {
      const { admit, ids, queue, stop } = await startMonitor({
        deliver: ({ id }) => (id === 'bad' ? fail() : undefined),
        onError: fail,
        drain: { retryPolicy: { maxAttempts: 1 }, resolveNonRetryableFailure: classifier(fail) },
      });
      await admit('bad');
      await admit('good');
      expect(ids()).toEqual(['bad', 'good']);
      expect(await queue.rows.list({ state: 'failed', limit: 9 })).toMatchObject([{ id: 'bad' }]);
      await stop();
    }),
  );

  test("from a sender's adapter", () =>
    withEach(async (fail) => {
      const { send, stop } = await startSender({
        answer: ({ text }, perform) => (text === 'bad' ? fail() : perform()),
      });
      expect(['unknown', 'failed']).toContain((await send('bad')).status);
      expect((await send('good')).status).toBe('sent');
      await stop();
    }));
});

function catching(fail) {
  try {
    return fail();
  } catch (error) {
    return error;
  }
}

test('a spawned inbox sets the event aside', () =>
  withEach(async (fail) => {
    const store = sqliteStore({ path: ':memory:' });
    const queue = store.ingressQueue({ channel: 'c' });
    const input = { queue, deliver: fail, retryPolicy: ONCE.retryPolicy };
    const actor = createActor(ingressMachine, { input }).start();
    const dead = new Promise((resolve) => actor.on('ingress.dead', resolve));
    actor.send({ type: 'admit', id: 'bad', payload: 1 });
    expect(await dead).toMatchObject({ id: 'bad', reason: 'retry-limit-exceeded' });
    actor.stop();
    await store.close();
  }));

describe('a dead letter', () => {
  const refused = (address) => new Error(`connect ECONNREFUSED ${address}`);

  test.each([
    [{ status: 500, message: 'x' }, 'x'],
    [Object.assign(new Error('CRM'), { message: ['email is invalid'] }), 'email is invalid'],
    [{ error: { type: 'quota' }, apiKey: 'k' }, '{ error: { type: quota }, apiKey: *** }'],
    [
      new TypeError('fetch failed', { cause: new AggregateError([refused('a'), refused('b')]) }),
      'fetch failed (caused by: AggregateError; connect ECONNREFUSED a; connect ECONNREFUSED b)',
    ],
    [
      new Error('No.', { cause: new Error('GET /marker-credential failed') }),
      'No. (caused by: GET /*** failed)',
    ],
    [Object.assign(new Error('Not ours.'), { code: 'not_allowed' }), 'Not ours.'],
  ])('keeps the text and the causes of %o', async (thrown, lastError) => {
    const bot = await startBot({
      config: { token: 'marker-credential' },
      retryPolicy: { maxAttempts: 2 },
      onMessage: () => Promise.reject(thrown),
    });
    await bot.say('a');
    await bot.clock.advance(1000);
    expect(await bot.dead()).toMatchObject([
      { reason: 'retry-limit-exceeded', attempts: 2, lastError },
    ]);
  });
});
