import { createRuntime, createMessageReceiptFromOutboundResults, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock } from 'hawser/testing';
import { onTestFinished } from 'vitest';

export const receipt = (messageId) => ({
  receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }], sentAt: 1 }),
});

/** A promise with its two ends in reach. */
export function gate() {
  let open, fail;
  const opened = new Promise((resolve, reject) => ([open, fail] = [resolve, reject]));
  return { opened, open, fail };
}

/** A store in memory whose writes can be made to fail, by operation. */
export function faultyStore() {
  const real = sqliteStore({ path: ':memory:' });
  const failing = new Set();
  const calls = [];
  function queue(address) {
    const rows = real.queue(address);
    const wrap = (name) => (request) => {
      calls.push(name);
      if (!failing.has(name)) return rows[name](request);
      return Promise.reject(Object.assign(new Error('The disk is full.'), { code: 'store_full' }));
    };
    return { ...rows, append: wrap('append'), exchange: wrap('exchange'), sweep: wrap('sweep') };
  }
  const ingressQueue = (address) => {
    const made = real.ingressQueue(address);
    return { ...made, rows: queue(made.rows.address) };
  };
  return { ...real, queue, ingressQueue, failing, calls };
}

/**
 * A runtime on a stepping clock, over a platform that records what it is asked to post.
 * `answer` can stand between a call and its posting, and `message` adds to the message adapter.
 */
export async function startBot({ answer, message, endpoint, config, ...options } = {}) {
  const { store = faultyStore(), clock = createSteppingClock() } = options;
  const calls = [];
  const posts = [];
  const logs = [];
  const events = [];
  let context;

  async function call(request) {
    calls.push({ ...request, at: clock.now() });
    const post = () => receipt(`p${posts.push({ ...request, at: clock.now() })}`);
    return answer ? answer(request, post, calls.length) : post();
  }

  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create(given) {
      context = given;
      const send = { text: call, media: call, payload: call, ...message?.send };
      return { message: { id: 'chat', ...message, send }, ...endpoint };
    },
  });
  const log = (level) => (text, fields) => logs.push({ level, text, ...fields });
  const runtime = createRuntime({
    onMessage: (incoming, turn) => turn.reply(incoming.text),
    logger: { debug: log('debug'), info: log('info'), warn: log('warn'), error: log('error') },
    ...options,
    adapters: [chat(config ?? {})],
    store,
    clock,
  });
  runtime.events$.subscribe((event) => events.push(event));

  /** Waits for a promise that needs time to pass. */
  async function stepUntil(promise) {
    let isSettled = false;
    const settled = promise.finally(() => (isSettled = true));
    settled.catch(() => {});
    await clock.advance(0);
    while (!isSettled && (await clock.next()));
    return settled;
  }

  const stop = () => stepUntil(runtime.stop());
  onTestFinished(stop);
  await runtime.start();
  await clock.advance(0);

  let said = 0;
  const rows = (direction) => store.queue({ channel: 'chat', accountId: 'default', direction });
  return {
    runtime,
    store,
    clock,
    calls,
    posts,
    logs,
    events,
    stop,
    stepUntil,
    inbox: rows('in'),
    outbox: rows('out'),
    get context() {
      return context;
    },
    texts: () => posts.map(({ text }) => text),
    dead: (direction = 'in') => rows(direction).list({ state: 'failed', limit: 100 }),
    /** Admits a message, and lets everything that is due happen. */
    async say(text, { to = 'room', ...more } = {}, move?) {
      const id = `m${clock.now()}-${++said}`;
      await context.ingress.admit({ id, conversation: { id: to }, text, ...more }, move);
      await clock.advance(0);
    },
  };
}
