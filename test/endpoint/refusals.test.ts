import { ConnectionError, HawserError } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { longPoll, sse, websocket } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { WebSocketServer } from 'ws';
import { serve } from '../support/http.ts';
import { fail, observed, scripted, until } from './harness.ts';

describe.each(Object.entries({ websocket, sse, longPoll }))('a working %s', (_, transport) => {
  it.each([404, 400, 302])('is retried through HTTP %i, for ten minutes', async (refusal) => {
    let status = 200;
    const { server, url } = await serve((request, response) => {
      response.writeHead(status, { 'content-type': 'text/event-stream' });
      if (status === 200 && request.headers.accept) response.flushHeaders();
      else response.end();
    });
    new WebSocketServer({ server, verifyClient: (_, done) => done(status === 200, status) });
    const clock = createSteppingClock();
    const { endpoint } = observed({ transport: transport({ url }), clock });
    async function retry(answer: number) {
      status = answer;
      const { nextRetryAt } = endpoint.status;
      if (nextRetryAt === undefined) endpoint.reconnectNow();
      else await clock.advance(nextRetryAt - clock.now());
      await until(() => endpoint.state !== 'reconnecting' || endpoint.status.nextRetryAt);
    }
    await endpoint.start();
    await retry(refusal);
    expect(endpoint.status).toMatchObject({
      state: 'reconnecting',
      error: { message: expect.stringContaining(`HTTP ${refusal}`) },
    });
    await retry(200);
    expect(endpoint.state).toBe('open');

    const since = clock.now();
    do await retry(refusal);
    while (clock.now() - since < 600_000 && endpoint.started);
    expect([endpoint.state, Math.floor((clock.now() - since) / 60_000)]).toEqual(['closed', 10]);
  });
});

const notFound = new ConnectionError('wrong_address', 'Not found.', '', {
  verdict: { kind: 'fatal' },
});

it.each([{ reconnect: { graceMs: 0 } }, { classify: () => 'fatal' as const }])(
  'gives up at once where the application says so (%#)',
  async (settings) => {
    const { endpoint, wires, open } = scripted(settings);
    await open();
    wires[0]!.closed(notFound);
    expect(endpoint.state).toBe('closed');
  },
);

it.each([401, 403, undefined])('gives up at once on refused credentials (%s)', async (status) => {
  const { endpoint, wires, open } = scripted({});
  await open();
  const details = { status, verdict: { kind: 'fatal' } } as const;
  wires[0]!.closed(new ConnectionError('credentials_refused', 'No.', '', details));
  expect(endpoint.state).toBe('closed');
});

it('asks every 4 s for a cursor that a failing store holds, without dialling', async () => {
  const { endpoint, clock, wires, waitMs } = scripted({
    cursor: () => fail(new HawserError('store_failed', 'The store is away.', '')),
    reconnect: { retryFirstConnect: true },
  });
  void endpoint.start();
  await clock.advance(120_000);
  expect([waitMs(), wires]).toEqual([4000, []]);
});

it('keeps its data deadline when the wall clock steps back', async () => {
  const { endpoint, clock, open } = scripted({ dataTimeoutMs: 1000 });
  await open();
  clock.stepWall(-3_600_000);
  await clock.advance(1001);
  await until(() => endpoint.status.error);
  expect(endpoint.status.error?.code).toBe('data_stale');
});

it('outlives a thrown value that cannot be read, and an abort listener that throws', async () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const { endpoint, wires, open, at } = scripted({
    handshake: (link) => link.signal.addEventListener('abort', () => fail()),
    receive: () => fail(proxy),
    classify: () => undefined,
  });
  await open();
  wires[0]!.frame({ data: 'a' });
  expect(endpoint.state).toBe('reconnecting');
  expect(at('warn')).toEqual(['an abort listener threw', 'connection lost']);
});
