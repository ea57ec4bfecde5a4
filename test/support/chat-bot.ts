import { join } from 'node:path';
import { createRuntime } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { onTestFinished } from 'vitest';
import type { AdapterInstance } from '../../src/core/adapter.ts';
import { toLogger } from '../../src/core/logger.ts';
import type { InboundMessage, Message } from '../../src/core/message.ts';
import type { ChannelMessageAdapter } from '../../src/core/outbound.ts';

type Options = Partial<Parameters<typeof createRuntime>[0]> & { folder?: string };

/**
 * A running bot that records all that it lets out. By default it answers `re: <text>`. Two bots
 * given one `folder` share a store.
 */
export async function startChatBot(adapter: AdapterInstance, options: Options = {}) {
  const {
    folder,
    onMessage = (message, turn) => turn.reply(`re: ${message.text}`),
    ...rest
  } = options;
  const heard: Message[] = [];
  const offered: InboundMessage[] = [];
  const log: string[] = [];
  const events: { type: string; error?: { message: string } }[] = [];
  let sender: ChannelMessageAdapter | undefined;
  const runtime = createRuntime({
    store: sqliteStore({ path: folder ? join(folder, 'bot.db') : ':memory:' }),
    adapters: [
      {
        adapter: adapter.adapter,
        plan: async (logger) =>
          (await adapter.plan(logger)).map((plan) => ({
            ...plan,
            async create(context) {
              const { ingress } = context;
              const admit: typeof ingress.admit = (message, move) => (
                offered.push(message),
                ingress.admit(message, move)
              );
              const endpoint = await plan.create({ ...context, ingress: { ...ingress, admit } });
              sender = endpoint.message;
              return endpoint;
            },
          })),
      },
    ],
    logger: toLogger((_level, text, fields) =>
      log.push([text, ...Object.values(fields ?? {})].join(' ')),
    ),
    sending: { baseMs: 20 },
    onMessage(message, turn) {
      heard.push(message);
      return onMessage(message, turn);
    },
    ...rest,
  });
  runtime.events$.subscribe((event) => events.push(event));
  onTestFinished(() => runtime.stop());
  await runtime.start();
  return {
    runtime,
    heard,
    /** What the adapter admitted, whether or not it reached a handler. */
    offered,
    /** The adapter's own calls, as the runtime makes them. */
    sender: sender!,
    texts: () => heard.map(({ text }) => text),
    status: () => runtime.status().endpoints[0]!,
    /** The error text of each event of this type. */
    reported: (type: string) =>
      events.filter((event) => event.type === type).map(({ error }) => error?.message),
    logged: (text: string) => log.filter((line) => line.includes(text)),
    output: () => JSON.stringify([log, events, heard, runtime.status()]),
  };
}
