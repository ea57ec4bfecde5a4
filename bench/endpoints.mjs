// How long one runtime takes to start, reload and stop many WebSocket endpoints, and what it leaves.
// Usage: npm run bench -- endpoints [endpoints]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { WebSocketServer } from 'ws';
import { report } from './harness/findings.mjs';

const BOUND_MS = 5000;

/** In a process of its own, so that neither its work nor its sockets are counted. */
async function serve() {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (socket) => socket.on('error', () => {}));
  await once(server, 'listening');
  process.on('disconnect', () => process.exit());
  process.send(server.address().port);
}

async function timed(label, work) {
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  await work();
  const wallMs = performance.now() - startedAt;
  const { user, system } = process.cpuUsage(cpuBefore);
  console.log(
    `${label}: ${wallMs.toFixed(0)} ms, ${((user + system) / 1000).toFixed(0)} ms of CPU`,
  );
  return wallMs;
}

async function measure(count) {
  const server = fork(new URL(import.meta.url), ['serve']);
  const [port] = await once(server, 'message');
  const folder = mkdtempSync(join(tmpdir(), 'hawser-bench-'));
  const adapter = defineAdapter({
    id: 'bench',
    capabilities: ['inbound', 'outbound'],
    create: () => ({ transport: websocket({ url: `ws://127.0.0.1:${port}` }), send: () => 'id' }),
  });
  const adapters = (version) => {
    const endpoints = Array.from({ length: count }, (_, n) => ({ name: `e${n}` }));
    return [adapter({ endpoints: endpoints.with(0, { name: 'e0', version }) })];
  };
  const handles = () => process.getActiveResourcesInfo().length;

  console.log(`${count} endpoints, bound ${BOUND_MS} ms each way`);
  await sleep(100);
  const baseline = handles();
  const runtime = createRuntime({
    store: sqliteStore({ path: join(folder, 'bot.db') }),
    adapters: adapters(1),
    onMessage() {},
  });
  const startMs = await timed('start', () => runtime.start());
  const open = runtime.status().endpoints.filter(({ state }) => state === 'open').length;
  const peak = handles();
  await timed('reload that changes one', () => runtime.reload({ adapters: adapters(2) }));
  const stopMs = await timed('stop', () => runtime.stop());

  // A socket that was told to close is a handle until the system has closed it.
  const stoppedAt = performance.now();
  while (handles() > baseline && performance.now() - stoppedAt < BOUND_MS) await sleep(10);
  const left = handles();
  const drainMs = performance.now() - stoppedAt;
  console.log(`open: ${open} of ${count}`);
  console.log(
    `handles: ${baseline} before, ${peak} running, ${left} at ${drainMs.toFixed(0)} ms after`,
  );

  server.disconnect();
  rmSync(folder, { recursive: true });
  if (open !== count) throw new Error(`Only ${open} of ${count} endpoints opened.`);
  const what = `${count.toLocaleString('en')} endpoints`;
  report(`${what} started, in ms`, startMs, { atMost: BOUND_MS });
  report(`${what} stopped, in ms`, stopMs + drainMs, { atMost: BOUND_MS });
  report('Handles left after that', Math.max(0, left - baseline), { atMost: 0 });
}

const [argument = '1000'] = process.argv.slice(2);
if (argument === 'serve') await serve();
else if (/^[1-9]\d*$/.test(argument)) await measure(Number(argument));
else {
  console.error('Usage: npm run bench -- endpoints [endpoints]');
  process.exitCode = 2;
}
