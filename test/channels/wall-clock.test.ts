import { createLivePreview, isRecentOutboundMessageIdentity } from 'hawser/channels';
import {
  createSender,
  PlatformMessageRejectedError,
  sendDurableMessageBatch,
} from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { faultyStore } from '../support/chat-platform.ts';
import { editablePlatform, startMonitor, startSender } from './harness.ts';

const HOUR_MS = 3_600_000;

/** A clock as an application would write one, with nothing but `now` and the timers. */
function plainClock() {
  const timers = createSteppingClock();
  let offset = 0;
  return {
    now: () => timers.now() + offset,
    setTimeout: (callback, delayMs) => timers.setTimeout(callback, delayMs),
    clearTimeout: (timer) => timers.clearTimeout(timer),
    advance: (ms: number) => timers.advance(ms),
    next: () => timers.next(),
    stepWall: (ms: number) => (offset += ms),
  };
}

const limited = (retryAfterMs: number, scope = 'destination') =>
  new PlatformMessageRejectedError('Slow down.', { retryable: true, retryAfterMs, scope });

/** Fails the first call, and performs the rest. */
function failOnce(error: Error) {
  const errors = [error];
  return (_call, perform) => (errors.length > 0 ? Promise.reject(errors.pop()) : perform());
}

describe.each([
  ['a plain clock', 'back', plainClock, -HOUR_MS],
  ['a plain clock', 'forward', plainClock, HOUR_MS],
  ['the stepping clock', 'back', createSteppingClock, -HOUR_MS],
  ['the stepping clock', 'forward', createSteppingClock, HOUR_MS],
])('when %s is set an hour %s', (_clock, _way, createClock, stepMs) => {
  /** Steps the clock, then expects one more call after just `waitMs`, although the outbox is woken. */
  async function expectWait({ clock, calls, account }, waitMs: number) {
    const count = () => calls.filter((call) => call.to === 'room').length;
    const before = count();
    clock.stepWall(stepMs);
    void sendDurableMessageBatch({ ...account, to: 'elsewhere', payloads: [{ text: 'wake' }] });
    await clock.advance(waitMs - 1);
    expect(count()).toBe(before);
    await clock.advance(1);
    expect(count()).toBe(before + 1);
  }

  test('calls keep their pace', async () => {
    const limits = { pace: { perDestinationMs: 1000, overallMs: 30 } };
    const { clock, send, calls } = await startSender({ clock: createClock(), adapter: { limits } });
    await send('one');
    clock.stepWall(stepMs);
    const before = clock.now();
    await send('two');
    expect([calls.length, clock.now() - before]).toEqual([2, 1000]);
  });

  test.each([
    ['a backoff', new PlatformMessageRejectedError('Busy.', { retryable: true }), 1000],
    ["a destination's rate limit", limited(7000), 7000],
    ["an account's rate limit", limited(7000, 'account'), 7000],
  ])('%s lasts as long as was asked', async (_, error, waitMs) => {
    const made = await startSender({ clock: createClock(), answer: failOnce(error) });
    await made.send('one');
    await expectWait(made, waitMs);
  });

  test('a lost send is not repeated before its settling time, nor long after', async () => {
    const asked = [];
    const reconcileUnknownSend = async (context) => (asked.push(context), { status: 'not_sent' });
    const made = await startSender({
      clock: createClock(),
      answer: failOnce(new Error('The connection was reset.')),
      adapter: { durableFinal: { reconcileUnknownSend, settleMs: 5000 } },
    });
    const sentAt = made.clock.now();
    await made.send('one');
    await expectWait(made, 5000);
    expect(asked.at(-1)).toMatchObject({
      elapsedMs: 5000,
      platformSendStartedAt: sentAt + Math.min(0, stepMs),
    });
  });

  test('a lost send is not repeated once the platform has forgotten its key', async () => {
    const { clock, send, calls, outbox } = await startSender({
      clock: createClock(),
      answer: failOnce(new Error('The connection was reset.')),
      adapter: { durableFinal: { idempotencyWindowMs: 3000 } },
      sending: { baseMs: 5000 },
    });
    await send('one', { deliveryIntentId: 'lost' });
    clock.stepWall(stepMs);
    await clock.advance(5000);
    expect(await outbox.find({ id: 'lost' })).toMatchObject({ reason: 'parked' });
    expect(calls).toHaveLength(1);
  });

  test('an echo is known for 30 seconds', async () => {
    const { clock, send, account } = await startSender({ clock: createClock() });
    const isEcho = () =>
      isRecentOutboundMessageIdentity({ ...account, conversationId: 'room', messageId: 'p1' });
    await send('one');
    clock.stepWall(stepMs);
    await clock.advance(29_999);
    expect(isEcho()).toBe(true);
    await clock.advance(1);
    expect(isEcho()).toBe(false);
  });

  test('a draft goes on growing', async () => {
    const limits = { pace: { perDestinationMs: 1000 } };
    const { clock, account, shown } = await startSender({
      clock: createClock(),
      adapter: { limits },
    });
    const preview = createLivePreview({ ...account, to: 'room' });
    preview.update('a');
    await clock.advance(0);
    clock.stepWall(stepMs);
    preview.update('ab');
    await clock.advance(1000);
    expect(shown()).toEqual(['ab']);
  });

  test('a delivery is retried after its backoff', async () => {
    const deliver = vi.fn().mockRejectedValueOnce(new Error('Not yet.'));
    const { clock, admit, ids } = await startMonitor({ clock: createClock(), deliver });
    await admit('a');
    clock.stepWall(stepMs);
    await admit('b', 'other');
    await clock.advance(999);
    expect(ids()).toEqual(['a', 'b']);
    await clock.advance(1);
    expect(ids()).toEqual(['a', 'b', 'a']);
  });

  test('receipts are dated by the wall clock', async () => {
    const { clock, account } = await startSender({ clock: createClock() });
    const preview = createLivePreview({ ...account, to: 'room' });
    preview.update('a');
    await clock.advance(0);
    clock.stepWall(stepMs);
    expect((await preview.deliver({ text: 'ab' })).receipt.sentAt).toBe(clock.now());
  });
});

test("an account's stored rate limit is no longer for a clock that was set back", async () => {
  const options = { store: faultyStore(), clock: plainClock() };
  const first = await startSender({ ...options, answer: failOnce(limited(7000, 'account')) });
  await first.send('one');
  await first.stop();
  options.clock.stepWall(-HOUR_MS);
  const second = await startSender(options);
  await second.send('two', { to: 'elsewhere' });
  await options.clock.advance(6999);
  expect(second.shown()).toEqual([]);
  await options.clock.advance(1);
  expect(second.shown()).toContain('two');
});

test('a retry comes on time under fake timers that leave performance.now alone', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const settle = () => createSteppingClock().advance(0);
  const advance = (ms: number) => vi.advanceTimersByTimeAsync(ms).then(settle);
  const { message, shown } = editablePlatform(failOnce(limited(7000)));
  const sender = createSender({ store: faultyStore(), adapter: { id: 'chat', ...message } });
  const send = (to: string) =>
    sendDurableMessageBatch({ runtime: sender, channel: 'chat', to, payloads: [{ text: to }] });
  await send('room');
  await advance(3000);
  await send('elsewhere');
  vi.setSystemTime(Date.now() - HOUR_MS);
  await advance(3999);
  expect(shown()).toEqual(['elsewhere']);
  await advance(1);
  expect(shown()).toEqual(['elsewhere', 'room']);
  await sender.stop();
});
