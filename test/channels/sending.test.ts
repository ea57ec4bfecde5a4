import { getEventListeners } from 'node:events';
import * as channels from 'hawser/channels';
import { PlatformMessageNotDispatchedError, PlatformMessageRejectedError } from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, test, vi } from 'vitest';
import { faultyStore, startBot } from '../support/chat-platform.ts';
import { gate, receipt, startSender, stepUntil, watch } from './harness.ts';

const refusal = new PlatformMessageRejectedError('No.', { retryable: false });
const notDispatched = new PlatformMessageNotDispatchedError('No route.');
const reset = new Error('Reset.');
const boom = () => Promise.reject(new Error('Boom.'));

/** Fails the first `times` calls that carry `text`. */
const failing =
  (text, error, times = Infinity) =>
  (call, perform) =>
    call.text === text && times-- > 0 ? Promise.reject(error) : perform();

describe('a batch', () => {
  test('goes out call by call, each with its context, and is answered with one receipt', async () => {
    const cfg = { region: 'eu' };
    const { send, trace, calls } = await startSender({
      cfg,
      adapter: { limits: { text: { max: 4, unit: 'utf16' } } },
    });
    const result = await send(
      ['one two', { mediaUrls: ['u1', 'u2'] }, { text: 'pick', channelData: { k: 1 } }],
      { threadId: 't', replyToId: 'q', silent: true },
    );
    expect(trace()).toEqual(['text one ', 'text two', 'media ', 'media ', 'payload pick']);
    expect(calls[0]).toMatchObject({
      cfg,
      to: 'room',
      accountId: 'default',
      threadId: 't',
      replyToId: 'q',
      silent: true,
      signal: expect.any(AbortSignal),
    });
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(5);
    expect(result).toMatchObject({
      status: 'sent',
      deliveryIntentId: expect.any(String),
      receipt: { platformMessageIds: ['p1', 'p2', 'p3', 'p4', 'p5'], threadId: 't' },
      payloadOutcomes: [0, 1, 2].map((index) => ({ index, status: 'sent' })),
    });
  });

  test.each([
    [['bad', 'b'], {}, { status: 'failed', stage: 'platform_send' }, '0 failed'],
    [['a', 'bad', 'c'], {}, { status: 'partial_failed', sentBeforeError: true }, '0 sent,1 failed'],
    [
      [' ', 'bad', 'c'],
      { bestEffort: true },
      { status: 'partial_failed' },
      '0 suppressed,1 failed,2 sent',
    ],
  ])('of %j with %j returns its failure', async (texts, params, expected, outcomes) => {
    const { send } = await startSender({ answer: failing('bad', refusal) });
    const result = await send(texts, params);
    expect(result).toMatchObject(expected);
    expect(result.error).toBe(refusal);
    expect(result.payloadOutcomes.map(({ index, status }) => `${index} ${status}`).join()).toBe(
      outcomes,
    );
  });

  test.each([
    ['no_visible_payload', ' ', undefined, undefined],
    ['cancelled_by_message_sending_hook', 'a', { cancel: true }, undefined],
    ['empty_after_message_sending_hook', 'a', { content: '' }, undefined],
    ['adapter_returned_no_send', 'a', undefined, { outcome: 'not_sent' }],
    ['adapter_returned_no_identity', 'a', undefined, receipt(' ')],
  ])('is suppressed as %s', async (reason, text, hooked, answered) => {
    const { send, hooks } = await startSender({ answer: () => answered });
    hooks.on('message_sending', () => hooked);
    expect(await send(text)).toMatchObject({
      status: 'suppressed',
      reason,
      receipt: { platformMessageIds: [] },
      payloadOutcomes: [{ index: 0, status: 'suppressed', reason }],
    });
  });

  test("quotes in the first part of a payload, preferring the payload's own id", async () => {
    const { send, calls } = await startSender({
      adapter: { limits: { text: { max: 4, unit: 'utf16' } } },
    });
    await send(
      [
        { text: 'one two', replyToId: 'own' },
        { text: 'six', replyToId: 'next' },
      ],
      { replyToId: 'batch' },
    );
    expect(calls.map(({ replyToId }) => replyToId)).toEqual(['own', undefined, 'next']);
  });

  test('says of a failed payload whether part of it was sent', async () => {
    const { send } = await startSender({
      answer: failing('bad', refusal),
      adapter: { limits: { text: { max: 4, unit: 'utf16' } } },
    });
    const failed = { status: 'failed', stage: 'platform_send', error: refusal };
    expect((await send(['bad', 'one bad'], { bestEffort: true })).payloadOutcomes).toEqual([
      { ...failed, index: 0, sentBeforeError: false },
      { ...failed, index: 1, sentBeforeError: true },
    ]);
  });

  test('is queued at once while the link is down', async () => {
    const transport = { connect: boom };
    const { runtime, clock, calls } = await startBot({ endpoint: { transport } });
    const sent = watch(
      channels.sendDurableMessageBatch({
        runtime,
        channel: 'chat',
        to: 'r',
        payloads: [{ text: 'a' }],
      }),
    );
    await clock.advance(0);
    expect([sent.value?.status, calls]).toEqual(['queued', []]);
  });

  test("is the outbox's alone once it is queued, and lets go of the caller's signal", async () => {
    const { send, clock, shown } = await startSender({ answer: failing('a', notDispatched, 1) });
    const controller = new AbortController();
    expect((await send('a', { signal: controller.signal })).status).toBe('queued');
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
    controller.abort();
    await clock.advance(1000);
    expect(shown()).toEqual(['a']);
  });

  test('waits at most 10 minutes between attempts by default', async () => {
    const times = [];
    const { send, clock } = await startSender({
      sending: { baseMs: 700_000 },
      answer: () => (times.push(clock.now()), Promise.reject(notDispatched)),
    });
    await send('a');
    await clock.advance(600_000);
    expect(times.map((at) => at - times[0])).toEqual([0, 600_000]);
  });

  test('is queued as soon as it or one ahead must wait, and can be awaited by its id', async () => {
    const { send, account, clock, shown } = await startSender({
      answer: failing('b', notDispatched, 1),
    });
    const before = clock.now();
    const first = await send(['a', 'b']);
    const second = await send('c');
    expect(first).toMatchObject({ status: 'queued', results: [{ messageId: 'p1' }] });
    expect([second.status, clock.now()]).toEqual(['queued', before]);
    const intent = { ...account, deliveryIntentId: second.deliveryIntentId };
    expect((await channels.getDurableSend(intent)).status).toBe('queued');
    expect((await stepUntil(clock, channels.waitForDurableSend(intent))).status).toBe('sent');
    expect(shown()).toEqual(['a', 'b', 'c']);
    expect(await channels.getDurableSend({ ...account, deliveryIntentId: 'no' })).toBeUndefined();
  });

  test('is queued when a part behind its own pace fails for the moment', async () => {
    const { send } = await startSender({
      answer: failing('b', notDispatched),
      adapter: { limits: { pace: { perDestinationMs: 100 } } },
    });
    expect((await send('a')).status).toBe('sent');
    expect((await send('b')).status).toBe('queued');
  });

  test('is parked with what follows an unknown part, and can be listed, retried or discarded', async () => {
    const { send, account, clock, shown } = await startSender({ answer: failing('b', reset, 2) });
    const result = await send(['a', 'b', 'c'], { deliveryIntentId: 'i', bestEffort: true });
    expect(result).toMatchObject({ status: 'unknown', error: reset, results: [{}] });
    await send('b', { deliveryIntentId: 'j' });
    await send('later');
    expect(await channels.listFailedSends(account)).toMatchObject([
      { deliveryIntentId: 'i', to: 'room', reason: 'parked', result: { status: 'unknown' } },
      { deliveryIntentId: 'j', text: 'b' },
    ]);
    expect(await channels.discardFailedSend({ ...account, deliveryIntentId: 'j' })).toBe(true);
    expect(await channels.retryFailedSend({ ...account, deliveryIntentId: 'i' })).toBe(true);
    await clock.advance(0);
    expect(shown()).toEqual(['a', 'later', 'b', 'c']);
    expect(await channels.listFailedSends(account)).toEqual([]);
  });

  test('is sent once for one id, whether the first is running or done', async () => {
    const { send, shown } = await startSender();
    const again = (text) => send(text, { deliveryIntentId: 'i' });
    const results = [...(await Promise.all([again('a'), again('b')])), await again('c')];
    expect(results.map(({ receipt }) => receipt.primaryPlatformMessageId).join()).toBe('p1,p1,p1');
    expect(shown()).toEqual(['a']);
  });

  test('is removed by an abort before the call, and unharmed by one after', async () => {
    const held = gate();
    const { account, clock, shown, outbox } = await startSender({
      answer: (_, perform) => held.opened.then(perform),
    });
    const controller = new AbortController();
    const [running, waiting] = ['a', 'b'].map((text) =>
      channels.sendDurableMessageBatch({
        ...account,
        to: 'room',
        payloads: [{ text }],
        deliveryIntentId: text,
        signal: controller.signal,
      }),
    );
    await clock.advance(0);
    controller.abort();
    expect(await waiting).toMatchObject({ status: 'failed', stage: 'queue' });
    held.open();
    expect((await running).status).toBe('sent');
    expect([shown(), await outbox.find({ id: 'b' })]).toEqual([['a'], undefined]);
  });

  test('is removed by an abort that comes after its attempt was stored, just before the call', async () => {
    const controller = new AbortController();
    const { send, clock, calls, outbox } = await startSender({
      adapter: { send: { lifecycle: { beforeSendAttempt: () => controller.abort() } } },
    });
    const result = await send('a', { deliveryIntentId: 'i', signal: controller.signal });
    await clock.advance(60_000);
    expect([result.status, calls, await outbox.find({ id: 'i' })]).toEqual([
      'failed',
      [],
      undefined,
    ]);
  });

  test.each([
    [undefined, { status: 'failed', stage: 'queue', error: { code: 'store_full' } }, []],
    ['best_effort', { status: 'sent', deliveryIntentId: undefined }, ['a']],
  ])('that cannot be stored, with durability %s, is %j', async (durability, result, posted) => {
    const { send, store, shown, logs } = await startSender();
    store.failing.add('append');
    expect(await send('a', { durability })).toMatchObject(result);
    expect(shown()).toEqual(posted);
    expect(logs.filter(({ text }) => text.includes('without having been stored'))).toHaveLength(
      posted.length,
    );
  });

  test('goes through a runtime as through a sender, and names the accounts when it finds none', async () => {
    const { runtime, texts } = await startBot();
    const send = (channel) =>
      channels.sendDurableMessageBatch({ runtime, channel, to: 'r', payloads: [{ text: 'a' }] });
    expect([(await send('chat')).status, texts()]).toEqual(['sent', ['a']]);
    expect((await send('mail')).error.message).toContain('Use one of: chat~default');
  });
});

