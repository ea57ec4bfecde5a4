import { bindIngressLifecycleToReplyOptions, IngressAdoptionLostError } from 'hawser/channels';
import { describe, expect, test } from 'vitest';
import { aborted, gate, makeMonitor, never, startMonitor, watch } from './harness.ts';

const boom = () => Promise.reject(new Error('Boom.'));
const deferred = () => ({ kind: 'deferred' });
const completed = () => ({ kind: 'completed' });
const lost = (lifecycle) =>
  expect(lifecycle.onAdopted()).rejects.toBeInstanceOf(IngressAdoptionLostError);

test.each([
  ['returns nothing', () => {}, []],
  ['returns completed', completed, []],
  ['returns deferred', deferred, ['a claimed']],
  ['defers and returns nothing', (l) => l.onDeferred(), ['a claimed']],
  ['defers and returns completed', (l) => (l.onDeferred(), completed()), ['a claimed']],
  ['is finalizing', (l) => l.onAdoptionFinalizing(), ['a claimed']],
  ['returns a failure', () => ({ kind: 'failed-retryable', error: 'No.' }), ['a pending']],
  ['throws', boom, ['a pending']],
  ['abandons', (l) => l.onAbandoned(), ['a pending']],
  ['adopts and then throws', (l) => l.onAdopted().then(boom), []],
  ['adopts and then abandons', (l) => l.onAdopted().then(l.onAbandoned), []],
])('a delivery that %s leaves its event as it should', async (_, deliver, left) => {
  const { admit, unfinished, ids } = await startMonitor({
    deliver: (_raw, lifecycle) => deliver(lifecycle),
  });
  await admit('a');
  expect([await unfinished(), ids()]).toEqual([left, ['a']]);
});

test('a deferred event holds its lane only, until it is adopted, and is never signalled after', async () => {
  const { clock, admit, calls, ids, stop } = await startMonitor({ deliver: deferred });
  await admit('a');
  await admit('b');
  await admit('c', 'other');
  await clock.advance(60_000);
  expect(ids()).toEqual(['a', 'c']);
  const { turnAdoptionLifecycle: bound } = bindIngressLifecycleToReplyOptions(calls[0].lifecycle);
  expect(Object.keys(bound).sort().join()).toBe(
    'abortSignal,admission,onAbandoned,onAdopted,onDeferred',
  );
  await Promise.all([bound.onAdopted(), bound.onAdopted()]);
  await clock.advance(0);
  await stop();
  await bound.onAdopted();
  expect([ids(), bound.abortSignal.aborted, bound.admission]).toEqual([
    ['a', 'c', 'b'],
    false,
    'exclusive',
  ]);
});

test('adoption frees the lane while its call still runs', async () => {
  const { admit, ids } = await startMonitor({ deliver: (_, l) => l.onAdopted().then(never) });
  await admit('a');
  await admit('b');
  expect(ids()).toEqual(['a', 'b']);
});

test('32 deliveries run at once, and what waits for them is neither claimed nor charged', async () => {
  const { monitor, queue, clock, calls } = await startMonitor({ deliver: never });
  for (let id = 0; id < 40; id++) void monitor.admit({ id: `${id}` });
  await clock.advance(0);
  expect(calls).toHaveLength(32);
  expect((await queue.listUnfinished()).slice(32)).toMatchObject(
    Array(8).fill({ state: 'pending', attempts: 0 }),
  );
});

test.each([
  ['returning nothing', () => {}, [{ id: 'a', attempts: 0 }]],
  ['throwing', boom, [{ id: 'a', attempts: 0 }]],
  ['returning completed', completed, []],
  ['adopting', (l) => l.onAdopted(), []],
])('after a stop, %s settles the event as it should', async (_, finish, left) => {
  const { queue, admit, stop } = await startMonitor({
    drain: { retryPolicy: { maxAttempts: 1 } },
    deliver: (_raw, lifecycle) => aborted(lifecycle.abortSignal).then(() => finish(lifecycle)),
  });
  await admit('a');
  await stop();
  expect(await queue.listUnfinished()).toMatchObject(left);
  expect(await queue.listFailed()).toEqual([]);
});

