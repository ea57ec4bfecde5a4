// How long a frozen WebSocket takes to be replaced, against the bound that the settings promise.
// Usage: npm run bench -- frozen-link [rounds] [intervalMs]
import { once } from 'node:events';
import { createEndpoint } from 'hawser';
import { websocket } from 'hawser/transports';
import { WebSocketServer } from 'ws';
import { report } from './harness/findings.mjs';

const [rounds = 5, intervalMs = 1000] = process.argv.slice(2).map(Number);
if (!(rounds >= 1 && intervalMs >= 1)) {
  console.error('Usage: npm run bench -- frozen-link [rounds] [intervalMs]');
  process.exit(2);
}
const watchdogMisses = 2;
const backoffMs = 500;
const boundMs = intervalMs * (watchdogMisses + 1) + backoffMs + 1000;

async function replacementMs() {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const endpoint = createEndpoint({
    name: 'frozen-link',
    transport: websocket({ url: `ws://127.0.0.1:${server.address().port}` }),
    heartbeat: { intervalMs, watchdogMisses },
    reconnect: { initialIntervalMs: backoffMs, jitterMs: 0 },
    minUptimeMs: 0,
    logger: { debug() {}, info() {}, warn() {}, error: console.error },
  });
  const [[peer]] = await Promise.all([once(server, 'connection'), endpoint.start()]);

  // The worst moment to freeze is just after a pong. A paused socket answers nothing, even a close.
  await once(peer, 'ping');
  peer.pause();
  const frozenAt = performance.now();
  await new Promise((resolve) => {
    endpoint.events$.subscribe(({ state }) => state === 'open' && resolve());
  });
  const elapsedMs = performance.now() - frozenAt;

  await endpoint.stop();
  peer.terminate();
  server.close();
  return elapsedMs;
}

let worstMs = 0;
for (let round = 1; round <= rounds; round++) {
  const elapsedMs = await replacementMs();
  worstMs = Math.max(worstMs, elapsedMs);
  console.log(`round ${round}: replaced in ${elapsedMs.toFixed(0)} ms`);
}
report('A frozen link replaced, in ms at worst', worstMs, { atMost: boundMs });