describe('hooks', () => {
  test('run around storage and the call in a fixed order', async () => {
    const steps = [];
    const note = (name) => async (context) => {
      const row = await outbox.find({ id: 'i' });
      steps.push([name, row?.state, context.attemptToken].filter(Boolean).join(' '));
      return name === 'before' ? 'token' : undefined;
    };
    const { send, hooks, outbox } = await startSender({
      answer: (_, perform) => note('call')({}).then(perform),
      adapter: {
        durableFinal: { admitDeferredDelivery: ({ phase }) => void steps.push(phase) },
        send: { lifecycle: { beforeSendAttempt: note('before'), afterCommit: note('commit') } },
      },
    });
    hooks.on('message_sending', note('sending'));
    hooks.on('message_sent', note('sent'));
    await send('a', { deliveryIntentId: 'i' });
    expect(steps.join()).toBe(
      'live,sending,before claimed,call claimed,commit completed token,sent completed',
    );
  });

  test('that only observe are logged when they throw, and change nothing', async () => {
    const lifecycle = {
      beforeSendAttempt: ({ text }) => `for ${text}`,
      afterSendSuccess: vi.fn(boom),
      afterSendFailure: vi.fn(boom),
      afterCommit: boom,
    };
    const { send, hooks, logs } = await startSender({
      answer: failing('bad', refusal),
      adapter: { send: { lifecycle } },
    });
    const sent = vi.fn(boom);
    hooks.on('message_sent', sent);
    expect([(await send('a')).status, (await send('bad')).error]).toEqual(['sent', refusal]);
    expect(lifecycle.afterSendSuccess.mock.calls).toMatchObject([[{ attemptToken: 'for a' }]]);
    expect(lifecycle.afterSendFailure.mock.calls).toMatchObject([
      [{ attemptToken: 'for bad', error: refusal }],
    ]);
    expect(sent.mock.calls.flat()).toMatchObject([
      { content: 'a', success: true, messageId: 'p1' },
      { content: 'bad', success: false, error: 'No.' },
    ]);
    expect(logs.flatMap(({ hook }) => hook ?? []).join()).toBe(
      'afterSendSuccess,afterCommit,message_sent,afterSendFailure,message_sent',
    );
  });

  test('modify by priority and then registration, once however often the send is tried', async () => {
    const { send, hooks, clock, trace } = await startSender({
      answer: failing('>cab', notDispatched, 1),
    });
    const append = (letter, priority?) =>
      hooks.on('message_sending', ({ content }) => ({ content: content + letter }), { priority });
    append('a');
    append('b');
    append('c', 5);
    append('removed')();
    await send('>');
    await clock.advance(1000);
    expect(trace()).toEqual(['text >cab', 'text >cab']);
  });

  test('are refused with a misspelt option', async () => {
    const { hooks } = await startSender();
    expect(() => hooks.on('message_sent', () => {}, { priorty: 1 })).toThrow(
      'hooks.on: unknown key "priorty". Did you mean "priority"?',
    );
  });

  test('cancel one payload for good, and say why', async () => {
    const { send, hooks, shown } = await startSender();
    const hookEffect = { cancelReason: 'rude', metadata: { score: 9 } };
    const later = vi.fn();
    hooks.on(
      'message_sending',
      ({ content }) => content === 'a' && { cancel: true, ...hookEffect },
    );
    hooks.on('message_sending', later);
    expect((await send(['a', 'b'])).payloadOutcomes).toMatchObject([
      { index: 0, status: 'suppressed', hookEffect },
      { index: 1, status: 'sent' },
    ]);
    expect([shown(), later.mock.calls.length]).toEqual([['b'], 1]);
  });

  test('fail the send when a modifying one throws', async () => {
    const { send, hooks, calls } = await startSender();
    hooks.on('message_sending', boom);
    const result = await send('a', { durability: 'best_effort' });
    expect([result.status, result.error.message, calls]).toEqual(['failed', 'Boom.', []]);
  });

  test('let no batch overtake a longer one that was made before it', async () => {
    const { account, hooks, clock, shown } = await startSender();
    hooks.on('message_sending', () => {});
    for (const texts of [['a', 'b', 'c', 'd'], ['e']]) {
      const payloads = texts.map((text) => ({ text }));
      void channels.sendDurableMessageBatch({ ...account, to: 'room', payloads });
    }
    await clock.advance(0);
    expect(shown().join('')).toBe('abcde');
  });
});

