import { ConnectionError, createEndpoint, type Link } from 'hawser';
import { map } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';
import { deferred, fail, never, scripted, scriptedTransport } from './harness.ts';

const retryFirst = { reconnect: { retryFirstConnect: true } };

describe('deadlines', () => {
  it.each(['cursor', 'connect', 'handshake'])('fails an attempt stuck in %s', async (stage) => {
    const { endpoint, clock, script, wires } = scripted(
      stage === 'connect' ? {} : { [stage]: never },
    );
    if (stage === 'connect') script.connect = never;
    const started = endpoint.start().catch((error: unknown) => error);
    await clock.advance(19_999);
    expect(endpoint.state).toBe('connecting');
    await clock.advance(1);
    expect(await started).toMatchObject({ code: 'connect_timeout' });
    expect([clock.armed, wires.filter(({ signal }) => !signal.aborted)]).toEqual([0, []]);
  });

  it('arms no timer for an unlimited deadline', async () => {
    const { endpoint, clock } = scripted({ connectTimeoutMs: Infinity, handshake: never });
    void endpoint.start();
    await clock.advance(0);
    expect([endpoint.state, clock.armed]).toEqual(['connecting', 0]);
  });

  it('keeps backing off from a peer that accepts and drops, until a connection lasts', async () => {
    const { open, wires, clock, waitMs } = scripted();
    await open();
    const waits = [];
    for (const uptime of [5000, 0, 4999, 5000]) {
      await clock.advance(uptime);
      wires.at(-1)!.closed();
      waits.push(waitMs());
      await clock.advance(waitMs());
    }
    expect(waits).toEqual([5000, 10_000, 20_000, 5000]);
  });

  it('replaces a link whose pongs come but whose data has stopped, and subscribes again', async () => {
    const { endpoint, open, wires, clock, gaps, waitMs } = scripted({
      dataTimeoutMs: 10_000,
      handshake: (link) => link.send('subscribe'),
    });
    await open();
    await clock.advance(7000);
    wires[0]!.frame({ data: 'tick', id: '1' });
    await clock.advance(9999);
    wires[0]!.alive();
    expect(endpoint.state).toBe('open');
    await clock.advance(1);
    expect(endpoint.status.error?.code).toBe('data_stale');
    await clock.advance(waitMs());
    expect([wires[1]!.sent, gaps()]).toEqual([['subscribe'], 1]);
  });
});

