import { describe, expect, it, vi } from 'vitest';
import { deferred, fail, scripted } from './harness.ts';

/** An open endpoint whose `receive` finishes each frame only when the test says so. */
async function gated(options: Parameters<typeof scripted>[0] = {}) {
  const gates: ReturnType<typeof deferred<void>>[] = [];
  const setUp = scripted({
    ...options,
    receive: () => (gates.push(deferred()), gates.at(-1)!.promise),
  });
  await setUp.open();
  const push = (...ids: string[]) => {
    for (const id of ids) setUp.wires.at(-1)!.frame({ data: id, id });
  };
  return { ...setUp, gates, push };
}

describe('the receive window', () => {
  it.each([{ maxFrames: 2 }, { maxBytes: 2 }])(
    'pauses at %o, with both deadlines suspended',
    async (inbound) => {
      const { endpoint, wires, clock, data, gates, push } = await gated({
        inbound,
        dataTimeoutMs: 100_000,
      });
      push('a', 'b', 'c');
      await clock.advance(600_000);
      expect([endpoint.state, wires[0]!.paused, data]).toEqual(['open', true, ['a', 'b']]);
      for (const gate of gates) gate.resolve();
      await clock.advance(0);
      expect([wires[0]!.paused, data]).toEqual([false, ['a', 'b', 'c']]);
      await clock.advance(90_000);
      expect(endpoint.status.error?.code).toBe('peer_silent');
    },
  );

  it('is 1,024 frames wide by default', async () => {
    const { data, push } = await gated();
    push(...Array.from({ length: 2000 }, String));
    expect(data).toHaveLength(1024);
  });

  it('can read on for responses instead, and disconnect when the queue is full too', async () => {
    const responses = vi.fn(({ data }) => data === 'response');
    const { endpoint, wires, push, gates, clock, data } = await gated({
      inbound: { maxFrames: 1, whenFull: 'disconnect', maxQueuedFrames: 2 },
      intercept: responses,
    });
    push('a', 'b', 'c', 'response');
    expect(responses).toHaveLastReturnedWith(true);
    expect([endpoint.state, wires[0]!.paused]).toEqual(['open', false]);
    push('d');
    expect(endpoint.status.error?.code).toBe('inbound_overflow');
    for (const gate of gates) {
      gate.resolve();
      await clock.advance(0);
    }
    expect(data).toEqual(['a', 'b', 'c', 'd']);
  });

  it('disconnects when the bytes behind a full window pass their limit', async () => {
    const { endpoint, push } = await gated({ inbound: { maxFrames: 1, maxQueuedBytes: 4 } });
    push('a', 'bb', 'cc');
    expect(endpoint.state).toBe('open');
    push('d');
    expect(endpoint.status.error?.code).toBe('inbound_overflow');
  });

  it('bounds what waits for a handshake too: it pauses, and then disconnects', async () => {
    const { endpoint, wires, clock } = scripted({
      handshake: () => deferred().promise,
      inbound: { maxFrames: 2, maxQueuedFrames: 3 },
    });
    const started = endpoint.start().catch(({ code }) => code);
    await clock.advance(0);
    for (const data of ['a', 'b', 'c']) wires[0]!.frame({ data });
    expect([endpoint.state, wires[0]!.paused]).toEqual(['connecting', true]);
    wires[0]!.frame({ data: 'd' });
    expect([endpoint.state, await started]).toEqual(['idle', 'inbound_overflow']);
  });

  it('drops the connection on a rejection, and resumes from before the refused frame', async () => {
    const { wires, clock, data, gates, push, gaps } = await gated({ inbound: { maxFrames: 3 } });
    push('1', '2', '3', '4');
    gates[1]!.reject(new Error('disk full'));
    gates[2]!.resolve();
    gates[0]!.resolve();
    await clock.advance(10_000);
    expect([data, wires[1]!.cursor, gaps()]).toEqual([['1', '2', '3'], '1', 0]);
  });

  it('treats a throw as a rejection', async () => {
    const { endpoint, open, wires } = scripted({ receive: () => fail(new Error('bad frame')) });
    await open();
    wires[0]!.frame({ data: 'a' });
    expect(endpoint.status).toMatchObject({
      state: 'reconnecting',
      error: { message: 'bad frame' },
    });
  });

  it('finishes the frames read before a cut, and only then resumes after them', async () => {
    const { wires, clock, data, gates, push } = await gated({ inbound: { maxFrames: 1 } });
    push('1', '2');
    wires[0]!.closed();
    wires[0]!.frame({ data: 'late', id: '9' });
    await clock.advance(10_000);
    expect(wires).toHaveLength(1);
    for (const gate of gates) {
      gate.resolve();
      await clock.advance(0);
    }
    expect([data, wires[1]!.cursor]).toEqual([['1', '2'], '2']);
  });

  it('names a receiver that never finishes as the reason why it cannot resume', async () => {
    const { endpoint, wires, clock, push } = await gated();
    push('1');
    wires[0]!.closed();
    await clock.advance(30_000);
    expect(endpoint.status.error?.code).toBe('receive_stalled');
  });

  it('receives nothing after a stop, and says how much was left', async () => {
    const { endpoint, clock, data, gates, push, logs } = await gated({ inbound: { maxFrames: 1 } });
    push('1', '2', '3');
    await endpoint.stop();
    gates[0]!.resolve();
    await clock.advance(0);
    expect(data).toEqual(['1']);
    expect(logs.at(-1)).toMatchObject({ level: 'warn', fields: { frames: 2 } });
  });
});

