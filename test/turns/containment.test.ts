/** What a handler does harms no more than its own turn. Vitest fails a run that has an uncaught error. */
import { createTestRuntime } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { never } from '../channels/harness.ts';
import { gate, startBot } from '../support/chat-platform.ts';

const ONCE = { retryPolicy: { maxAttempts: 1 } };
const boom = () => Promise.reject(new Error('Boom.'));

describe('a call after the handler has returned', () => {
  test.each([
    ['reply', (turn) => turn.reply('late')],
    ['send', (turn) => turn.send('late')],
    ['stream', (turn) => turn.stream(['late'])],
    ['nextControl', (turn) => turn.nextControl({ timeoutMs: 10 })],
  ])('to turn.%s is logged, and does nothing', async (verb, call) => {
    let kept;
    const bot = await startBot({ onMessage: (_, turn) => void (kept = turn) });
    await bot.say('a');
    kept.typing();
    kept.keepAlive();
    await bot.stepUntil(Promise.resolve(call(kept)));
    expect(bot.texts()).toEqual([]);
    expect(bot.logs).toMatchObject([
      { level: 'error', text: expect.stringContaining(`turn.${verb} was called after`) },
    ]);
  });

  test.each(['reply', 'cancel', 'forward'])('to control.%s is logged', async (verb) => {
    let kept;
    const bot = await startBot({ onControl: (_, control) => void (kept = control) });
    await bot.say('a', { control: true });
    kept[verb]('late');
    expect(bot.logs).toMatchObject([
      { level: 'error', text: expect.stringContaining(`control.${verb} was called after`) },
    ]);
  });
});

test('work that a handler leaves behind rejects nowhere', async () => {
  async function* endless() {
    yield await never();
  }
  const bot = await startBot({
    ...ONCE,
    onMessage({ text }, turn) {
      void (async () => (await turn.nextControl()).text)();
      void (async () => await turn.nextControl({ timeoutMs: 60_000 }))();
      if (text === 'fine') return turn.reply('done');
      void (async () => await turn.stream(endless()))();
      return boom();
    },
  });
  await bot.say('bad');
  await bot.say('fine');
  await bot.stop();
  expect(bot.texts()).toEqual(['done']);
});

test('a listener that throws on the signal is logged, and one that was removed is not called', async () => {
  const bot = await startBot({
    onControl: (_, control) => control.cancel(),
    onMessage(_, { signal }) {
      const removed = () => boom();
      signal.addEventListener('abort', removed);
      signal.removeEventListener('abort', removed);
      signal.addEventListener('abort', () => JSON.parse('{'));
      signal.onabort = () => JSON.parse('{');
      return never();
    },
  });
  await bot.say('work');
  await bot.say('stop', { control: true });
  expect(bot.logs.map(({ text }) => text)).toEqual(Array(2).fill('A listener on the signal threw'));
});

describe('a change to what a handler was given', () => {
  test('does not redirect a reply', async () => {
    const bot = await startBot({
      async onMessage(message, turn) {
        turn.reply('before', { quote: true });
        message.id = 'other';
        Object.assign(message.conversation, { id: 'other', threadId: 'other' });
        message.conversation.parent.id = 'other';
        await turn.send('sent');
        await turn.stream(['streamed']);
        turn.reply('after', { quote: true });
      },
    });
    const conversation = { id: 'room', parent: { kind: 'group', id: 'guild' } };
    await bot.say('a', { id: 'm', conversation });
    expect(bot.posts).toHaveLength(4);
    expect(JSON.stringify(bot.posts)).not.toContain('other');
  });

  test('does not alter a payload that was already passed', async () => {
    const bot = await startBot({
      onMessage(_, turn) {
        const payload = { text: 'x', channelData: { page: { n: 0 } } };
        for (const say of [turn.send, turn.send, turn.reply, turn.reply]) {
          payload.channelData.page.n += 1;
          void say(payload);
        }
      },
    });
    await bot.say('a');
    expect(bot.posts.map(({ payload }) => payload.channelData.page.n)).toEqual([1, 2, 3, 4]);
  });

  test('does not alter a forwarded event', async () => {
    const bot = await createTestRuntime({
      onControl(message, control) {
        message.raw.value = 'changed by onControl';
        control.forward();
      },
      async onMessage(_, turn) {
        const { raw } = await turn.nextControl();
        turn.reply(raw.value);
        raw.value = 'changed by the turn';
        await turn.nextControl();
        if (turn.attempt === 1) await never();
      },
    });
    await bot.say('a');
    for (const value of ['first', 'second']) await bot.post('x', { control: true, raw: { value } });
    expect(await bot.crash()).toEqual(['first']);
  });
});

