import { inspect } from 'node:util';
import { createSteppingClock } from 'hawser/testing';
import { websocket } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { WebSocket } from 'ws';
import { deferred, observed, until } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { startWsServer } from '../support/ws-server.ts';

const quick = { reconnect: { initialIntervalMs: 1, maxIntervalMs: 1 } };

it('carries text as strings and binary as bytes, each once, over many cuts', async () => {
  const { url, peers } = await startWsServer({
    onPeer({ socket }, index) {
      socket.send(`é${index}`);
      socket.on('message', () => (index % 2 ? socket.terminate() : socket.close(1011)));
    },
  });
  const { endpoint, data } = observed({ transport: websocket({ url }), ...quick });
  await endpoint.start();
  for (let count = 1; count <= 10; count++) {
    await until(() => data.length === count);
    await endpoint.send('cut');
  }
  await until(() => data.length === 11);
  peers[10]!.socket.send(Uint8Array.of(255));
  await until(() => data.length === 12);
  expect(data).toEqual([...peers.map((_, index) => `é${index}`), Buffer.of(255)]);
});

it('asks for address, headers and protocols at each attempt, and takes a constructor', async () => {
  const { url, requests, peers } = await startWsServer();
  let [ticket, built] = [0, 0];
  const transport = websocket({
    url: async () => `${url}/${++ticket}`,
    headers: async () => ({ Authorization: `Bearer t${ticket}\n`, 'x-absent': undefined }),
    protocols: () => `v${ticket}`,
    closeCode: 4000,
    WebSocket: class extends WebSocket {
      constructor(...args: [string, string[], object]) {
        super(...args);
        built += 1;
      }
    },
  });
  const { endpoint } = observed({ transport });
  await endpoint.start();
  endpoint.reconnectNow();
  await until(() => endpoint.state === 'open' && peers[0]!.closeCode);
  expect(requests).toMatchObject(
    [1, 2].map((n) => ({
      url: `/${n}`,
      headers: { authorization: `Bearer t${n}`, 'sec-websocket-protocol': `v${n}` },
    })),
  );
  expect([built, peers[0]!.closeCode]).toEqual([2, 4000]);
});

it.each(['url', 'headers', 'protocols'])(
  'signals a lookup of %s that a stop overtakes',
  async (option) => {
    let signal: AbortSignal | undefined;
    const lookUp = (asked) => ((signal = asked.signal), new Promise(() => {}));
    const { url } = await startWsServer();
    const { endpoint } = observed({ transport: websocket({ url, [option]: lookUp }) });
    void endpoint.start();
    await until(() => signal);
    expect(signal!.aborted).toBe(false);
    await endpoint.stop();
    expect(signal!.aborted).toBe(true);
  },
);

describe('the default watchdog', () => {
  it('keeps a quiet peer that answers pings, and replaces it once it freezes', async () => {
    const { url, peers } = await startWsServer();
    const clock = createSteppingClock();
    let pongs = 0;
    class Counting extends WebSocket {
      constructor(...args: [string, string[], object]) {
        super(...args);
        this.on('pong', () => (pongs += 1));
      }
    }
    const { endpoint } = observed({ transport: websocket({ url, WebSocket: Counting }), clock });
    await endpoint.start();
    for (let tick = 1; tick <= 6; tick++) {
      await clock.advance(30_000);
      await until(() => pongs === tick);
    }
    peers[0]!.freeze();
    await clock.advance(89_999);
    expect([endpoint.state, peers.length]).toEqual(['open', 1]);
    await clock.advance(1);
    expect(endpoint.status.error?.code).toBe('peer_silent');
    await clock.advance(5000);
    await until(() => endpoint.state === 'open');
    expect(peers).toHaveLength(2);
  });

  it('reads an answer that waited through a stall before it judges the link', async () => {
    const { url, peers } = await startWsServer();
    let [now, tick, beats] = [0, () => {}, 0];
    const { endpoint } = observed({
      transport: websocket({ url }),
      heartbeat: { intervalMs: 1000, watchdogMisses: 1 },
      minUptimeMs: 0,
      beat: () => (beats += 1),
      clock: { now: () => now, setTimeout: (callback) => (tick = callback), clearTimeout() {} },
    });
    await endpoint.start();
    now = 1000;
    tick();
    await new Promise(setImmediate);
    // The answer is in the socket, unread, when the next tick fires long overdue.
    peers[0]!.socket.send('here');
    now = 9000;
    tick();
    await until(() => beats === 2 || endpoint.state !== 'open');
    expect(endpoint.state).toBe('open');
  });
});

it('destroys a socket whose upgrade is never answered', async () => {
  const { url, requests, sockets } = await startWsServer({ admit: () => 'hang' });
  const clock = createSteppingClock();
  const { endpoint } = observed({ transport: websocket({ url }), clock });
  const started = endpoint.start().catch(String);
  await until(() => requests.length === 1);
  await clock.advance(20_000);
  expect(await started).toMatch(/not ready within 20000 ms.*raise connectTimeoutMs/);
  await expect.poll(() => sockets.size).toBe(0);
});

it('makes one connection when a stop and a start overtake an address lookup', async () => {
  const { url, requests } = await startWsServer();
  const lookups = [deferred<string>(), deferred<string>()];
  let asked = 0;
  const { endpoint } = observed({ transport: websocket({ url: () => lookups[asked++]!.promise }) });
  void endpoint.start();
  await until(() => asked === 1);
  void endpoint.stop();
  const started = endpoint.start();
  lookups[0]!.resolve(`${url}/abandoned`);
  lookups[1]!.resolve(`${url}/wanted`);
  await started;
  expect(requests.map((request) => request.url)).toEqual(['/wanted']);
});

