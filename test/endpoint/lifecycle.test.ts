import { createEndpointLifecycle, type ConnectHandle, type EndpointLifecycleOptions } from 'hawser';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { deferred, fail, never, recordLogs } from './harness.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const advance = (ms: number) => vi.advanceTimersByTimeAsync(ms);

function setUp(options: Partial<EndpointLifecycleOptions> = {}) {
  const { logger, logs, at } = recordLogs();
  const life = createEndpointLifecycle({ name: 'own', logger, random: () => 0, ...options });
  const handles: ConnectHandle[] = [];
  const closes: number[] = [];
  const script: { connect?: (handle: ConnectHandle) => unknown } = {};
  function connect(handle: ConnectHandle) {
    const index = handles.push(handle) - 1;
    handle.onForceClose(() => closes.push(index));
    return script.connect?.(handle);
  }
  /** Cuts the connection, lets each retry fail, and returns the waits that were really observed. */
  async function waits(count: number, reason?: unknown) {
    script.connect = () => fail();
    handles.at(-1)!.notifyClosed(reason);
    const found = [];
    while (found.length < count) {
      const [before, dials] = [Date.now(), handles.length];
      await vi.advanceTimersToNextTimerAsync();
      expect(handles).toHaveLength(dials + 1);
      found.push(Date.now() - before);
    }
    return found;
  }
  return { life, handles, closes, script, logs, at, waits, start: () => life.start(connect) };
}

describe('starting and stopping', () => {
  it('changes state before each call returns', async () => {
    const { life, start, handles } = setUp();
    const seen = () => [life.state, life.started];
    expect(seen()).toEqual(['idle', false]);
    const started = start();
    expect(seen()).toEqual(['connecting', true]);
    await started;
    expect(seen()).toEqual(['open', true]);
    handles[0]!.notifyClosed();
    expect(seen()).toEqual(['reconnecting', true]);
    void life.stop();
    expect(seen()).toEqual(['stopped', false]);
  });

  it('rejects a failed first attempt with its own error, closes it and schedules nothing', async () => {
    const { life, start, script, closes, handles } = setUp();
    const error = new Error('no route');
    script.connect = () => (life.startHeartbeat(() => {}), fail(error));
    await expect(start()).rejects.toBe(error);
    expect([life.state, closes, vi.getTimerCount()]).toEqual(['idle', [0], 0]);
    expect(handles[0]!.signal.aborted).toBe(true);
    script.connect = undefined;
    await start();
    expect(life.state).toBe('open');
  });

  it('shares one attempt among starts, and keeps the first connect function', async () => {
    const { life, start, script, handles } = setUp();
    const other = vi.fn();
    script.connect = () => fail();
    const outcomes = await Promise.allSettled([start(), life.start(other)]);
    expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
    script.connect = undefined;
    await start();
    await life.start(other);
    handles[1]!.notifyClosed();
    await life.start(other);
    await advance(5000);
    expect([handles.length, other.mock.calls.length]).toEqual([3, 0]);
  });

  it('never calls a connect function that a stop overtook', async () => {
    const { life, start, handles } = setUp();
    await Promise.all([start(), life.stop()]);
    await advance(60_000);
    expect(handles).toEqual([]);
  });

  it.each(['resolve', 'reject'] as const)('ignores a late %s after a restart', async (how) => {
    const { life, start, script, closes, handles } = setUp();
    const late = deferred<unknown>();
    script.connect = () => late.promise;
    const first = start();
    await advance(0);
    script.connect = never;
    void life.stop();
    void start();
    await first;
    late[how](new Error('late'));
    await advance(60_000);
    expect([life.state, closes, handles.length]).toEqual(['connecting', [0], 2]);
  });

  it('runs the latest force-close function once, swallowing its error', async () => {
    const { life, start, handles, closes } = setUp();
    await start();
    const latest = vi.fn(() => fail());
    handles[0]!.onForceClose(latest);
    life.startHeartbeat(() => {});
    await life.stop();
    await life.stop();
    expect([latest.mock.calls.length, closes, vi.getTimerCount()]).toEqual([1, [], 0]);
  });

  it('leaves no retry behind a stop during the wait, and no closed socket to force', async () => {
    const { life, start, handles, closes } = setUp();
    await start();
    handles[0]!.notifyClosed();
    await life.stop();
    expect([vi.getTimerCount(), closes]).toEqual([0, []]);
  });

  it('counts repeated closes once, and gives a superseded handle no say', async () => {
    const { life, start, handles, closes } = setUp();
    await start();
    handles[0]!.notifyClosed();
    handles[0]!.notifyClosed();
    expect(vi.getTimerCount()).toBe(1);
    await advance(5000);
    handles[0]!.notifyClosed();
    handles[0]!.onForceClose(() => closes.push(-1));
    expect(life.state).toBe('open');
    await life.stop();
    expect(closes).toEqual([1]);
  });

  it('fails an attempt that closes before it resolves', async () => {
    const { life, start, script } = setUp();
    const states: string[] = [];
    life.state$.subscribe((state) => states.push(state));
    script.connect = (handle) => handle.notifyClosed();
    await expect(start()).rejects.toThrow('closed');
    await advance(0);
    expect(states).toEqual(['idle', 'connecting', 'idle']);
  });

  it('can be stopped and started again from inside an observer', async () => {
    const { life, start, handles } = setUp();
    await start();
    const states: string[] = [];
    let restarted: Promise<string> | undefined;
    life.state$.subscribe((state) => {
      if (state !== 'reconnecting') return;
      void life.stop();
      states.push(life.state);
      restarted = start().then(() => life.state);
      states.push(life.state);
    });
    handles[0]!.notifyClosed();
    expect([states, await restarted]).toEqual([['stopped', 'connecting'], 'open']);
    expect([handles.length, vi.getTimerCount()]).toEqual([2, 0]);
  });
});