describe('failure classes', () => {
  it('retries a first attempt when asked, with start pending until it opens', async () => {
    const { endpoint, script, clock, reports } = scripted(retryFirst);
    script.connect = () => fail(new Error('network down'));
    const opened = vi.fn();
    void endpoint.start().then(opened);
    await clock.advance(5000);
    expect(reports).toMatchObject([
      { state: 'connecting' },
      { state: 'reconnecting', retries: 0, error: { message: 'network down' } },
      { state: 'reconnecting', retries: 0 },
      { state: 'reconnecting', retries: 1, nextRetryAt: clock.now() + 10_000 },
    ]);
    expect(opened).not.toHaveBeenCalled();
    script.connect = undefined;
    await clock.advance(10_000);
    expect([endpoint.state, opened.mock.calls.length]).toEqual(['open', 1]);
  });

  it('names the time of a retry only while it waits for it', async () => {
    const { endpoint, script, wires, clock, open, waitMs } = scripted();
    await open();
    script.connect = never;
    for (const endWait of [() => clock.advance(waitMs()), async () => endpoint.reconnectNow()]) {
      wires.at(-1)!.closed();
      expect(waitMs()).toBeGreaterThan(0);
      await endWait();
      expect(endpoint.status).toMatchObject({ state: 'reconnecting', error: {} });
      expect(endpoint.status).not.toHaveProperty('nextRetryAt');
    }
  });

  it('rejects a pending start once retries run out', async () => {
    const { endpoint, script, clock } = scripted({
      reconnect: { retryFirstConnect: true, maxAttempts: 1 },
    });
    script.connect = () => fail(new Error('network down'));
    const started = endpoint.start().catch(String);
    await clock.advance(5000);
    expect([await started, endpoint.state]).toEqual(['ConnectionError: network down', 'closed']);
  });

  it('resolves a pending start at a stop between retries', async () => {
    const { endpoint, script, clock } = scripted(retryFirst);
    script.connect = () => fail();
    const started = endpoint.start();
    await clock.advance(0);
    expect(endpoint.state).toBe('reconnecting');
    await endpoint.stop();
    await expect(started).resolves.toBeUndefined();
  });

  it('shows a classifier the error and its HTTP status', async () => {
    const classify = vi.fn();
    const { endpoint, script } = scripted({ classify });
    const error = Object.assign(new Error('Gone.'), { status: 410 });
    script.connect = () => fail(error);
    await expect(endpoint.start()).rejects.toThrow('Gone.');
    expect(classify.mock.calls).toMatchObject([[{ error, status: 410 }]]);
  });

  it('never retries a first attempt that is refused for good', async () => {
    const { endpoint, script, clock } = scripted({ ...retryFirst, classify: () => 'fatal' });
    script.connect = () => fail();
    await expect(endpoint.start()).rejects.toThrow('refused');
    expect([endpoint.state, endpoint.status.error?.message, clock.armed]).toEqual([
      'idle',
      'refused',
      0,
    ]);
  });

  it('lets a classifier name a wait, or close with a readable cause', async () => {
    const { endpoint, open, wires, clock, waitMs } = scripted({
      classify: ({ closeCode }) =>
        closeCode === 4004
          ? { kind: 'fatal', message: 'Check the token.' }
          : { kind: 'retry', afterMs: 86_400_000 },
    });
    await open();
    wires[0]!.closed({ code: 4008 });
    expect(waitMs()).toBe(86_400_000);
    await clock.next();
    wires[1]!.closed({ code: 4004 });
    expect(endpoint.status).toMatchObject({
      state: 'closed',
      error: { message: 'Check the token.' },
    });
    expect(clock.armed).toBe(0);
  });

  it.each([
    [429, '90', 90_000],
    [503, 'Tue, 01 Jan 2030 00:02:00 GMT', 120_000],
    [429, '1', 5000],
    [429, '1e99', 3_600_000],
    [429, '-5', 5000],
    [429, 'soon', 5000],
    [500, '90', 5000],
  ])('after HTTP %i with Retry-After %s waits %i ms', async (status, retryAfter, expected) => {
    const { endpoint, script, clock, waitMs } = scripted(retryFirst);
    script.connect = () => fail(new ConnectionError('busy', 'Busy.', '', { status, retryAfter }));
    void endpoint.start();
    await clock.advance(0);
    expect(waitMs()).toBe(expected);
  });

  it.each([
    ['refused', ['7', '7', '7', undefined]],
    ['invalid', ['7', undefined]],
  ] as const)('forgets a cursor that is %s', async (resume, offered) => {
    let stored: string | undefined = '7';
    const { endpoint, script, clock, wires } = scripted({
      ...retryFirst,
      cursor: async () => stored,
      forgetCursor: () => new Promise((done) => setImmediate(() => done((stored = undefined)))),
      classify: () => ({ kind: 'retry', resume, afterMs: 0 }),
    });
    script.connect = ({ cursor }) => cursor && fail();
    void endpoint.start();
    await clock.advance(1000);
    expect(wires.map(({ cursor }) => cursor)).toEqual(offered);
  });

  it('makes one replacement of overlapping triggers, and can skip a wait', async () => {
    const { endpoint, open, wires, clock, gaps } = scripted();
    await open();
    endpoint.reconnectNow();
    endpoint.reconnectNow();
    wires[0]!.closed();
    await clock.advance(0);
    expect(wires.map(({ signal }) => signal.aborted)).toEqual([true, false]);
    wires[1]!.closed();
    endpoint.reconnectNow();
    await clock.advance(20_000);
    expect([endpoint.state, wires.length, gaps()]).toEqual(['open', 3, 2]);
  });
});

describe('protocols', () => {
  it('holds the frames that a handshake does not take, and passes them on in order', async () => {
    const history = deferred();
    const greetings: unknown[] = [];
    const { endpoint, wires, clock, data } = scripted({
      async handshake(link) {
        greetings.push((await link.next()).data);
        await history.promise;
      },
    });
    void endpoint.start();
    await clock.advance(0);
    for (const text of ['hello', 'a', 'b']) wires[0]!.frame({ data: text });
    await clock.advance(0);
    expect([endpoint.state, greetings, data]).toEqual(['connecting', ['hello'], []]);
    await expect(endpoint.send('early')).rejects.toMatchObject({ code: 'not_open' });
    history.resolve();
    await clock.advance(0);
    wires[0]!.frame({ data: 'c' });
    expect(data).toEqual(['a', 'b', 'c']);
  });

  it('takes a fatal verdict from an intercepted frame during the handshake', async () => {
    const verdict = { kind: 'fatal' } as const;
    const { endpoint, wires, clock } = scripted({
      ...retryFirst,
      handshake: (link) => link.next().then(() => {}),
      intercept: (_, link) => link.drop(new ConnectionError('token', 'Bad.', 'Fix.', { verdict })),
    });
    const started = endpoint.start().catch((error: unknown) => error);
    await clock.advance(0);
    wires[0]!.frame({ data: '1403' });
    expect(await started).toMatchObject({ code: 'token', message: 'Bad. Fix.' });
  });

  it('beats at a pace learnt in the handshake, where only an acknowledgement is life', async () => {
    const { endpoint, open, wires, clock } = scripted({
      heartbeat: { watchdogMisses: 1, life: 'explicit' },
      handshake: (link) => link.startHeartbeat(1000, 300),
      beat: (link) => link.send('beat'),
      intercept({ data }, link) {
        if (data === 'ack') link.alive();
        if (data === 'beat now') void link.send('extra');
        return data !== 'event';
      },
    });
    await open();
    await clock.advance(300);
    for (const data of ['ack', 'beat now']) wires[0]!.frame({ data });
    await clock.advance(1999);
    wires[0]!.frame({ data: 'event' });
    expect([endpoint.state, wires[0]!.sent]).toEqual(['open', ['beat', 'extra', 'beat']]);
    await clock.advance(1);
    expect(endpoint.status.error?.code).toBe('peer_silent');
  });

  it('takes any frame for life, but no sign from an earlier connection', async () => {
    const { endpoint, open, wires, clock } = scripted();
    await open();
    endpoint.reconnectNow();
    for (let beat = 0; beat < 5; beat++) {
      await clock.advance(30_000);
      wires[1]!.frame({ data: 'news' });
    }
    expect([endpoint.state, wires.length]).toEqual(['open', 2]);
    for (let beat = 0; beat < 3; beat++) {
      wires[0]!.alive();
      wires[0]!.frame({ data: 'stale' });
      await clock.advance(30_000);
    }
    expect(endpoint.status.error?.code).toBe('peer_silent');
  });

  it('announces no gap where the handshake catches up', async () => {
    const { endpoint, open, clock, gaps, wires } = scripted({ catchesUp: true });
    await open();
    endpoint.reconnectNow();
    await clock.advance(0);
    expect([wires.length, gaps()]).toEqual([2, 0]);
  });
});

