// Compares a runtime's throughput with the live page off, and with a plain client in another process
// reading the page's stream. Each message is stored, handled and answered.
// Usage: npm run bench -- inspector [messages, default 50000] [rounds, default 5]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { report } from './harness/findings.mjs';

const LEAST_RATIO = 0.75;
const CONVERSATIONS = 200;
const BATCH = 500;
/** The busiest actors, which cost the most to watch. */
const STREAM = 'stream?at=bench~default&at=ingress&at=pump&at=delivery';

async function measure(messages, isWatched) {
  process.on('disconnect', () => process.exit());
  const folder = mkdtempSync(join(tmpdir(), 'hawser-bench-'));
  let admit;
  let finish;
  let sent = 0;
  const finished = new Promise((resolve) => (finish = resolve));
  const bench = defineAdapter({
    id: 'bench',
    capabilities: ['inbound', 'outbound'],
    create({ ingress }) {
      admit = (n) =>
        ingress.admit({ id: `${n}`, conversation: { id: `c${n % CONVERSATIONS}` }, text: 'hello' });
      return {
        send() {
          if (++sent === messages) finish();
          return `${sent}`;
        },
      };
    },
  });
  const runtime = createRuntime({
    store: sqliteStore({ path: join(folder, 'bench.db') }),
    adapters: [bench({})],
    onMessage: (message, turn) => turn.reply(message.text),
  });
  await runtime.start();
  if (isWatched) {
    const { serveInspector } = await import('hawser/inspector');
    process.send({ url: (await serveInspector(runtime)).url });
    await once(process, 'message');
  }

  const began = performance.now();
  for (let next = 0; next < messages; next += BATCH) {
    const length = Math.min(BATCH, messages - next);
    await Promise.all(Array.from({ length }, (_, n) => admit(next + n)));
  }
  await finished;
  const rate = (1000 * messages) / (performance.now() - began);
  await runtime.stop();
  rmSync(folder, { recursive: true, force: true });
  process.send({ rate }, () => process.exit());
}

/** Each measurement has a fresh process, and this one is the client. */
async function round(messages, mode) {
  const bot = fork(new URL(import.meta.url), [messages, mode]);
  let rate;
  let bytes = 0;
  bot.on('message', async (message) => {
    rate = message.rate;
    if (!message.url) return;
    const { body } = await fetch(message.url + STREAM);
    bot.send('reading');
    // The stream breaks off when the bot exits.
    await body
      .pipeTo(new WritableStream({ write: (chunk) => void (bytes += chunk.length) }))
      .catch(() => {});
  });
  await once(bot, 'close');
  if (!rate || (mode === 'watched' && bytes === 0)) throw new Error(`A ${mode} round failed.`);
  return rate;
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const [messages = 50_000, rounds = 5] = process.argv.slice(2).map(Number);

if (process.send) await measure(messages, process.argv[3] === 'watched');
else if (![messages, rounds].every((count) => Number.isInteger(count) && count > 0)) {
  console.error('Messages and rounds must be whole numbers above zero, such as 50000 5.');
  process.exitCode = 2;
} else {
  const rates = { off: [], watched: [] };
  for (let n = 0; n < rounds; n++) {
    for (const mode of n % 2 ? ['watched', 'off'] : ['off', 'watched']) {
      rates[mode].push(await round(messages, mode));
    }
  }
  for (const [mode, all] of Object.entries(rates)) {
    const each = all.map(Math.round).join(', ');
    console.log(`${mode.padEnd(8)} ${Math.round(median(all))} messages/s (${each})`);
  }
  const ratio = median(rates.watched) / median(rates.off);
  report('Messages answered a second, at the default concurrency', median(rates.off));
  report('The same while the live page is read', ratio, { isRatio: true, atLeast: LEAST_RATIO });
}
