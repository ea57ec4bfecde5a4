// The bot under the live page. Usage: node inspected-bot.mjs <server address> <store file>
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { createRuntime } from 'hawser';
import { serveInspector } from 'hawser/inspector';
import { sqliteStore } from 'hawser/sqlite';
import { chat } from './chat-adapter.mjs';

const [url, path] = process.argv.slice(2);
const WEATHER_OUTAGE_MS = 6000;

const runtime = createRuntime({
  store: sqliteStore({ path }),
  adapters: [chat({ url })],
  retryPolicy: { maxAttempts: 4 },
  sending: { baseMs: 100 },
  async onMessage(message, turn) {
    // It fails for long enough to be set aside, and works when it is retried from the page.
    const isDown = turn.attempt > 1 || Date.now() - message.timestamp < WEATHER_OUTAGE_MS;
    if (isDown && message.text.includes('rain')) {
      throw new Error('The weather service answered 503');
    }
    await pause(Math.random() * 200);
    const count = (turn.state?.count ?? 0) + 1;
    turn.state = { count };
    turn.reply(`#${count}: ${message.text}`);
  },
});

// Never outlive the demo.
process.on('disconnect', () => process.exit());
const [page] = await once(process, 'message');
process.send((await serveInspector(runtime, page)).url);
await runtime.start();
