import {
  createChannelIngressMonitor,
  createSender,
  sendDurableMessageBatch,
} from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { onTestFinished } from 'vitest';
import { faultyStore, receipt } from '../support/chat-platform.ts';

export { gate, receipt } from '../support/chat-platform.ts';

export const never = () => new Promise(() => {});

export const aborted = (signal) =>
  new Promise((resolve) => signal.addEventListener('abort', resolve));

/** A promise's state, readable at any time. */
export function watch(promise) {
  const seen = { state: 'pending', value: undefined };
  promise.then(
    (value) => Object.assign(seen, { state: 'resolved', value }),
    (value) => Object.assign(seen, { state: 'rejected', value }),
  );
  return seen;
}

export function recordingLogger() {
  const logs = [];
  const log = (level) => (text, fields) => logs.push({ level, text, ...fields });
  const logger = { debug: log('debug'), info: log('info'), warn: log('warn'), error: log('error') };
  return { logs, logger };
}

/** Moves the clock on until a promise has settled. */
export async function stepUntil(clock, promise) {
  const seen = watch(promise);
  await clock.advance(0);
  while (seen.state === 'pending' && (await clock.next()));
  return promise;
}

export const codec = {
  storage: 'raw-event',
  version: 1,
  serialize: (raw) => JSON.stringify(raw),
  deserialize: (body) => JSON.parse(body),
  createClaimError: (kind) => Object.assign(new Error(`bad payload: ${kind}`), { kind }),
};

export const monitorOptions = (queue) => ({
  queue,
  inspect: (raw) => (raw.id === undefined ? null : { eventId: raw.id, laneKey: raw.lane }),
  payload: codec,
  deliver() {},
  pollIntervalMs: 60_000,
  retention: {},
});

/** A monitor on a stepping clock, not yet started, that records its deliveries. */
export function makeMonitor({ deliver = () => {}, store = faultyStore(), ...options } = {}) {
  const { clock = createSteppingClock() } = options;
  const queue = store.ingressQueue({ channel: 'c' });
  const { logs, logger } = recordingLogger();
  const calls = [];
  const errors = [];
  const monitor = createChannelIngressMonitor({
    ...monitorOptions(queue),
    deliver(raw, lifecycle, claim) {
      calls.push({ id: raw.id, lifecycle, claim, at: clock.now() });
      return deliver(raw, lifecycle, claim);
    },
    onError: (error) => errors.push(error),
    logger,
    clock,
    ...options,
  });
  const stop = () => stepUntil(clock, monitor.stop());
  onTestFinished(stop);
  return {
    monitor,
    store,
    queue,
    clock,
    calls,
    errors,
    logs,
    stop,
    ids: () => calls.map(({ id }) => id),
    unfinished: async () => (await queue.listUnfinished()).map(({ id, state }) => `${id} ${state}`),
    start: async () => {
      await monitor.start();
      await clock.advance(0);
    },
    admit: async (id, lane = 'lane') => {
      const result = await monitor.admit({ id, lane });
      await clock.advance(0);
      return result;
    },
  };
}

export async function startMonitor(options?) {
  const made = makeMonitor(options);
  await made.start();
  return made;
}

/** A platform that can edit and delete. `answer` can stand between a call and its effect. */
export function editablePlatform(answer = (_call, perform) => perform()) {
  const calls = [];
  const shown = new Map();
  let posted = 0;
  const verb = (name, perform) => async (context) => {
    const call = { ...context, verb: name };
    calls.push(call);
    return answer(call, () => perform(context));
  };
  const post = (name) =>
    verb(name, ({ text }) => {
      shown.set(`p${++posted}`, text);
      return receipt(`p${posted}`);
    });
  return {
    calls,
    /** What a reader of the chat sees. */
    shown: () => [...shown.values()],
    trace: () => calls.map(({ verb, text, messageId }) => `${verb} ${text ?? messageId}`),
    message: {
      send: { text: post('text'), media: post('media'), payload: post('payload') },
      edit: verb('edit', ({ messageId, text }) => void shown.set(messageId, text)),
      delete: verb('delete', ({ messageId }) => void shown.delete(messageId)),
      live: { capabilities: { draftPreview: true } },
    },
  };
}

/** A sender on a stepping clock. `adapter` adds to an editable platform's. */
export async function startSender({ answer, adapter, ...options } = {}) {
  const { store = faultyStore(), clock = createSteppingClock() } = options;
  const platform = editablePlatform(answer);
  const { logs, logger } = recordingLogger();
  const send = { ...platform.message.send, ...adapter?.send };
  const sender = createSender({
    adapter: { id: 'chat', ...platform.message, ...adapter, send },
    logger,
    ...options,
    store,
    clock,
  });
  const stop = () => stepUntil(clock, sender.stop());
  onTestFinished(stop);
  await clock.advance(0);
  const account = { runtime: sender, channel: 'chat' };
  return {
    ...platform,
    sender,
    account,
    store,
    clock,
    logs,
    stop,
    hooks: sender.hooks,
    outbox: store.queue({ channel: 'chat', accountId: 'default', direction: 'out' }),
    /** Sends texts or payloads to `room`, moving the clock only if the call needs it. */
    send: (payloads, params?) => {
      const list = [payloads]
        .flat()
        .map((each) => (typeof each === 'string' ? { text: each } : each));
      return stepUntil(
        clock,
        sendDurableMessageBatch({ ...account, to: 'room', payloads: list, ...params }),
      );
    },
  };
}
