import { getEventListeners } from 'node:events';
import { createChannelIngressMonitor, IngressBacklogFullError } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { faultyStore } from '../support/chat-platform.ts';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { aborted, codec, gate, makeMonitor, monitorOptions, never } from './harness.ts';
import { recordingLogger, startMonitor, watch } from './harness.ts';

describe('admission', () => {
  test('ignores, stores or recognises an event, and delivers it once without a poll', async () => {
    const { monitor, admit, ids } = await startMonitor();
    expect(await monitor.admit({})).toEqual({ kind: 'ignored' });
    expect(await admit('a')).toMatchObject({
      kind: 'durable',
      queueResult: {
        kind: 'accepted',
        record: { payload: { version: 1, rawEvent: '{"id":"a","lane":"lane"}' } },
      },
    });
    expect((await admit('a')).queueResult).toMatchObject({ kind: 'completed', duplicate: true });
    expect(ids()).toEqual(['a']);
  });

  test('refuses facts that name the lane otherwise, which would give up order', async () => {
    const { monitor, ids } = await startMonitor({ inspect: () => ({ eventId: 'a', lane: 'l' }) });
    await expect(monitor.admit({})).rejects.toThrow(/inspect: unknown key "lane".*laneKey/);
    expect(ids()).toEqual([]);
  });

  test('keeps call order while an append is retried', async () => {
    const { monitor, store, clock, ids } = await startMonitor();
    store.failing.add('append');
    const first = watch(monitor.admit({ id: 'a', lane: 'l' }));
    await clock.advance(0);
    store.failing.clear();
    const second = watch(monitor.admit({ id: 'b', lane: 'l' }));
    await clock.advance(99);
    expect([first.state, second.state]).toEqual(['pending', 'pending']);
    await clock.advance(1);
    expect(ids()).toEqual(['a', 'b']);
  });

  test('tries once after each delay, then rejects with the last error and delivers nothing', async () => {
    const { monitor, store, clock, ids } = await startMonitor({ appendRetryDelaysMs: [5, 20] });
    store.failing.add('append');
    const admitted = watch(monitor.admit({ id: 'a' }));
    const tries = [];
    for (const ms of [4, 1, 19, 1]) {
      await clock.advance(ms);
      tries.push(store.calls.filter((name) => name === 'append').length);
    }
    expect(tries).toEqual([0, 1, 1, 2]);
    expect(admitted).toMatchObject({ state: 'rejected', value: { code: 'store_full' } });
    store.failing.clear();
    await clock.advance(60_000);
    expect(ids()).toEqual([]);
  });

  test.each([
    [undefined, ['new', 'running', 'paused']],
    ['while-running', ['running']],
    ['durable-after-stop', ['new', 'running', 'paused', 'stopped']],
  ])('in the mode %s accepts while %j', async (admissionMode, accepted) => {
    const refusal = new Error('Closed.');
    const { monitor, start, stop, queue, clock, ids } = makeMonitor({
      admissionMode,
      createStoppedError: () => refusal,
    });
    const steps = { new() {}, running: start, paused: monitor.pause, stopped: stop };
    const stored = [];
    for (const [id, step] of Object.entries(steps)) {
      await step();
      await monitor.admit({ id }).then(
        () => stored.push(id),
        (error) => expect(error).toBe(refusal),
      );
      await clock.advance(0);
    }
    expect(stored).toEqual(accepted);
    expect(ids()).toEqual(accepted.filter((id) => id === 'new' || id === 'running'));
    expect(await queue.listUnfinished()).toHaveLength(accepted.length - ids().length);
  });

  test.each([{ maxEvents: 2 }, { maxBytes: 130 }])(
    'is refused at the limit %j, and nothing accepted makes room',
    async (backlog) => {
      const { admit, start, ids } = makeMonitor({ backlog });
      await admit('a');
      await admit('b');
      await expect(admit('c')).rejects.toBeInstanceOf(IngressBacklogFullError);
      expect((await admit('a')).queueResult.duplicate).toBe(true);
      await start();
      await admit('c');
      expect(ids()).toEqual(['a', 'b', 'c']);
    },
  );
});

