import { createChannelIngressDrain, openChannelIngressDrain } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { aborted, gate, recordingLogger, startSender, watch } from './harness.ts';

const open = () => sqliteStore({ path: ':memory:' }).ingressQueue({ channel: 'c' });

describe('a queue', () => {
  test('belongs to one channel and account', async () => {
    const store = sqliteStore({ path: ':memory:' });
    const enqueue = async (channel, accountId?) =>
      (await store.ingressQueue({ channel, accountId }).enqueue('e', 1)).kind;
    expect([await enqueue('c'), await enqueue('c', 'b'), await enqueue('d')]).toEqual(
      Array(3).fill('accepted'),
    );
    expect(await enqueue('c', 'default')).toBe('pending');
  });

  test("answers a known id with its record's state, and changes nothing", async () => {
    const queue = open();
    const record = { id: 'a', laneKey: 'l', payload: { n: 1 }, receivedAt: 5, attempts: 0 };
    expect(await queue.enqueue('a', { n: 1 }, { laneKey: 'l', receivedAt: 5 })).toEqual({
      kind: 'accepted',
      duplicate: false,
      record,
    });
    expect(await queue.enqueue('a', 2)).toEqual({ kind: 'pending', duplicate: true, record });
    const claim = await queue.claimNext();
    expect((await queue.enqueue('a', 2)).kind).toBe('claimed');
    await queue.complete(claim);
    expect(await queue.enqueue('a', 2)).toMatchObject({
      kind: 'completed',
      record: { id: 'a', payload: undefined },
    });
    await expect(queue.enqueue(' ', 1)).rejects.toThrow('not blank');
  });

  test('gives a record to one claimant, and obeys only the current token', async () => {
    const queue = open();
    await queue.enqueue('a', 1);
    const claims = (await Promise.all([queue.claimNext(), queue.claimNext()])).filter(Boolean);
    expect(claims).toHaveLength(1);
    const [stale] = claims;
    expect(await queue.release(stale, { lastError: 'later' })).toBe(true);
    const fresh = await queue.claimNext();
    expect(fresh).toMatchObject({ attempts: 2, lastError: 'later' });
    expect([
      await queue.complete(stale),
      await queue.release(stale),
      await queue.fail(stale, { reason: 'r' }),
      await queue.refreshClaim(stale),
    ]).toEqual([false, false, false, false]);
    expect([await queue.refreshClaim(fresh), await queue.complete(fresh)]).toEqual([true, true]);
  });

  test('shows when a record was last tried, and how that ended', async () => {
    const queue = open();
    await queue.enqueue('a', 1);
    const claim = await queue.claimNext();
    await queue.release(claim, { lastError: 'later' });
    expect(claim.lastAttemptAt).toBeGreaterThanOrEqual(claim.receivedAt);
    expect(await queue.listUnfinished()).toMatchObject([
      { attempts: 1, lastAttemptAt: claim.lastAttemptAt, lastError: 'later' },
    ]);
  });

  test('keeps a dead letter whole, and resubmits it last with no attempts', async () => {
    const queue = open();
    for (const id of ['a', 'b']) await queue.enqueue(id, { id }, { laneKey: 'l' });
    await queue.fail(await queue.claimNext(), { reason: 'poison', message: 'No.' });
    expect(await queue.listFailed()).toMatchObject([
      { id: 'a', payload: { id: 'a' }, reason: 'poison', message: 'No.' },
    ]);
    expect((await queue.enqueue('a', 0)).kind).toBe('failed');
    expect([await queue.resubmit('a'), await queue.resubmit('b')]).toEqual([true, false]);
    expect(await queue.listUnfinished()).toMatchObject([{ id: 'b' }, { id: 'a', attempts: 0 }]);
  });
});