describe.each([
  ['send', (turn) => turn.send('refused')],
  ['stream', (turn) => turn.stream({ [Symbol.asyncIterator]: () => ({ next: boom }) })],
])('a %s that fails', (_, begin) => {
  async function run(handle, isSlow) {
    const held = gate();
    const bot = await startBot({
      ...ONCE,
      async onMessage(__, turn) {
        void handle(begin(turn));
        if (isSlow) await held.opened;
        turn.reply('done');
      },
    });
    bot.runtime.hooks.on('message_sending', ({ content }) => (content === 'done' ? {} : boom()));
    await bot.say('a');
    held.open();
    await bot.clock.advance(0);
    return { texts: bot.texts(), errors: (await bot.dead()).map(({ lastError }) => lastError) };
  }

  describe.each([true, false])('while the handler goes on (%s)', (isSlow) => {
    test.each([
      ['ignored', () => {}],
      ['only followed', (promise) => promise.then(() => {}).finally(() => {})],
    ])('fails the turn if it is %s', async (__, handle) => {
      const errors = [expect.stringContaining('Boom.')];
      expect(await run(handle, isSlow)).toEqual({ texts: [], errors });
    });

    test.each([
      ['catch', (promise) => promise.catch(() => {})],
      ['allSettled', (promise) => Promise.allSettled([promise])],
    ])('does not if it is seen by %s', async (__, handle) => {
      expect(await run(handle, isSlow)).toEqual({ texts: ['done'], errors: [] });
    });
  });
});

test('a turn does not wait for the answer to a question that was refused unseen', async () => {
  const bot = await startBot({
    ...ONCE,
    onMessage: (_, turn) => (void turn.send('Go?'), turn.nextControl()),
  });
  bot.runtime.hooks.on('message_sending', boom);
  await bot.say('a');
  expect(await bot.dead()).toMatchObject([{ lastError: 'Boom.' }]);
});

describe('state', () => {
  test.each([
    [NaN, 'NaN'],
    [-Infinity, '-Infinity'],
    [Object.assign(new Error('x'), { code: 1 }), 'Error'],
    [/x/, 'RegExp'],
    [new Date(NaN), 'Invalid Date'],
    [() => {}, 'function'],
    [undefined, 'undefined'],
    [new WeakMap(), 'WeakMap'],
    [new Uint8Array(1), 'Uint8Array'],
  ])('that holds %o is warned of once, by its path', async (value, kind) => {
    const bot = await startBot({ onMessage: (_, turn) => void (turn.state = { a: [1, value] }) });
    await bot.say('one');
    await bot.say('two');
    expect(bot.logs).toMatchObject([{ level: 'warn', paths: `turn.state.a[1] (${kind})` }]);
  });

  test('that JSON keeps is not', async () => {
    const basket = new (class Basket {
      items = [null, {}];
    })();
    const state = { basket, at: new Date(0), url: new URL('http://a.test'), unset: undefined };
    const bot = await startBot({ onMessage: (_, turn) => void (turn.state = state) });
    await bot.say('one');
    expect(bot.logs).toEqual([]);
  });

  test('that cannot be stored makes say reject', async () => {
    const bot = await createTestRuntime({
      onMessage: (_, turn) => void (turn.state = { seen: new Set() }),
    });
    await expect(bot.say('a')).rejects.toThrow('turn.state.seen holds a Set');
  });
});

test('typing that is cut short by the end of its turn logs nothing', async () => {
  const typing = ({ signal }) =>
    new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const bot = await startBot({
    message: { actions: { typing } },
    async onMessage(_, turn) {
      await turn.typing();
      turn.reply('x');
    },
  });
  await bot.say('a');
  expect([bot.texts(), bot.logs]).toEqual([['x'], []]);
});

describe("a message that crashes the endpoint's actors", () => {
  const crash = (runtime) =>
    Object.values(runtime.actor.getSnapshot().children)
      .find(({ id }) => id === 'chat~default')
      .send({ type: 'xstate.error.actor.ingress', error: new Error('Broken.') });

  test.each([
    ['alone', []],
    ['in company', ['slow']],
  ])('%s is set aside, and nothing else is', async (_, others) => {
    const sleep = (ms) => new Promise((resolve) => bot.clock.setTimeout(resolve, ms));
    const bot = await startBot({
      retryPolicy: { maxAttempts: 4 },
      async onMessage({ text }, turn) {
        await sleep(text === 'poison' ? 10 : 100);
        if (text !== 'poison') turn.reply(text);
        else if (!turn.signal.aborted) crash(bot.runtime);
      },
    });
    for (const text of others) await bot.say(text, { to: text });
    await bot.say('poison');
    await bot.say('next');
    await bot.clock.advance(600_000);
    expect(new Set(bot.texts())).toEqual(new Set(['next', ...others]));
    expect(await bot.dead()).toMatchObject([{ payload: expect.stringContaining('poison') }]);
  });
});