describe('backoff', () => {
  it('doubles to its cap, adds jitter, and starts over after an open', async () => {
    const { start, waits, script } = setUp({ random: () => 0.999 });
    await start();
    expect(await waits(6)).toEqual([5249, 10_249, 20_249, 40_249, 60_249, 60_249]);
    script.connect = undefined;
    await vi.advanceTimersToNextTimerAsync();
    expect(await waits(1)).toEqual([5249]);
  });

  it.each([
    [{ fullJitter: true }, [2500, 5000]],
    [{ delay: (retries: number) => 7 + retries }, [7, 8]],
    [{ delay: () => NaN }, [5125, 10_125]],
    [{ delay: () => fail() }, [5125, 10_125]],
    [{ initialIntervalMs: undefined, jitterMs: 0 }, [5000, 10_000]],
    [{ initialIntervalMs: 1e12, maxIntervalMs: Infinity }, [2 ** 31 - 1]],
  ])('waits as %o says', async (reconnect, expected) => {
    const { start, waits } = setUp({ reconnect, random: () => 0.5 });
    await start();
    expect(await waits(expected.length)).toEqual(expected);
  });

  it('closes after maxAttempts, and a new start has a fresh budget', async () => {
    const { life, start, waits, script } = setUp({ reconnect: { maxAttempts: 2 } });
    for (let round = 0; round < 2; round++) {
      script.connect = undefined;
      await start();
      expect(await waits(2)).toEqual([5000, 10_000]);
      expect([life.state, life.started, vi.getTimerCount()]).toEqual(['closed', false, 0]);
    }
  });

  it.each([false, { maxAttempts: 0 }])('closes at once with reconnect %o', async (reconnect) => {
    const { life, start, handles } = setUp({ reconnect });
    await start();
    handles[0]!.notifyClosed();
    expect([life.state, vi.getTimerCount()]).toEqual(['closed', 0]);
  });

  it('waits for a Retry-After no longer than its ceiling', async () => {
    const { start, waits } = setUp({ reconnect: { maxRetryAfterMs: 20_000 } });
    await start();
    expect(await waits(1, { status: 503, retryAfter: '30' })).toEqual([20_000]);
  });

  it('honours Retry-After and deadlines only when asked to', async () => {
    const busy = { status: 503, retryAfter: '30' };
    const bare = setUp();
    await bare.start();
    expect(vi.getTimerCount()).toBe(0);
    expect(await bare.waits(1, busy)).toEqual([5000]);
    await bare.life.stop();
    const polite = setUp({ reconnect: { maxRetryAfterMs: 60_000 } });
    await polite.start();
    expect(await polite.waits(1, busy)).toEqual([30_000]);
  });

  it('warns of a loss and of giving up, notes a recovery, and keeps retries quiet', async () => {
    const { life, start, waits, handles, at, logs } = setUp({ reconnect: { maxAttempts: 2 } });
    await start();
    handles[0]!.notifyClosed(new Error('wss://host/?token=hunter22'));
    await advance(5000);
    await waits(2);
    await life.stop();
    expect(at('warn')).toEqual(['connection lost', 'connection lost', 'giving up']);
    expect(at('info')).toEqual(['reconnected']);
    expect(new Set(at('debug'))).toEqual(new Set(['retrying', 'attempt failed', 'stopped']));
    expect(logs.every(({ fields }) => fields?.name === 'own')).toBe(true);
    expect(JSON.stringify(logs)).not.toContain('hunter22');
  });
});