describe('iteration', () => {
  it('sees frames that came with the opening, and ends on stop', async () => {
    const { endpoint, script } = scripted();
    script.connect = (dial) => dial.frame({ data: 'welcome' });
    await endpoint.start();
    const seen = [];
    for await (const { data } of endpoint) {
      seen.push(data);
      await endpoint.stop();
    }
    expect(seen).toEqual(['welcome']);
  });

  it('pauses the peer for a slow loop, and yields everything before it throws the cause', async () => {
    const { endpoint, open, wires } = scripted({ reconnect: false, inbound: { maxFrames: 1 } });
    await open();
    const frames = endpoint[Symbol.asyncIterator]();
    for (const data of ['a', 'b', 'c']) wires[0]!.frame({ data });
    expect(wires[0]!.paused).toBe(true);
    wires[0]!.closed(new Error('gone'));
    for (const data of ['a', 'b', 'c']) expect((await frames.next()).value).toEqual({ data });
    await expect(frames.next()).rejects.toThrow('gone');
  });

  it('lets go of the peer when a loop is left early', async () => {
    const { endpoint, open, wires, clock } = scripted({ inbound: { maxFrames: 1 } });
    await open();
    const frames = endpoint[Symbol.asyncIterator]();
    for (const data of ['a', 'b']) wires[0]!.frame({ data });
    await frames.return!();
    await clock.advance(0);
    expect(wires[0]!.paused).toBe(false);
  });

  it('stops and completes its streams when disposed', async () => {
    const { endpoint, open } = scripted();
    const complete = vi.fn();
    for (const stream of ['messages$', 'state$', 'events$'] as const) {
      endpoint[stream].subscribe({ complete });
    }
    await open();
    await endpoint[Symbol.asyncDispose]();
    expect([endpoint.state, complete.mock.calls.length]).toEqual(['stopped', 3]);
  });
});

it.each([
  ['its abort', (reason: unknown) => reason, 0],
  ['an error caused by its abort', (cause: unknown) => new Error('No answer.', { cause }), 0],
  ['another error', () => new Error('disk full'), 1],
])('warns only of news when a frame of an ended link fails with %s', async (_, toError, count) => {
  const { endpoint, open, wires, clock, logs } = scripted({
    receive: (_frame, { signal }) =>
      new Promise((_resolve, reject) => {
        signal.addEventListener('abort', () => reject(toError(signal.reason)));
      }),
  });
  await open();
  wires[0]!.frame({ data: 'a' });
  await endpoint.stop();
  await clock.advance(0);
  expect(logs.filter(({ level }) => level === 'warn')).toHaveLength(count);
});