test('a lease is renewed, and an owner whose claim was taken is signalled and writes nothing', async () => {
  const held = gate();
  const { monitor, queue, clock, admit, calls, unfinished } = await startMonitor({
    deliver: () => held.opened.then(completed),
  });
  const sweepAt = (now) => queue.rows.sweep({ now, tokens: [], leaseMs: 1 });
  await admit('a');
  await monitor.pause();
  await clock.advance(60_000);
  expect((await sweepAt(clock.now() + 9000)).recovered).toBe(0);
  expect((await sweepAt(clock.now() + 16_000)).recovered).toBe(1);
  await clock.advance(5000);
  expect(calls[0].lifecycle.abortSignal.aborted).toBe(true);
  held.open();
  await lost(calls[0].lifecycle);
  expect(await unfinished()).toEqual(['a pending']);
});

describe('a failing event', () => {
  test('waits twice as long each time, up to the longest wait, with its lane behind it', async () => {
    const { queue, clock, admit, calls } = await startMonitor({
      drain: { retryPolicy: { maxMs: 10_000 } },
      deliver: ({ id }) => (id === 'a' ? boom() : undefined),
    });
    await admit('a');
    await admit('b');
    await clock.advance(100_000);
    expect(calls.map(({ id, at }) => `${id}${(at - calls[0].at) / 1000}`).join(' ')).toBe(
      'a0 a1 a3 a7 a15 a25 a35 a45 b45',
    );
    expect(await queue.listFailed()).toMatchObject([
      { id: 'a', reason: 'retry-limit-exceeded', message: 'Boom.', attempts: 8 },
    ]);
  });

  test('waits at most 3 minutes by default', async () => {
    const { clock, admit, calls } = await startMonitor({
      drain: { retryPolicy: { baseMs: 100_000 } },
      deliver: boom,
    });
    await admit('a');
    await clock.advance(280_000);
    expect(calls.map(({ at }) => at - calls[0].at)).toEqual([0, 100_000, 280_000]);
  });

  test('keeps its count and its due time for the next monitor', async () => {
    const { store, clock, admit, stop } = await startMonitor({ deliver: boom });
    await admit('a');
    await stop();
    const { calls } = await startMonitor({ store, clock });
    await clock.advance(999);
    expect(calls).toEqual([]);
    await clock.advance(1);
    expect(calls).toMatchObject([{ claim: { attempts: 2, lastError: 'Boom.' } }]);
  });

  test('is set aside only when it is both spent and old enough', async () => {
    const { queue, clock, admit } = await startMonitor({
      drain: { retryPolicy: { maxAttempts: 2, deadLetterMinAgeMs: 5000 } },
      deliver: boom,
    });
    await admit('a');
    await clock.advance(7000);
    expect(await queue.listFailed()).toMatchObject([{ attempts: 4 }]);
  });
});

describe('the stall limit', () => {
  test.each([
    ['a running', never],
    ['a deferred', deferred],
  ])('fails %s delivery after 5 minutes', async (_, deliver) => {
    const { queue, clock, admit, calls } = await startMonitor({ deliver });
    await admit('a');
    await clock.advance(299_999);
    expect(calls[0].lifecycle.abortSignal.aborted).toBe(false);
    await clock.advance(1);
    expect(calls[0].lifecycle.abortSignal.aborted).toBe(true);
    await lost(calls[0].lifecycle);
    expect(await queue.listUnfinished()).toMatchObject([
      { state: 'pending', attempts: 1, lastError: expect.stringContaining('time limit') },
    ]);
  });

  test('spares a delivery that is finalizing, and an event that waits for a slot', async () => {
    const { clock, admit, calls } = await startMonitor({
      drain: { adoptionStallTimeoutMs: 100, startLimit: 1 },
      deliver: (_, lifecycle) => lifecycle.onAdoptionFinalizing(),
    });
    await admit('a');
    await admit('b', 'other');
    await clock.advance(1000);
    await calls[0].lifecycle.onAdopted();
    await clock.advance(0);
    expect(calls.map(({ id, claim }) => id + claim.attempts)).toEqual(['a1', 'b1']);
  });
});