describe('a send context', () => {
  const params = (account, more?) => ({ ...account, to: 'r', payloads: [{ text: 'a' }], ...more });
  const callbacks = () => ({
    onPreviewUpdate: vi.fn(),
    onEditReceipt: vi.fn(() => 'edited'),
    onDeleteReceipt: vi.fn(),
    onCommitReceipt: vi.fn(),
    onSendFailure: vi.fn(boom),
  });

  test('hands each step to its callback, and returns what the run returns', async () => {
    const { account } = await startSender();
    const on = callbacks();
    const edited = await channels.withDurableMessageSendContext(
      params(account, on),
      async (ctx) => {
        const rendered = await ctx.render();
        await ctx.previewUpdate(rendered);
        const { receipt } = await ctx.send(rendered);
        await ctx.delete(receipt);
        await ctx.commit(receipt);
        return ctx.edit(receipt, rendered);
      },
    );
    expect(edited).toBe('edited');
    expect(Object.values(on).map(({ mock }) => mock.calls.length)).toEqual([1, 1, 1, 1, 0]);
    expect(on.onCommitReceipt.mock.calls).toMatchObject([[{ primaryPlatformMessageId: 'p1' }]]);
  });

  test.each(['edit', 'delete'])(
    'cannot %s without its callback, and reports that',
    async (step) => {
      const { account } = await startSender();
      const onSendFailure = vi.fn(boom);
      await expect(
        channels.withDurableMessageSendContext(params(account, { onSendFailure }), (ctx) =>
          ctx[step](),
        ),
      ).rejects.toThrow(`cannot ${step}`);
      expect(onSendFailure.mock.calls).toMatchObject([[{ code: 'no_callback' }]]);
    },
  );

  test.each([
    ['a', undefined, [1, 0]],
    [' ', undefined, [1, 0]],
    ['bad', refusal, [0, 1]],
    ['bad', notDispatched, [0, 0]],
    ['bad', reset, [0, 0]],
  ])('of a batch of %j that meets %s commits and fails %j times', async (text, error, counts) => {
    const { send } = await startSender({ answer: failing('bad', error) });
    const on = callbacks();
    await send(text, on);
    expect([on.onCommitReceipt, on.onSendFailure].map(({ mock }) => mock.calls.length)).toEqual(
      counts,
    );
  });
});

