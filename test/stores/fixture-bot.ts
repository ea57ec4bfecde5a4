/** The counting bot that makes the store fixtures, and that later finishes their work. */
import { createMessageReceiptFromOutboundResults, createRuntime } from 'hawser';
import { defineAdapter, type AdapterIngress, type RuntimeOptions } from 'hawser';

/** The schema in the PostgreSQL fixtures. */
export const SCHEMA = 'hawser_fixture';
/** Enough for SQLite to have merged some ids into its index, with others still in the log. */
export const OLD_IDS = Array.from({ length: 270 }, (_, n) => `${n}`);
export const ODD_ID = 'é\0"\\😀';

const CENTURY_MS = 100 * 365 * 86_400_000;

interface Script extends Omit<RuntimeOptions, 'adapters' | 'onMessage'> {
  /** Each runs before the bot handles or sends a text, and may throw or never end. */
  beforeTurn?: (text: string) => unknown;
  beforeSend?: (text: string) => unknown;
}

export async function startFixtureBot({ beforeTurn, beforeSend, ...options }: Script) {
  const heard: string[] = [];
  const sent: Record<string, string[]> = {};
  let ingress!: AdapterIngress;

  const adapter = defineAdapter({
    id: 'fixture',
    capabilities: ['inbound', 'outbound'],
    create(context) {
      ingress = context.ingress;
      return {
        message: {
          id: 'fixture',
          limits: { text: { max: 12, unit: 'utf16' } },
          send: {
            async text({ to, text: part }) {
              const text = part.trim();
              await beforeSend?.(text);
              const results = [{ messageId: `${to}-${(sent[to] ??= []).push(text)}` }];
              return { receipt: createMessageReceiptFromOutboundResults({ results }) };
            },
          },
        },
      };
    },
  });

  const runtime = createRuntime({
    ...options,
    adapters: [adapter({})],
    retention: { completedTtlMs: CENTURY_MS, failedTtlMs: CENTURY_MS },
    logger: { debug() {}, info() {}, warn() {}, error() {} },
    async onMessage({ text }, turn) {
      await beforeTurn?.(text);
      heard.push(text);
      if (text === '') return;
      const count = ((turn.state as { count: number } | undefined)?.count ?? 0) + 1;
      turn.state = { count };
      turn.reply(`#${count} ${text}`);
    },
  });
  await runtime.start();

  return {
    runtime,
    heard,
    sent,
    cursor: (key?: string) => ingress.cursor(key),
    advance: (cursorKey: string, cursor: string) => ingress.advance({ cursorKey, cursor }),
    say: (room: string, text: string, id = text) =>
      ingress.admit(
        { id, conversation: { id: room }, author: { id: 'user' }, text },
        { cursor: id },
      ),
  };
}