describe('superseding', () => {
  const drain = { shouldSupersedePending: (newer, held) => newer.id === `not ${held.id}` };

  test('ends an unadopted claim with no retry, for an approved event in its own lane', async () => {
    const { queue, clock, admit, calls, ids } = await startMonitor({
      drain: { shouldSupersedePending: ({ id }, held) => held.id === 'a' && id.startsWith('stop') },
      deliver: ({ id }) => (id === 'a' ? never() : undefined),
    });
    await admit('a');
    await admit('b');
    await admit('stop elsewhere', 'other');
    expect(calls[0].lifecycle.abortSignal.aborted).toBe(false);
    await admit('stop');
    expect(calls[0].lifecycle.abortSignal.aborted).toBe(true);
    await lost(calls[0].lifecycle);
    await clock.advance(10_000);
    expect(ids()).toEqual(['a', 'stop elsewhere', 'b', 'stop']);
    expect((await queue.enqueue('a', 0)).kind).toBe('completed');
  });

  test('considers an event that was waiting before the claim', async () => {
    const { admit, start, unfinished } = makeMonitor({ drain, deliver: deferred });
    await admit('a');
    await admit('not a');
    await start();
    expect(await unfinished()).toEqual(['not a claimed']);
  });

  test('is shown the whole of an event that is too large to be listed with others', async () => {
    const { queue, admit, start, unfinished } = makeMonitor({
      drain: { shouldSupersedePending: ({ payload }) => JSON.stringify(payload).length > 300_000 },
      deliver: deferred,
    });
    await admit('a');
    const [{ laneKey }] = await queue.listUnfinished();
    await queue.enqueue('large', 'x'.repeat(300_000), { laneKey });
    await start();
    expect(await unfinished()).not.toContain('a claimed');
  });

  test('loses to an adoption that happens while the predicate thinks', async () => {
    const verdict = gate();
    const { clock, admit, calls, unfinished } = await startMonitor({
      drain: { shouldSupersedePending: () => verdict.opened },
      deliver: deferred,
    });
    await admit('a');
    await admit('b');
    await calls[0].lifecycle.onAdopted();
    await clock.advance(0);
    verdict.open(true);
    await clock.advance(0);
    expect(calls.map(({ lifecycle }) => lifecycle.abortSignal.aborted)).toEqual([false, false]);
    expect(await unfinished()).toEqual(['b claimed']);
  });

  test('reports a predicate that throws, and supersedes nothing', async () => {
    const { admit, errors, unfinished } = await startMonitor({
      drain: { shouldSupersedePending: boom },
      deliver: deferred,
    });
    await admit('a');
    await admit('b');
    expect(errors).toMatchObject([{ message: 'Boom.' }]);
    expect(await unfinished()).toEqual(['a claimed', 'b pending']);
  });
});

test('a settlement is tried until the store is back, and its work is not repeated', async () => {
  const { store, clock, admit, calls, logs, errors, unfinished } = await startMonitor({
    drain: { adoptionStallTimeoutMs: 1000 },
    deliver: deferred,
  });
  await admit('a');
  store.failing.add('exchange');
  const adoption = watch(calls[0].lifecycle.onAdopted());
  await clock.advance(127_000);
  expect([errors.length, adoption.state, await unfinished()]).toEqual([
    34,
    'pending',
    ['a claimed'],
  ]);
  await clock.advance(60_000);
  expect(logs.filter(({ level }) => level === 'error')).toHaveLength(1);
  store.failing.clear();
  await clock.advance(5000);
  expect([adoption.state, calls.length, await unfinished()]).toEqual(['resolved', 1, []]);
});