describe('recovery', () => {
  test('resumes every account in the next sender, when it is due', async () => {
    const { send, stop, store, clock } = await startSender({ answer: failing('b', notDispatched) });
    await send(['a', 'b'], { accountId: 'second' });
    await stop();
    const { calls } = await startSender({ store, clock });
    await clock.advance(999);
    expect(calls).toEqual([]);
    await clock.advance(1);
    expect(calls).toMatchObject([{ text: 'b', accountId: 'second' }]);
  });

  test('leaves alone an intent that another sender holds', async () => {
    const held = gate();
    const first = await startSender({
      sending: { timeoutMs: 600_000 },
      answer: (_, perform) => held.opened.then(perform),
    });
    const { account, store, clock } = first;
    const sent = watch(
      channels.sendDurableMessageBatch({ ...account, to: 'r', payloads: [{ text: 'a' }] }),
    );
    await clock.advance(0);
    const second = await startSender({ store, clock, onUnknown: 'resend' });
    await clock.advance(60_000);
    held.open();
    await clock.advance(0);
    expect([sent.value.status, second.calls]).toEqual(['sent', []]);
  });

  test('signals a sender whose lease was taken, and records nothing of its late answer', async () => {
    const held = gate();
    const { account, clock, calls, outbox } = await startSender({
      answer: (_, perform) => held.opened.then(perform),
    });
    const intent = { ...account, deliveryIntentId: 'i' };
    void channels.sendDurableMessageBatch({ ...intent, to: 'r', payloads: [{ text: 'a' }] });
    await clock.advance(0);
    await outbox.sweep({ now: clock.now() + 20_000, tokens: [], leaseMs: 1 });
    await clock.advance(5000);
    expect(calls[0].signal.aborted).toBe(true);
    held.open();
    await clock.advance(0);
    expect([(await channels.getDurableSend(intent)).status, calls.length]).toEqual(['unknown', 1]);
  });

  test('makes no call while its attempt cannot be stored, and one when it can', async () => {
    const store = faultyStore();
    const { send, clock, calls } = await startSender({
      store,
      answer: ({ text }, perform) => (text === 'a' && store.failing.add('exchange'), perform()),
    });
    expect((await send(['a', 'b'])).status).toBe('queued');
    await clock.advance(10_000);
    expect(calls.map(({ text }) => text)).toEqual(['a']);
    store.failing.clear();
    await clock.advance(10_000);
    expect(calls.map(({ text }) => text)).toEqual(['a', 'b']);
  });

  test('caps a wait that is beyond the range of timers, which would end it at once', async () => {
    const clock = createSteppingClock();
    const timers = vi.spyOn(clock, 'setTimeout');
    const retryAfterMs = 2 ** 32;
    const limit = new PlatformMessageRejectedError('Slow.', { retryable: true, retryAfterMs });
    const { send, calls, outbox } = await startSender({ clock, answer: failing('a', limit) });
    const dueAt = clock.now() + 2 ** 31 - 1;
    await send('a');
    await clock.advance(60_000);
    expect(Math.max(...timers.mock.calls.map(([, delayMs]) => delayMs))).toBe(2 ** 31 - 1);
    expect(await outbox.lanes({ lane: 'room', limit: 1 })).toMatchObject([{ head: { dueAt } }]);
    expect(calls).toHaveLength(1);
  });

  test('tells the reconciler all that it needs', async () => {
    const reconcileUnknownSend = vi.fn(async () => ({ status: 'sent', ...receipt('found') }));
    const { send, clock, calls, account } = await startSender({
      cfg: 'config',
      answer: failing('a', reset),
      adapter: { durableFinal: { reconcileUnknownSend } },
    });
    const platformSendStartedAt = clock.now();
    await send('a', { deliveryIntentId: 'i', threadId: 't', replyToId: 'q' });
    await clock.advance(1000);
    expect(reconcileUnknownSend.mock.calls.flat()).toMatchObject([
      {
        cfg: 'config',
        queueId: 'i',
        channel: 'chat',
        to: 'room',
        accountId: 'default',
        part: { kind: 'text', text: 'a' },
        idempotencyKey: calls[0].idempotencyKey,
        platformSendStartedAt,
        replyToId: 'q',
        threadId: 't',
      },
    ]);
    expect(await channels.getDurableSend({ ...account, deliveryIntentId: 'i' })).toMatchObject({
      receipt: { primaryPlatformMessageId: 'found' },
    });
  });
});

