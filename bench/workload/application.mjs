// A whole runtime on its default options, with a platform in the same process that answers at once.
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime, defineAdapter } from 'hawser';
import { createMessageReceiptFromOutboundResults } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';

const STALL_MS = 120_000;

export const addressOf = (id) => ({ endpoint: 'chat~default', id });

/** Throws unless the work was done exactly `expected` times. */
export function expectCount(what, found, expected) {
  if (found !== expected) throw new Error(`${what}: ${found}, where ${expected} were due.`);
}

/** Calls `work` with each number below `count`, with `width` of them under way at a time. */
export async function inParallel(count, width, work) {
  let next = 0;
  async function take() {
    while (next < count) await work(next++);
  }
  await Promise.all(Array.from({ length: width }, take));
}

/** `onSend(text, to)` gets every send but the replies that end the turns of `turnIn`. */
export async function startApplication(options) {
  const { path, postgresUrl, schema, paceMs, onEvent, onSend, logger } = options;
  const store = postgresUrl
    ? (await import('hawser/postgres')).postgresStore({ url: postgresUrl, schema })
    : sqliteStore({ path });
  const unanswered = new Map();
  let ingress;
  let sends = 0;

  async function text(send) {
    const waiting = unanswered.get(send.text);
    unanswered.delete(send.text);
    if (waiting) waiting.resolve();
    else onSend(send.text, send.to);
    const results = [{ messageId: String(++sends) }];
    return { receipt: createMessageReceiptFromOutboundResults({ results }) };
  }

  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create(context) {
      ({ ingress } = context);
      return { message: { id: 'chat', send: { text }, limits: { pace: { overallMs: paceMs } } } };
    },
  });
  const runtime = createRuntime({
    store,
    adapters: [chat()],
    logger,
    onEvent,
    async onMessage({ id }, turn) {
      await unanswered.get(id).work?.(turn);
      turn.reply(id);
    },
  });
  const startedAt = performance.now();
  await runtime.start();
  const startMs = performance.now() - startedAt;

  let sendsBefore;
  const watch = setInterval(() => {
    const stalled = new Error(`${unanswered.size} messages got no reply.`);
    if (sends === sendsBefore) for (const { reject } of unanswered.values()) reject(stalled);
    sendsBefore = sends;
  }, STALL_MS);

  const counts = (direction) =>
    store.queue({ channel: 'chat', accountId: 'default', direction }).count({});
  const say = (conversation, words, id = crypto.randomUUID()) =>
    ingress.admit({ id, conversation: { id: conversation }, text: words });

  return {
    runtime,
    store,
    startMs,
    counts,
    say,

    /** Admits a message whose turn runs `work` and replies. Resolves when the platform has that reply. */
    turnIn(conversation, work) {
      const id = crypto.randomUUID();
      return new Promise((resolve, reject) => {
        unanswered.set(id, { work, resolve, reject });
        say(conversation, 'hello', id).catch(reject);
      });
    },

    /** Asks the store itself, so that no clock stops before the last commit. */
    async idle(directions = ['in', 'out']) {
      const deadline = performance.now() + STALL_MS;
      for (const direction of directions) {
        for (;;) {
          const { backlog, failed } = await counts(direction);
          expectCount('Rows set aside', failed, 0);
          if (backlog === 0) break;
          if (performance.now() > deadline) throw new Error(`${backlog} rows are unfinished.`);
          await sleep(1);
        }
      }
    },

    stop: () => (clearInterval(watch), runtime.stop()),
  };
}