it('loses nothing of a flood that outruns its receiver and ends in a close', async () => {
  const sent = Array.from({ length: 5000 }, (_, index) => String(index).padEnd(200));
  const { url } = await startWsServer({
    onPeer({ socket }) {
      for (const text of sent) socket.send(text);
      socket.close();
    },
  });
  const { endpoint, data } = observed({
    transport: websocket({ url }),
    reconnect: false,
    inbound: { maxFrames: 8, maxQueuedFrames: 2000 },
    receive: () => new Promise(setImmediate),
  });
  await endpoint.start();
  await until(() => data.length === sent.length);
  expect(data).toEqual(sent);
});

it('refuses to buffer without limit for a peer that does not read', async () => {
  const { url } = await startWsServer({ onPeer: (peer) => peer.freeze() });
  const { endpoint } = observed({ transport: websocket({ url, maxBufferedBytes: 1024 }) });
  await endpoint.start();
  const stuck = endpoint.send(new Uint8Array(32 * 1024 * 1024)).catch(() => {});
  await expect(endpoint.send('more')).rejects.toMatchObject({ code: 'send_buffer_full' });
  await endpoint.stop();
  await stuck;
});

describe('failures', () => {
  it('names an address that is none, and a server that is absent', async () => {
    expect(() => websocket({ url: 'localhost:8080' })).toThrow('Write it as ws://host/path');
    const url = `ws://127.0.0.1:${await freePort()}`;
    await expect(observed({ transport: websocket({ url }) }).endpoint.start()).rejects.toThrow(
      /Cannot connect to 127.0.0.1:\d+ \(ECONNREFUSED\)\. Check the url's host and port/,
    );
  });

  it.each([
    [401, 'closed', /refused the credentials \(HTTP 401\)\. Check the token/],
    [404, 'reconnecting', /no stream at this address \(HTTP 404\)\. Check the path/],
    [502, 'reconnecting', /HTTP 502/],
  ])('after HTTP %i on a reconnect is %s', async (status, state, message) => {
    const { url, sockets } = await startWsServer({
      admit: (_, dial) => (dial ? { status } : undefined),
    });
    const { endpoint } = observed({ transport: websocket({ url }) });
    await endpoint.start();
    endpoint.reconnectNow();
    await until(() => endpoint.status.error);
    expect(endpoint.state).toBe(state);
    expect(endpoint.status.error?.message).toMatch(message);
    await expect.poll(() => sockets.size).toBe(0);
  });

  it('waits as long as a refused upgrade asks', async () => {
    const headers = { 'Retry-After': '120' };
    const { url } = await startWsServer({ admit: () => ({ status: 429, headers }) });
    const clock = createSteppingClock();
    const reconnect = { retryFirstConnect: true };
    const { endpoint } = observed({ transport: websocket({ url }), clock, reconnect });
    void endpoint.start();
    await until(() => endpoint.status.error);
    expect(endpoint.status.nextRetryAt).toBe(clock.now() + 120_000);
  });

  it('reports an oversized frame, and keeps the one before it', async () => {
    const { url } = await startWsServer({
      onPeer: ({ socket }) => [100, 101].forEach((size) => socket.send('x'.repeat(size))),
    });
    const { endpoint, data } = observed({ transport: websocket({ url, maxFrameBytes: 100 }) });
    endpoint.start().catch(() => {});
    await until(() => endpoint.status.error);
    expect(endpoint.status.error?.message).toMatch(/more than 100 bytes\. Raise maxFrameBytes/);
    expect(data).toEqual(['x'.repeat(100)]);
  });

  it('closes with 1007 on text that is not UTF-8, and passes a real U+FFFD', async () => {
    const closes: number[] = [];
    const { url } = await startWsServer({
      onPeer({ socket }) {
        socket.on('close', (code) => closes.push(code));
        socket.send('a\uFFFD');
        socket.send(Buffer.from([0x61, 0xff]), { binary: false });
        socket.send('late');
      },
    });
    const { endpoint, data } = observed({ transport: websocket({ url }) });
    await endpoint.start().catch(() => {});
    await until(() => endpoint.status.error && closes.length > 0);
    expect(endpoint.status.error?.message).toContain('not UTF-8');
    expect([data, closes]).toEqual([['a\uFFFD'], [1007]]);
  });

  it('shows no credential anywhere, even when the peer repeats it', async () => {
    const secrets = ['pass-SECRET', 'query-SECRET', 'header-SECRET', 'protocol-SECRET'];
    const { url } = await startWsServer({
      onPeer: ({ socket }) => socket.close(4001, secrets.join(' ')),
    });
    const inspected: unknown[] = [];
    const { endpoint, logs, reports } = observed({
      transport: websocket({
        url: `${url.replace('//', `//me:${secrets[0]}@`)}/?token=${secrets[1]}`,
        headers: async () => ({ 'x-api-key': secrets[2] }),
        protocols: [secrets[3]!],
      }),
      handshake: (link) => link.next().then(() => {}),
      inspect: (event) => inspected.push(event),
    });
    const error = await endpoint.start().catch((reason: unknown) => reason);
    expect(error).toMatchObject({ closeCode: 4001 });
    const shown = [error, logs, reports, inspected, endpoint.actor.getSnapshot()];
    expect(inspect(shown, { depth: 6 })).not.toContain('SECRET');
    expect(() => websocket({ url, headers: { cookie: 'a\nSECRET' } })).toThrow(
      /^(?!.*SECRET).*"cookie" cannot be sent/s,
    );
  });
});