describe("an adapter's admission", () => {
  const rejectIn =
    (wanted) =>
    ({ phase }) =>
      phase === wanted
        ? { status: 'permanent_rejection', reason: 'Banned.' }
        : { status: 'allowed' };

  test.each(['required', 'best_effort'])(
    'stops a %s send before anything happens',
    async (durability) => {
      const admitDeferredDelivery = vi.fn(rejectIn('live'));
      const { send, hooks, calls, store } = await startSender({
        cfg: 'config',
        adapter: { durableFinal: { admitDeferredDelivery } },
      });
      const hook = vi.fn();
      hooks.on('message_sending', hook);
      const { status, error } = await send('a', { durability });
      expect([status, error.message]).toEqual(['failed', expect.stringContaining('Banned.')]);
      expect([calls, hook.mock.calls, store.calls.includes('append')]).toEqual([[], [], false]);
      expect(admitDeferredDelivery.mock.calls).toEqual([
        [{ cfg: 'config', channel: 'chat', to: 'room', accountId: 'default', phase: 'live' }],
      ]);
    },
  );

  test('is asked again about what an earlier sender stored and never tried', async () => {
    const { send, stop, store, clock } = await startSender({ answer: failing('a', notDispatched) });
    await send('a');
    await send('untried');
    await stop();
    const { account, calls } = await startSender({
      store,
      clock,
      adapter: { durableFinal: { admitDeferredDelivery: rejectIn('recovery') } },
    });
    await clock.advance(1000);
    expect([calls, await channels.listFailedSends(account)]).toMatchObject([
      [],
      ['a', 'untried'].map((text) => ({ text, reason: 'not_allowed' })),
    ]);
  });

  test('fails a replay without reconciling it', async () => {
    const reconcileUnknownSend = vi.fn();
    const { send, clock, account, calls } = await startSender({
      answer: failing('a', reset),
      adapter: {
        durableFinal: { admitDeferredDelivery: rejectIn('recovery'), reconcileUnknownSend },
      },
    });
    await send('a');
    await clock.advance(1000);
    expect(await channels.listFailedSends(account)).toMatchObject([
      { reason: 'not_allowed', message: 'Banned.', result: { status: 'failed' } },
    ]);
    expect([calls.length, reconcileUnknownSend.mock.calls]).toEqual([1, []]);
  });
});