describe('a stored payload', () => {
  const drain = {
    resolveNonRetryableFailure: ({ kind, message }) => (kind ? { reason: kind, message } : null),
  };

  test.each([
    ['invalid-version', { version: 2, rawEvent: '{"id":"a","lane":"l"}' }],
    ['invalid-version', null],
    ['identity-mismatch', { version: 1, rawEvent: '{"id":"other","lane":"l"}' }],
    ['identity-mismatch', { version: 1, rawEvent: '{"id":"a","lane":"other"}' }],
    ['identity-mismatch', { version: 1, rawEvent: '{}' }],
  ])('is a dead letter as %s, and is kept: %j', async (reason, payload) => {
    const { queue, start, admit, ids } = makeMonitor({ drain });
    await queue.enqueue('a', payload, { laneKey: 'l' });
    await admit('b', 'l');
    await start();
    expect(await queue.listFailed()).toMatchObject([{ id: 'a', reason, payload, attempts: 1 }]);
    expect(ids()).toEqual(['b']);
  });

  test("can have a shape of the channel's own, and is inspected in both phases", async () => {
    const phases = [];
    const { queue, start, admit, calls } = makeMonitor({
      drain,
      inspect: (raw, { phase }) => (phases.push(phase), { eventId: raw.id }),
      payload: {
        ...codec,
        storage: undefined,
        encode: ({ version, body }) => [version, body],
        decode: ([version, body]) => ({ version, body }),
      },
    });
    await admit('a');
    await queue.enqueue('old', [0, '{"id":"old"}']);
    await start();
    expect(calls.map(({ claim }) => claim.payload)).toEqual([[1, '{"id":"a","lane":"lane"}']]);
    expect(phases).toEqual(['admission', 'claim']);
    expect(await queue.listFailed()).toMatchObject([{ id: 'old', reason: 'invalid-version' }]);
  });
});

describe('starting and pausing', () => {
  test('the queue is opened on first use; a start that cannot open it throws, and can be repeated', async () => {
    const store = faultyStore();
    const queue = vi.fn(() => store.ingressQueue({ channel: 'c' }));
    queue.mockImplementationOnce(() => {
      throw new Error('No disk.');
    });
    const { monitor, start, admit, ids } = makeMonitor({ store, queue });
    expect(queue).not.toHaveBeenCalled();
    expect(monitor.start).toThrow('No disk.');
    expect(monitor.isRunning()).toBe(false);
    await start();
    await start();
    await admit('a');
    expect([ids(), queue.mock.calls.length, monitor.isRunning()]).toEqual([['a'], 2, true]);
  });

  test('a pause lets a delivery finish and claims no more, until the next start', async () => {
    const held = gate();
    const { monitor, clock, start, admit, calls, unfinished } = await startMonitor({
      deliver: () => held.opened,
    });
    await admit('a');
    await admit('b');
    await monitor.pause();
    held.open();
    await clock.advance(120_000);
    expect([monitor.isRunning(), monitor.isStopped()]).toEqual([false, false]);
    expect(calls[0].lifecycle.abortSignal.aborted).toBe(false);
    expect(await unfinished()).toEqual(['b pending']);
    await start();
    expect(await unfinished()).toEqual([]);
  });

  test('the poll finds what nothing announced, and its errors end nothing', async () => {
    const store = faultyStore();
    const real = store.ingressQueue({ channel: 'c' });
    const queue = { ...real, rows: { ...real.rows, watch: () => () => {} } };
    const { monitor, clock, admit, errors, ids } = await startMonitor({
      store,
      queue,
      pollIntervalMs: 500,
    });
    await admit('a');
    await clock.advance(499);
    expect(ids()).toEqual([]);
    await clock.advance(1);
    expect(ids()).toEqual(['a']);
    store.failing.add('exchange');
    await admit('b');
    await clock.advance(500);
    expect(errors).toMatchObject([{ code: 'store_full' }]);
    store.failing.clear();
    await clock.advance(1000);
    expect([ids(), monitor.isRunning()]).toEqual([['a', 'b'], true]);
  });
});

