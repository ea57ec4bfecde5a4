// The bot under test. Usage: node bot.mjs <server address> <store file>
import { createRuntime } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { chat } from './chat-adapter.mjs';

const [url, path] = process.argv.slice(2);

const runtime = createRuntime({
  store: sqliteStore({ path }),
  adapters: [chat({ url })],
  sending: { baseMs: 100 },
  onMessage(message, turn) {
    const count = (turn.state?.count ?? 0) + 1;
    turn.state = { count };
    turn.reply(`#${count}: ${message.text}`);
  },
});

// Never outlive the demo.
process.on('disconnect', () => process.exit());
await runtime.start();
