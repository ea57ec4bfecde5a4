import { PlatformMessageNotDispatchedError, PlatformMessageRejectedError } from 'hawser';
import { describe, expect, test } from 'vitest';
import { gate, receipt, startBot } from '../support/chat-platform.ts';

const notDispatched = () => new PlatformMessageNotDispatchedError('connection refused');
const rejected = (options) => new PlatformMessageRejectedError('refused', options);
const since = (calls) => calls.map(({ at }) => at - calls[0].at);

/** Throws `error` on the calls whose numbers are listed, and posts on the others. */
const failOn = (numbers, error) => (_, post, n) =>
  numbers.includes(n) ? Promise.reject(error) : post();

/** The first call is posted, but its answer is lost. */
function loseFirstAnswer(_, post, n) {
  const answer = post();
  return n === 1 ? Promise.reject(new Error('socket hang up')) : answer;
}

test('an attempt is stored before the adapter is called, and its receipt after', async () => {
  let before;
  const bot = await startBot({
    async answer(_, post) {
      [before] = await bot.outbox.list({ state: 'unfinished', limit: 1 });
      return post();
    },
  });
  await bot.say('a');
  expect(JSON.parse(before.progress).parts).toMatchObject([{ state: 'attempt_started' }]);
  const after = await bot.outbox.find({ id: before.id });
  expect(after).toMatchObject({ state: 'completed', payload: undefined });
  expect(JSON.parse(after.progress).parts).toMatchObject([
    { state: 'sent', receipt: { platformMessageIds: ['p1'] } },
  ]);
  expect(bot.events).toContainEqual(
    expect.objectContaining({ type: 'sender.sent', id: before.id }),
  );
});

test('long text goes in parts with keys of their own, and a retry resumes at the first unsent one', async () => {
  const bot = await startBot({
    message: { limits: { text: { max: 8, unit: 'bytes' } } },
    answer: failOn([2], notDispatched()),
  });
  await bot.say('ééé ààà ööö');
  await bot.clock.advance(1000);
  expect(bot.texts().map((text) => text.trim())).toEqual(['ééé', 'ààà', 'ööö']);
  const keys = bot.calls.map(({ idempotencyKey }) => idempotencyKey);
  expect([
    new Set(keys).size,
    keys[1] === keys[2],
    keys.every((key) => /^[\w-]{1,25}$/.test(key)),
  ]).toEqual([3, true, true]);
});

test('each attachment is one call, and channelData selects the payload call', async () => {
  const bot = await startBot({
    onMessage(_, turn) {
      turn.reply({ text: 'look', mediaUrls: ['https://host.test/1', 'https://host.test/2'] });
      turn.reply({ text: 'pick', channelData: { buttons: [] } });
    },
  });
  await bot.say('a');
  expect(
    bot.posts.map(({ text, mediaUrl, payload }) => [text, mediaUrl, payload?.channelData]),
  ).toEqual([
    ['look', 'https://host.test/1', undefined],
    ['', 'https://host.test/2', undefined],
    ['pick', undefined, { buttons: [] }],
  ]);
});

test('a passing failure is tried 8 times, holding back its own destination only', async () => {
  const bot = await startBot({
    answer: ({ text }, post) => (text === 'stuck' ? Promise.reject(notDispatched()) : post()),
  });
  await bot.say('stuck');
  await bot.say('behind');
  await bot.say('elsewhere', { to: 'other' });
  expect(bot.texts()).toEqual(['elsewhere']);
  await bot.clock.advance(200_000);
  expect(since(bot.calls.filter(({ text }) => text === 'stuck'))).toEqual(
    [0, 1, 3, 7, 15, 31, 63, 127].map((s) => s * 1000),
  );
  expect(bot.texts()).toEqual(['elsewhere', 'behind']);
  expect(await bot.dead('out')).toMatchObject([
    { reason: 'retry-limit-exceeded', lastError: 'connection refused' },
  ]);
});

test("a final refusal ends the message at once; an operator's retry goes last and resumes it", async () => {
  const bot = await startBot({
    message: { limits: { text: { max: 4, unit: 'utf16' } } },
    answer: failOn([2], rejected({ retryable: false })),
  });
  await bot.say('one two six');
  await bot.say('next');
  const [dead] = await bot.dead('out');
  expect(dead).toMatchObject({ reason: 'rejected', attempts: 1 });
  await bot.outbox.resubmit({ now: bot.clock.now(), id: dead.id });
  await bot.clock.advance(0);
  expect(bot.texts().map((text) => text.trim())).toEqual(['one', 'next', 'two', 'six']);
});

