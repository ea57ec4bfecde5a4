import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startNode } from '../support/child.ts';
import { freePort } from '../support/free-port.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startWsServer } from '../support/ws-server.ts';

// Every timer is an hour long, so one that is left behind outlasts the test.
const program = `
  import { once } from 'node:events';
  import { createEndpoint } from 'hawser';
  import * as transports from 'hawser/transports';
  const [kind, ...targets] = process.argv.slice(1);
  const hour = 3_600_000;
  const endpoints = targets.map((target) => {
    const url = target === 'lookup' ? () => new Promise(() => {}) : target;
    const endpoint = createEndpoint({
      name: 'child',
      transport: transports[kind]({ url }),
      reconnect: { retryFirstConnect: true, initialIntervalMs: hour, maxIntervalMs: hour },
      heartbeat: { intervalMs: hour },
      connectTimeoutMs: hour,
      minUptimeMs: hour,
      dataTimeoutMs: hour,
    });
    endpoint.state$.subscribe((state) => console.log(state));
    void endpoint.start();
    return endpoint;
  });
  await once(process.stdin.resume(), 'end');
  console.log('stopping in', endpoints.map(({ state }) => state).join());
  for (const endpoint of endpoints) await endpoint.stop();
  for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
  console.log('left:', process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)));
`;

async function servers(kind: string) {
  if (kind === 'sse') {
    const [hung, frozen] = [await startSseServer(() => {}), await startSseServer()];
    return { hung: hung.url, frozen: frozen.url, dials: hung.exchanges };
  }
  const hung = await startWsServer({ admit: () => 'hang' });
  const frozen = await startWsServer({ onPeer: (peer) => peer.freeze() });
  return { hung: hung.url, frozen: frozen.url, dials: hung.requests };
}

describe.each(['websocket', 'sse'])('%s', (kind) => {
  it('lets the process exit after a stop in lookup, TLS, handshake, backoff, or on a frozen link', async () => {
    const { hung, frozen, dials } = await servers(kind);
    const absent = `http://127.0.0.1:${await freePort()}`;
    const mute = createServer((socket) => socket.resume().on('error', () => {}));
    await once(mute.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void mute.close());
    const tls = `https://127.0.0.1:${(mute.address() as AddressInfo).port}`;
    const targets = ['lookup', tls, hung, absent, frozen];
    const child = startNode(['--input-type=module', '-e', program, kind, ...targets]);
    await Promise.all([
      once(mute, 'connection'),
      child.printed('open'),
      child.printed('reconnecting'),
    ]);
    await expect.poll(() => dials.length).toBe(1);
    child.process.stdin.end();
    const { code, stdout, stderr } = await child.exited;
    expect(stdout).toContain('stopping in connecting,connecting,connecting,reconnecting,open');
    expect(stdout).toContain('left: []');
    expect([code, stderr.replace(/^hawser warn: attempt failed .*\n/gm, '')]).toEqual([0, '']);
  }, 25_000);
});