describe('heartbeat', () => {
  const heartbeat = { intervalMs: 1000, watchdogMisses: 2 };

  it('beats only once started, one interval later, and by default never trips', async () => {
    const { life, start, closes } = setUp();
    const beat = vi.fn();
    life.startHeartbeat(beat);
    await start();
    expect(vi.getTimerCount()).toBe(0);
    life.startHeartbeat(beat);
    await advance(29_999);
    expect(beat).toHaveBeenCalledTimes(0);
    await advance(270_001);
    expect([beat.mock.calls.length, closes]).toEqual([10, []]);
    for (const intervalMs of [0, -1]) {
      life.startHeartbeat(beat);
      life.startHeartbeat(beat, intervalMs);
      expect(vi.getTimerCount()).toBe(0);
    }
  });

  it('trips on the tick after the last allowed miss, and backs off once the socket closes', async () => {
    const { life, start, closes, handles, at } = setUp({ heartbeat });
    await start();
    const beat = vi.fn();
    life.startHeartbeat(beat);
    vi.advanceTimersByTime(2999);
    expect([beat.mock.calls.length, closes]).toEqual([2, []]);
    vi.advanceTimersByTime(1);
    expect([beat.mock.calls.length, closes, vi.getTimerCount()]).toEqual([2, [0], 0]);
    expect(at('warn')).toEqual(['the watchdog tripped']);
    handles[0]!.notifyClosed();
    await advance(5000);
    expect([handles.length, closes]).toEqual([2, [0]]);
  });

  it('recovers from a trip when the force-close function throws', async () => {
    const { life, start, handles } = setUp({ heartbeat });
    await start();
    handles[0]!.onForceClose(() => fail());
    life.startHeartbeat(() => {});
    await advance(3000);
    expect(life.state).toBe('reconnecting');
  });

  it('zeroes the misses on an acknowledgement, without shifting ticks', async () => {
    const { life, start, closes } = setUp({ heartbeat });
    await start();
    life.startHeartbeat(() => {});
    await advance(2500);
    life.notifyHeartbeatAck();
    await advance(2499);
    expect(closes).toEqual([]);
    await advance(1);
    expect(closes).toEqual([0]);
  });

  it('replaces a running heartbeat and its misses, and outlives a beat that throws', async () => {
    const { life, start, closes, at } = setUp({ heartbeat });
    await start();
    const [old, thrower] = [vi.fn(), vi.fn(() => fail())];
    life.startHeartbeat(old);
    await advance(2500);
    life.startHeartbeat(thrower, 2000);
    await advance(5999);
    expect([old.mock.calls.length, thrower.mock.calls.length, closes]).toEqual([2, 2, []]);
    expect(at('warn')).toEqual(['a beat failed', 'a beat failed']);
    life.stopHeartbeat();
    life.stopHeartbeat();
    expect(vi.getTimerCount()).toBe(0);
  });

  it('runs from inside a pending connect function until the connection closes', async () => {
    const { life, start, script, handles } = setUp();
    const [beat, ready] = [vi.fn(), deferred()];
    script.connect = () => (life.startHeartbeat(beat, 100), ready.promise);
    void start();
    await advance(150);
    ready.resolve();
    await advance(50);
    expect([life.state, beat.mock.calls.length]).toEqual(['open', 2]);
    handles[0]!.notifyClosed();
    await advance(4000);
    expect(beat).toHaveBeenCalledTimes(2);
  });
});

it('has methods that work apart from it, as listeners do', async () => {
  const { life } = setUp({ heartbeat: { intervalMs: 1000, watchdogMisses: 1 } });
  const { start, stop, startHeartbeat, stopHeartbeat, notifyHeartbeatAck, reconnectNow } = life;
  const [connect, beat] = [vi.fn(), vi.fn(notifyHeartbeatAck)];
  await start(connect);
  startHeartbeat(() => beat());
  await advance(3000);
  stopHeartbeat();
  await advance(3000);
  expect([life.state, beat.mock.calls.length]).toEqual(['open', 3]);
  reconnectNow();
  await advance(0);
  await stop();
  expect([life.state, connect.mock.calls.length]).toEqual(['stopped', 2]);
});