test('only a refusal of markup is answered with plain text, and only once', async () => {
  const bot = await startBot({
    answer: failOn([1, 3, 4], rejected({ retryable: false, markup: true })),
  });
  await bot.say('*a');
  await bot.say('*b');
  expect(bot.calls.map(({ text, plain }) => [text, plain])).toEqual([
    ['*a', undefined],
    ['*a', true],
    ['*b', undefined],
    ['*b', true],
  ]);
  expect(bot.logs.filter(({ text }) => text.includes('sent plain'))).toHaveLength(2);
  expect(await bot.dead('out')).toHaveLength(1);
});

test('rate limits are waited out in full, and spend no attempts', async () => {
  const limit = rejected({ retryable: true, retryAfterMs: 7000 });
  const bot = await startBot({ sending: { maxAttempts: 1 }, answer: failOn([1, 2, 3], limit) });
  await bot.say('a');
  await bot.clock.advance(30_000);
  expect([since(bot.calls), bot.texts()]).toEqual([[0, 7000, 14_000, 21_000], ['a']]);
});

test.each([
  [Number.NaN, 1000],
  [-5, 1000],
  [0, 10],
])('a wait hint of %d is no tight loop', async (retryAfterMs, expected) => {
  const bot = await startBot({ answer: failOn([1], rejected({ retryable: true, retryAfterMs })) });
  await bot.say('a');
  await bot.clock.advance(5000);
  expect(since(bot.calls)).toEqual([0, expected]);
});

test('a limit on the whole account holds every destination, across a restart', async () => {
  const first = await startBot({
    answer: failOn([1], rejected({ retryable: true, retryAfterMs: 60_000, scope: 'account' })),
  });
  await first.say('a');
  await first.say('b', { to: 'other' });
  await first.stop();
  const second = await startBot({ store: first.store, clock: first.clock });
  await first.clock.advance(120_000);
  expect(since([...first.calls, ...second.calls])).toEqual([0, 60_000, 60_000]);
});

test("calls keep to the adapter's pace, by destination and overall", async () => {
  const bot = await startBot({
    message: { limits: { pace: { perDestinationMs: 1000, overallMs: 100 } } },
  });
  await Promise.all([
    bot.say('a1'),
    bot.say('a2'),
    bot.say('b1', { to: 'b' }),
    bot.say('c1', { to: 'c' }),
  ]);
  await bot.clock.advance(5000);
  expect([bot.texts(), since(bot.posts)]).toEqual([
    ['a1', 'b1', 'c1', 'a2'],
    [0, 100, 200, 1000],
  ]);
});

test('a destination that must wait does not hold back the others', async () => {
  const limits = {
    text: { max: 4, unit: 'utf16' },
    pace: { perDestinationMs: 1000, overallMs: 100 },
  };
  const bot = await startBot({ message: { limits } });
  await bot.say('one two');
  await bot.say('b', { to: 'b' });
  await bot.clock.advance(5000);
  expect(since(bot.posts)).toEqual([0, 100, 1000]);
});

test('nothing is sent while the link is down, and that time spends no attempts', async () => {
  let isUp = true;
  let dial;
  const transport = {
    connect: async (made) => (isUp ? ((dial = made), {}) : Promise.reject(new Error('down'))),
  };
  const bot = await startBot({
    endpoint: { transport, heartbeat: { intervalMs: 0 } },
    sending: { maxAttempts: 1 },
    answer(_, post, n) {
      if (n > 1) return post();
      isUp = false;
      dial.closed();
      throw notDispatched();
    },
  });
  await bot.say('a');
  await bot.clock.advance(600_000);
  expect(bot.calls).toHaveLength(1);
  isUp = true;
  await bot.clock.advance(61_000);
  expect(bot.texts()).toEqual(['a']);
});

test('a reply that expires is set aside instead of being sent late', async () => {
  const bot = await startBot({
    onMessage: (_, turn) => turn.reply('now', { expiresInMs: 2000 }),
    answer: failOn([1, 2], notDispatched()),
  });
  await bot.say('a');
  await bot.clock.advance(10_000);
  expect([bot.texts(), await bot.dead('out')]).toMatchObject([[], [{ reason: 'expired' }]]);
});

