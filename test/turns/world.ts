/** A real runtime on each store, with two chats that live in the test. */
import { join } from 'node:path';
import { createRuntime, defineAdapter, HawserError, PlatformMessageRejectedError } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, onTestFinished } from 'vitest';
import { accepted, sendMethods } from '../../src/adapter-kit/outbound.ts';
import { toLogger } from '../../src/core/logger.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres } from '../support/postgres.ts';

export const ROOM = { endpoint: 'chat~default', id: 'room' };
export const INBOX = { channel: 'chat', accountId: 'default', direction: 'in' } as const;
export const YES_NO = [
  { label: 'Yes', value: 'yes' },
  { label: 'No way', value: 'no' },
];

async function startWorld(newStore, options, { buttons = false, message, anonymous, kindOf } = {}) {
  const sent = [];
  const heard = [];
  const events = [];
  const reports = [];
  const log: string[] = [];
  let [offsetMs, said] = [0, 0];
  let ingress;
  const clock = {
    now: () => Date.now() + offsetMs,
    monotonic: () => performance.now(),
    setTimeout: (callback: () => void, ms) => setTimeout(callback, ms),
    clearTimeout: (timer) => clearTimeout(timer),
  };

  function chat(id: string) {
    const send = sendMethods(async ({ to, text, threadId }, { channelData }) => {
      await world.beforeSend?.(text);
      if (text.includes('refused')) throw new PlatformMessageRejectedError('The chat said no.');
      const count = sent.push({ endpoint: id, to, text, threadId, buttons: channelData?.buttons });
      return accepted([String(count - 1)]);
    });
    const remove = async ({ messageId }) => void (sent[messageId].wasCleared = true);
    const limits = { perRow: 2, rows: 3, label: 20 };
    return defineAdapter({
      id,
      capabilities: ['inbound', 'outbound'],
      anonymous,
      kindOf,
      create(context) {
        if (id === 'chat') ({ ingress } = context);
        return {
          message: { id, send, buttons: buttons ? { limits, remove } : undefined, ...message },
        };
      },
    })();
  }

  /** Fails as many reads of timers as `world.failingReads` says. */
  function failing(store) {
    const queue = (address) => {
      const real = store.queue(address);
      const timers = (query) =>
        world.failingReads-- > 0
          ? Promise.reject(new HawserError('store_io', 'The disk failed.', 'Check it.'))
          : real.timers(query);
      return { ...real, timers };
    };
    return { ...store, queue };
  }

  const world = {
    failingReads: 0,
    sent,
    heard,
    events,
    reports,
    log,
    clock,
    runtime: undefined,
    store: undefined,
    beforeSend: undefined as ((text: string) => unknown) | undefined,
    texts: (to?: string) => sent.filter((each) => !to || each.to === to).map(({ text }) => text),
    dead: () => world.store.queue(INBOX).list({ state: 'failed', limit: 100 }),
    /** Resolves once the message is stored. */
    say(text: string, { to = 'room', author = 'ann', threadId, ...rest } = {}) {
      const message = { conversation: { id: to, threadId }, author: { id: author }, text };
      return ingress.admit({ id: `m${++said}`, ...message, ...rest });
    },
    /** Resolves once the chat event is stored. */
    hear: (event, { to = 'room', threadId } = {}) =>
      ingress.admitEvent({ id: `e${++said}`, conversation: { id: to, threadId }, ...event }),
    press: (button, more?) => world.say(button.value, { control: true, ...more }),
    /** Waits until nothing is queued in any inbox or outbox. */
    async idle() {
      const backlog = async () =>
        (await world.store.accounts()).reduce((n, a) => n + a.inbox.backlog + a.outbox.backlog, 0);
      await expect.poll(backlog).toBe(0);
    },
    async tell(text: string, more?) {
      await world.say(text, more);
      await world.idle();
    },
    /** Steps the wall clock. */
    step: (ms: number) => void (offsetMs += ms),
    async start(changes = {}) {
      const { onMessage, onEvent, ...rest } = { ...options, ...changes };
      world.store = failing(newStore());
      const runtime = (world.runtime = createRuntime({
        store: world.store,
        adapters: [chat('chat'), chat('other')],
        clock,
        logger: toLogger((...record) => log.push(JSON.stringify(record))),
        retryPolicy: { baseMs: 1, maxAttempts: 3 },
        stopTimeoutMs: 0,
        onMessage:
          onMessage && ((message, turn) => (heard.push(message), onMessage(message, turn))),
        onEvent: onEvent && ((event, turn) => (events.push(event), onEvent(event, turn))),
        ...rest,
      }));
      runtime.events$.subscribe((report) => reports.push(report));
      onTestFinished(() => runtime.stop());
      await runtime.start();
    },
    reload: () => world.runtime.reload({ adapters: [chat('chat'), chat('other')] }),
    /** Stops the bot, lets `downMs` pass on the wall clock, and starts another on the same store. */
    async restart(downMs = 0, changes = {}) {
      await world.runtime.stop();
      world.step(downMs);
      await world.start(changes);
    },
  };
  await world.start();
  return world;
}

export type World = Awaited<ReturnType<typeof startWorld>>;
type Start = (options: object, platform?: object) => Promise<World>;

export function describeOnStores(
  title: string,
  suite: (start: Start, isPostgres: boolean) => void,
) {
  describe(`${title} on SQLite`, () =>
    suite((...given) => {
      const path = join(tempFolder(), 'bot.db');
      return startWorld(() => sqliteStore({ path }), ...given);
    }, false));
  describeWithPostgres(`${title} on PostgreSQL`, (server) =>
    suite((...given) => {
      const place = server.fresh();
      return startWorld(() => postgresStore(place), ...given);
    }, true),
  );
}

/** A promise, and the function that resolves it. */
export function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

/** A handler that makes the calls given to `expectRefusals`, which checks what each one throws. */
export function probing() {
  let calls: ((turn) => unknown)[] = [];
  let errors: string[] = [];
  return {
    onMessage: async (_, turn) => {
      for (const call of calls) {
        try {
          await call(turn);
          errors.push('nothing was thrown');
        } catch (error) {
          errors.push((error as Error).message);
        }
      }
    },
    expectRefusals: async (world: World, cases: [(turn) => unknown, RegExp][]) => {
      [calls, errors] = [cases.map(([call]) => call), []];
      await world.tell('try');
      expect(errors).toEqual(cases.map(([, pattern]) => expect.stringMatching(pattern)));
    },
  };
}