describe('a drain', () => {
  function makeDrain(dispatch = () => {}, options = {}) {
    const queue = open();
    const clock = createSteppingClock({ now: Date.now() });
    const events = [];
    const drain = createChannelIngressDrain({
      queue,
      clock,
      logger: recordingLogger().logger,
      dispatchClaimedEvent: (event, lifecycle) => (events.push(event), dispatch(event, lifecycle)),
      ...options,
    });
    onTestFinished(drain.dispose);
    return { queue, clock, drain, events, ids: () => events.map(({ id }) => id) };
  }

  test('starts the oldest of each lane when asked, and never by itself', async () => {
    const { queue, clock, drain, ids } = makeDrain();
    for (const id of ['a1', 'a2', 'b1']) await queue.enqueue(id, 0, { laneKey: id[0] });
    expect(await drain.drainOnce()).toEqual({ started: 2 });
    await drain.waitForIdle();
    await queue.enqueue('c1', 0);
    await clock.advance(60_000);
    expect(ids()).toEqual(['a1', 'b1']);
    expect(await drain.drainOnce()).toEqual({ started: 2 });
    await drain.waitForIdle();
    expect(await drain.drainOnce()).toEqual({ started: 0 });
  });

  test('keeps to its limit, names the lanes it holds, and is idle once they return', async () => {
    const held = gate();
    const { queue, clock, drain } = makeDrain(() => held.opened, { startLimit: 2 });
    await queue.enqueue('a', 0, { laneKey: 'room' });
    for (const id of ['b', 'c']) await queue.enqueue(id, 0);
    expect(await drain.drainOnce()).toEqual({ started: 2 });
    expect(drain.activeLaneKeys()).toEqual(new Set(['room', 'b']));
    expect(await drain.drainOnce()).toEqual({ started: 0 });
    const idle = watch(drain.waitForIdle());
    await clock.advance(0);
    expect(idle.state).toBe('pending');
    held.open();
    await clock.advance(0);
    expect([idle.state, drain.activeLaneKeys().size]).toEqual(['resolved', 0]);
  });

  test.each([
    ['received', ['b', 'c', 'a']],
    ['id', ['a', 'b', 'c']],
  ])('orders a lane by %s, whatever the times say', async (orderBy, order) => {
    const { queue, drain, ids } = makeDrain(undefined, { orderBy });
    for (const [id, receivedAt] of Object.entries({ b: 30, c: 10, a: 20 }))
      await queue.enqueue(id, 0, { laneKey: 'l', receivedAt });
    while ((await drain.drainOnce()).started > 0) await drain.waitForIdle();
    expect(ids()).toEqual(order);
  });

  test('takes an expired claim back with no backoff, and counts its attempt', async () => {
    const { queue, clock, drain, events } = makeDrain();
    await queue.enqueue('a', 0);
    const stale = await queue.claimNext({ leaseMs: 600_000 });
    expect(await drain.recoverStaleClaims()).toBe(0);
    await clock.advance(1_200_000);
    expect(await drain.recoverStaleClaims()).toBe(1);
    expect(await drain.drainOnce()).toEqual({ started: 1 });
    expect([events[0].attempts, await queue.complete(stale)]).toEqual([2, false]);
  });

  test('supersedes at the next round, which then starts the newer event', async () => {
    const { queue, drain, ids } = makeDrain(() => ({ kind: 'deferred' }), {
      shouldSupersedePending: () => true,
    });
    await queue.enqueue('a', 0, { laneKey: 'l' });
    await drain.drainOnce();
    await queue.enqueue('b', 0, { laneKey: 'l' });
    expect(await drain.drainOnce()).toEqual({ started: 1 });
    expect([ids(), (await queue.enqueue('a', 0)).kind]).toEqual([['a', 'b'], 'completed']);
  });

  test('gives its events back when disposed of, and then does nothing', async () => {
    const { queue, clock, drain } = makeDrain(async (_, { abortSignal }) => {
      await aborted(abortSignal);
    });
    await queue.enqueue('a', 0);
    await drain.drainOnce();
    await drain.dispose();
    expect(await queue.listUnfinished()).toMatchObject([{ id: 'a', state: 'pending' }]);
    expect([await drain.drainOnce(), clock.armed]).toEqual([{ started: 0 }, 0]);
  });

  test("opens the account's queue when none is passed", async () => {
    const { store, account } = await startSender();
    await store.ingressQueue({ channel: 'chat', accountId: 'b' }).enqueue('a', 0);
    const drain = openChannelIngressDrain({
      ...account,
      accountId: 'b',
      dispatchClaimedEvent() {},
    });
    expect(await drain.drainOnce()).toEqual({ started: 1 });
    await drain.dispose();
  });
});

test('a misspelt laneKey is refused, since it would give up order', async () => {
  const store = sqliteStore({ path: ':memory:' });
  const queue = store.ingressQueue({ channel: 'orders' });
  await expect(queue.enqueue('1', {}, { lane: 'a' } as never)).rejects.toThrow(/"lane".*laneKey/);
  expect(await queue.listUnfinished()).toEqual([]);
  await store.close();
});