describe('a send whose outcome is unknown', () => {
  test('is parked by default, and later messages go on', async () => {
    const bot = await startBot({ answer: loseFirstAnswer });
    await bot.say('a');
    await bot.say('b');
    await bot.clock.advance(600_000);
    expect([bot.texts(), await bot.dead('out')]).toMatchObject([
      ['a', 'b'],
      [{ reason: 'parked', lastError: 'socket hang up' }],
    ]);
    expect(bot.events).toContainEqual(expect.objectContaining({ type: 'sender.parked' }));
  });

  test('includes a call that is never answered', async () => {
    const bot = await startBot({ answer: () => gate().opened });
    await bot.say('a');
    await bot.clock.advance(30_000);
    expect([bot.calls[0].signal.aborted, await bot.dead('out')]).toMatchObject([
      true,
      [{ reason: 'parked' }],
    ]);
  });

  test.each([
    ['resend', undefined, 2],
    [undefined, 'resend', 2],
    ['resend', 'park', 1],
  ])(
    "follows the adapter's policy %s unless the application says %s",
    async (adapters, onUnknown, calls) => {
      const bot = await startBot({
        answer: loseFirstAnswer,
        onUnknown,
        message: { durableFinal: { onUnknown: adapters } },
      });
      await bot.say('a');
      await bot.clock.advance(10_000);
      expect(bot.calls).toHaveLength(calls);
    },
  );

  test('is repeated under its key inside the window, counted from the first call, and parked outside it', async () => {
    const answer = () => Promise.reject(new Error('reset'));
    const bot = await startBot({
      answer,
      message: { durableFinal: { idempotencyWindowMs: 5000 } },
    });
    await bot.say('a');
    await bot.clock.advance(60_000);
    expect([since(bot.calls), new Set(bot.calls.map((call) => call.idempotencyKey)).size]).toEqual([
      [0, 1000, 3000],
      1,
    ]);
    expect(await bot.dead('out')).toMatchObject([{ reason: 'parked' }]);
  });

  test('stays unknown when its repeat never leaves', async () => {
    const answer = (_, __, n) => Promise.reject(n === 1 ? new Error('reset') : notDispatched());
    const bot = await startBot({
      answer,
      message: { durableFinal: { idempotencyWindowMs: 2000 } },
    });
    await bot.say('a');
    await bot.clock.advance(600_000);
    expect([bot.calls.length, await bot.dead('out')]).toMatchObject([2, [{ reason: 'parked' }]]);
  });

  async function reconciled(answers, settleMs = 5000) {
    const asked = [];
    async function reconcileUnknownSend(context) {
      const answer =
        answers[Math.min(asked.push({ ...context, at: bot.clock.now() }), answers.length) - 1];
      return answer instanceof Error ? Promise.reject(answer) : answer;
    }
    const bot = await startBot({
      answer: failOn([1], new Error('reset')),
      message: { durableFinal: { reconcileUnknownSend, settleMs } },
    });
    await bot.say('a');
    await bot.say('b');
    await bot.clock.advance(900_000);
    return { bot, asked };
  }

  test('is recorded when the platform has it', async () => {
    const { bot, asked } = await reconciled([{ status: 'sent', ...receipt('found') }]);
    const { idempotencyKey, at } = bot.calls[0];
    expect(asked).toMatchObject([
      {
        channel: 'chat',
        accountId: 'default',
        to: 'room',
        part: { text: 'a' },
        idempotencyKey,
        platformSendStartedAt: at,
      },
    ]);
    expect(bot.texts()).toEqual(['b']);
    expect((await bot.outbox.find({ id: asked[0].queueId })).progress).toContain('found');
  });

  test('is sent again only once the platform lacks it after the settling time', async () => {
    const { bot, asked } = await reconciled([{ status: 'not_sent' }]);
    expect([since([bot.calls[0], ...asked]), since(bot.calls), bot.texts()]).toEqual([
      [0, 1000, 5000],
      [0, 5000, 5000],
      ['a', 'b'],
    ]);
  });

  test.each([
    ['a throw', new Error('down'), 7],
    ['a retryable doubt', { status: 'unresolved', retryable: true }, 7],
    ['a final doubt', { status: 'unresolved' }, 1],
  ])('is parked, within the budget, after %s', async (_, answer, asks) => {
    const { bot, asked } = await reconciled([answer]);
    expect([asked.length, bot.texts(), await bot.dead('out')]).toMatchObject([
      asks,
      ['b'],
      [{ reason: 'parked' }],
    ]);
  });

  test('includes a call that a stop cut short', async () => {
    const first = await startBot({ answer: () => gate().opened });
    await first.say('a');
    await first.stop();
    const second = await startBot({ store: first.store, clock: first.clock });
    await second.clock.advance(0);
    expect([second.calls, await second.dead('out')]).toMatchObject([[], [{ reason: 'parked' }]]);
  });
});

test('a plain send hook is wrapped into the same outbox', async () => {
  const requests = [];
  const send = (request) => (requests.push(request) === 1 ? 'id-1' : '');
  const bot = await startBot({ endpoint: { message: undefined, send } });
  await bot.say('a', { conversation: { id: '42', kind: 'private' } });
  await bot.say('b');
  expect(requests[0]).toMatchObject({
    conversation: { kind: 'private', id: '42' },
    payload: { text: 'a' },
    idempotencyKey: expect.any(String),
  });
  expect(await bot.dead('out')).toMatchObject([
    { reason: 'parked', lastError: expect.stringMatching(/no message id/) },
  ]);
});