describe('a stop', () => {
  test('settles admissions, signals and awaits deliveries, and leaves no claim or timer', async () => {
    const held = gate();
    const { monitor, clock, admit, calls, unfinished } = await startMonitor({
      deliver: () => held.opened,
    });
    await admit('a');
    const late = watch(monitor.admit({ id: 'b' }));
    const stops = [watch(monitor.stop()), watch(monitor.stop())];
    await clock.advance(9999);
    expect([calls[0].lifecycle.abortSignal.aborted, stops[1].state]).toEqual([true, 'pending']);
    held.open();
    await clock.advance(0);
    expect([late, ...stops].map(({ state }) => state)).toEqual(Array(3).fill('resolved'));
    await monitor.start();
    expect(await unfinished()).toEqual(['a pending', 'b pending']);
    expect([clock.armed, monitor.isStopped(), monitor.isRunning()]).toEqual([0, true, false]);
  });

  test('takes the claim from a delivery that ignores it, after 10 s', async () => {
    const { monitor, clock, admit, calls, unfinished } = await startMonitor({ deliver: never });
    await admit('a');
    const stopped = watch(monitor.stop());
    await clock.advance(10_000);
    expect([stopped.state, clock.armed]).toEqual(['resolved', 0]);
    await expect(calls[0].lifecycle.onAdopted()).rejects.toThrow('no longer yours');
    expect(await unfinished()).toEqual(['a pending']);
  });

  test('can race the first opening of the queue', async () => {
    const opening = gate();
    const { monitor, clock, queue, ids, unfinished } = makeMonitor({ queue: () => opening.opened });
    void monitor.start();
    const admitted = watch(monitor.admit({ id: 'a' }));
    const stopped = watch(monitor.stop());
    await clock.advance(0);
    expect(stopped.state).toBe('pending');
    opening.open(queue);
    await clock.advance(0);
    expect([stopped.state, admitted.state, clock.armed]).toEqual(['resolved', 'resolved', 0]);
    expect([ids(), await unfinished()]).toEqual([[], ['a pending']]);
  });

  test('and a wait for idleness both await a call whose event is adopted', async () => {
    const held = gate();
    const { monitor, clock, admit } = await startMonitor({
      deliver: (_, { onAdopted }) => onAdopted().then(() => held.opened),
    });
    await admit('a');
    const waits = [watch(monitor.waitForIdle()), watch(monitor.stop())];
    await clock.advance(5000);
    expect(waits.map(({ state }) => state)).toEqual(['pending', 'pending']);
    held.open();
    await clock.advance(0);
    expect(waits.map(({ state }) => state)).toEqual(['resolved', 'resolved']);
  });

  test('leaves no listener on the abort signal', async () => {
    const { signal } = new AbortController();
    const { stop } = await startMonitor({ abortSignal: signal });
    await stop();
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test('follows from the abort signal', async () => {
    const controller = new AbortController();
    const { monitor, clock, admit, unfinished } = await startMonitor({
      abortSignal: controller.signal,
      deliver: (_, { abortSignal }) => aborted(abortSignal).then(() => {}),
    });
    await admit('a');
    controller.abort();
    await clock.advance(0);
    expect([monitor.isStopped(), await unfinished()]).toEqual([true, ['a pending']]);
  });
});

test('idleness comes only after the admissions in flight have been delivered', async () => {
  const { monitor, ids } = makeMonitor();
  void monitor.start();
  for (const id of ['a', 'b', 'c']) void monitor.admit({ id, lane: 'l' });
  await monitor.waitForIdle();
  expect(ids()).toEqual(['a', 'b', 'c']);
});

test('pruning keeps the newest and the unfinished, logs dead letters, and frees their ids', async () => {
  const { monitor, queue, clock, admit, logs } = await startMonitor({
    retention: { completedMaxEntries: 1, failedTtlMs: 500, pruneIntervalMs: 1000 },
    drain: { retryPolicy: { maxAttempts: 1 } },
    deliver({ id }) {
      if (id === 'dead') throw new Error('No.');
    },
  });
  for (const id of ['dead', 'a', 'b']) await admit(id);
  await monitor.pause();
  await admit('waiting');
  const kindOf = async (id) => (await admit(id)).queueResult.kind;
  expect([await kindOf('a'), await kindOf('b')]).toEqual(['accepted', 'completed']);
  expect(await queue.listFailed()).toHaveLength(1);
  await clock.advance(1000);
  expect([await kindOf('dead'), await kindOf('waiting')]).toEqual(['accepted', 'pending']);
  expect(logs).toContainEqual(expect.objectContaining({ level: 'warn', count: 1 }));
});

test('too many dead letters are pruned at once, oldest first', async () => {
  const { queue, admit } = await startMonitor({
    retention: { failedMaxEntries: 2 },
    drain: { retryPolicy: { maxAttempts: 1 } },
    deliver: () => Promise.reject(new Error('No.')),
  });
  for (const id of ['a', 'b', 'c']) await admit(id);
  expect(await queue.listFailed()).toMatchObject([{ id: 'b' }, { id: 'c' }]);
});

test('by default the store is given the documented limits on backlog and history', async () => {
  const real = faultyStore().ingressQueue({ channel: 'c' });
  const [append, prune] = [vi.fn(real.rows.append), vi.fn(real.rows.prune)];
  const { admit } = await startMonitor({
    queue: { ...real, rows: { ...real.rows, append, prune } },
  });
  await admit('a');
  const monthMs = 30 * 24 * 3_600_000;
  expect(append.mock.lastCall[0].limits).toEqual({ maxEvents: 1_000_000, maxBytes: 2 ** 30 });
  expect(prune.mock.lastCall[0].retention).toEqual({
    pruneIntervalMs: 3_600_000,
    completedTtlMs: monthMs,
    failedTtlMs: monthMs,
    completedMaxEntries: 1_000_000,
    failedMaxEntries: 20_000,
  });
});

test("a monitor retries on vitest's fake timers, and leaves none armed", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const deliver = vi.fn().mockRejectedValueOnce(new Error('Not yet.'));
  const monitor = createChannelIngressMonitor({
    ...monitorOptions(sqliteStore({ path: ':memory:' }).ingressQueue({ channel: 'c' })),
    deliver,
    logger: recordingLogger().logger,
  });
  void monitor.start();
  await monitor.admit({ id: 'a' });
  await monitor.waitForIdle();
  await vi.advanceTimersByTimeAsync(999);
  expect(deliver).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(1);
  await monitor.waitForIdle();
  expect(deliver).toHaveBeenCalledTimes(2);
  await monitor.stop();
  expect(vi.getTimerCount()).toBe(0);
});

test('a process exits by itself after its stops, with a delivery, a retry and a draft unfinished', async () => {
  const script = `
    import { createChannelIngressMonitor, createLivePreview, createSender, sendDurableMessageBatch } from 'hawser/channels';
    import { sqliteStore } from 'hawser/sqlite';
    const store = sqliteStore({ path: process.argv[1] });
    const monitor = createChannelIngressMonitor({
      queue: store.ingressQueue({ channel: 'c' }),
      inspect: (eventId) => ({ eventId }),
      payload: { storage: 'raw-event', version: 1, serialize: String, deserialize: String, createClaimError: Error },
      deliver: () => ({ kind: 'deferred' }),
      pollIntervalMs: 1000,
      retention: {},
    });
    monitor.start();
    await monitor.admit('a');
    await monitor.waitForIdle();
    const fail = () => Promise.reject(Object.assign(new Error('Down.'), { code: 'message_not_dispatched' }));
    const runtime = createSender({
      store,
      adapter: {
        id: 'c',
        send: { text: async ({ to }) => (to === 'down' ? fail() : { receipt: { platformMessageIds: ['1'] } }) },
        edit: fail,
        live: { capabilities: { draftPreview: true } },
      },
    });
    const { status } = await sendDurableMessageBatch({ runtime, channel: 'c', to: 'down', payloads: [{ text: 'x' }] });
    const preview = createLivePreview({ runtime, channel: 'c', to: 'up' });
    for (const text of ['a', 'ab']) {
      preview.update(text);
      await preview.flush();
    }
    await Promise.all([monitor.stop(), runtime.stop()]);
    console.log(status, preview.state);`;
  const child = startNode(['--input-type=module', '-e', script, `${tempFolder()}/c.db`]);
  await child.printed(/^queued \w+/m);
  expect(child.output.stdout).toBe('queued cancelled\n');
  expect((await child.exited).code).toBe(0);
});

test('a burst of several batches is answered in order, and before the monitor is idle', async () => {
  const { monitor } = makeMonitor();
  const ids = Array.from({ length: 2000 }, (_, n) => `e${n}`);
  const answered = [];
  for (const id of ids) void monitor.admit({ id }).then(() => answered.push(id));
  await monitor.waitForIdle();
  expect(answered).toEqual(ids);
});