describe('a planned handover', () => {
  const receive = ({ data }: { data: unknown }, link: Link) =>
    data === 'refresh' ? link.handOver() : link.send(`ack ${String(data)}`);

  async function handedOver() {
    const setUp = scripted({ receive });
    await setUp.open();
    await setUp.clock.advance(5000);
    setUp.wires[0]!.frame({ data: 'refresh' });
    setUp.wires[0]!.frame({ data: 'refresh' });
    return setUp;
  }

  it('reads and acknowledges on the old link until it ends', async () => {
    const { endpoint, wires, clock, gaps, at } = await handedOver();
    await clock.advance(0);
    wires[0]!.frame({ data: 'old' });
    wires[1]!.frame({ data: 'new' });
    wires[0]!.closed();
    await clock.advance(40_000);
    expect(wires.map(({ sent }) => sent)).toEqual([['ack old'], ['ack new']]);
    expect([endpoint.state, gaps(), at('warn')]).toEqual(['open', 0, []]);
  });

  it('makes one replacement if the old link closes first, and announces the gap', async () => {
    const { endpoint, wires, clock, gaps } = await handedOver();
    wires[0]!.closed();
    await clock.advance(40_000);
    expect([endpoint.state, wires.length, gaps()]).toEqual(['open', 2, 1]);
  });

  it('ends an old link that lingers', async () => {
    const { wires, clock } = await handedOver();
    await clock.advance(29_999);
    expect(wires[0]!.signal.aborted).toBe(false);
    await clock.advance(1);
    expect(wires.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  });

  it('ends both links on stop', async () => {
    const { endpoint, wires, clock } = await handedOver();
    await clock.advance(0);
    await endpoint.stop();
    expect([wires.map(({ signal }) => signal.aborted), clock.armed]).toEqual([[true, true], 0]);
  });

  it('backs off from a peer that retires a new link, while still reading it', async () => {
    const { open, wires, waitMs } = scripted({ receive });
    await open();
    wires[0]!.frame({ data: 'refresh' });
    wires[0]!.frame({ data: 'late' });
    expect([waitMs(), wires[0]!.sent]).toEqual([10_000, ['ack late']]);
  });

  it('is an ordinary failure before the greeting', async () => {
    const { endpoint, clock, waitMs } = scripted({
      ...retryFirst,
      handshake: (link) => link.handOver(),
    });
    void endpoint.start();
    await clock.advance(0);
    expect([endpoint.status.error?.code, waitMs()]).toEqual(['handover_early', 5000]);
  });
});

describe('application code', () => {
  it('cannot harm the endpoint or the process by throwing', async () => {
    const thrower = () => fail();
    const { endpoint, open, wires, clock, data } = scripted({
      logger: toLogger(thrower),
      inspect: thrower,
      classify: thrower,
      random: thrower,
      redact: thrower,
      beat: () => Promise.reject(new Error('beat')),
    });
    endpoint.messages$.subscribe(thrower);
    endpoint.messages$.pipe(map(thrower)).subscribe();
    endpoint.state$.pipe(map(String)).subscribe({ next: thrower });
    endpoint.events$.subscribe(() => Promise.reject(new Error('observer')));
    endpoint.actor.on('*', thrower);
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    try {
      await open();
      wires[0]!.frame({ data: 'a' });
      await clock.advance(30_000);
      wires[0]!.closed();
      await clock.next();
      wires[1]!.frame({ data: 'b' });
      // RxJS and XState both rethrow from a timer.
      expect(vi.getTimerCount()).toBe(0);
    } finally {
      vi.useRealTimers();
    }
    expect([endpoint.state, data]).toEqual(['open', ['a', 'b']]);
  });

  it('is told of a mistyped option, and of a missing transport', () => {
    const { transport } = scriptedTransport();
    expect(() => createEndpoint({ name: 'a', transport, heartbeet: {} } as never)).toThrow(
      'Did you mean "heartbeat"?',
    );
    expect(() => createEndpoint({ name: 'a' } as never)).toThrow('such as websocket({ url })');
  });
});
