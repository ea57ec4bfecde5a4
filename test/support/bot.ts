import { join } from 'node:path';
import { createRuntime } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { onTestFinished } from 'vitest';
import type { AdapterInstance } from '../../src/core/adapter.ts';
import { toLogger } from '../../src/core/logger.ts';
import type { Message } from '../../src/core/message.ts';
import { tempFolder } from './folder.ts';

/** A running bot that records what it hears. Two bots given one `folder` share a store. */
export async function startBot(
  adapter: AdapterInstance,
  { folder = tempFolder(), reply = (_message: Message): string | undefined => undefined } = {},
) {
  const heard: Message[] = [];
  const log: string[] = [];
  const runtime = createRuntime({
    store: sqliteStore({ path: join(folder, 'bot.db') }),
    adapters: [adapter],
    logger: toLogger((...record) => log.push(JSON.stringify(record))),
    onMessage(message, turn) {
      heard.push(message);
      const text = reply(message);
      if (text !== undefined) turn.reply(text);
    },
  });
  onTestFinished(() => runtime.stop());
  await runtime.start();
  return { runtime, folder, heard, log, texts: () => heard.map(({ text }) => text) };
}

/** The source of the counting bot's handler. */
export const COUNTING_HANDLER = `export default function (message, turn) {
  const count = (turn.state?.count ?? 0) + 1;
  turn.state = { count };
  turn.reply(\`#\${count}: \${message.text}\`);
}`;
