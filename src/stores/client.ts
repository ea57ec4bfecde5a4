import { onNextLoopIteration } from '../core/event-loop.ts';
import { HawserError } from '../core/errors.ts';
import { nonBlank, parseOptions, strictOptions } from '../core/options.ts';
import type { Queue, QueueAddress, RequestOf, ResultOf } from '../core/queue.ts';
import { toStatement } from '../core/sql.ts';
import type { Store } from '../core/store.ts';
import type { Call, EngineListener, Operation, Runner } from './calls.ts';
import { createIngressQueue } from './ingress-queue.ts';

/** The public `Store`, and the lower-level calls with which an engine's module can extend it. */
export interface StoreClient<Extra> {
  store: Store;
  call<T>(call: Call | Extra): Promise<T>;
  queue(address: QueueAddress, fenced?: boolean): Queue;
}

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

interface Watcher {
  /** The object that it watches through, whose own exchanges do not wake it. */
  queue: Queue;
  listener: () => void;
}

/** A discard brings nothing to claim, but it changes the counts that a watcher keeps. */
const WAKING = new Set<Operation>([
  'append',
  'resubmit',
  'withdraw',
  'discard',
  'schedule',
  'forget',
]);

const accountSchema = strictOptions({ channel: nonBlank, accountId: nonBlank.default('default') });

function keyOf({ channel, accountId, direction }: QueueAddress): string {
  return JSON.stringify([channel, accountId, direction]);
}

/** Group commit: all the calls made in one tick of the event loop reach the engine together. */
export function createStoreClient<Extra = never>(
  createRunner: (listener: EngineListener) => Runner<Extra>,
  { isShared = false } = {},
): StoreClient<Extra> {
  /** The listeners in this process that wait for a queue to change, by the queue's key. */
  const watchers = new Map<string, Set<Watcher>>();
  const pending: PendingCall[] = [];
  /** The reads of files since the last call of another kind in this batch, by id. */
  const fileReads = new Map<string, Promise<Uint8Array | undefined>>();
  let batch: (Call | Extra)[] = [];
  let closing: Promise<void> | undefined;
  let warn = (text: string): void => process.emitWarning(text, 'HawserWarning');

  const runner = createRunner({
    changedElsewhere: (address) =>
      address ? wake(keyOf(address)) : watchers.forEach((_, key) => wake(key)),
    warned: (text) => warn(text),
    answered(answers) {
      pending.splice(0, answers.length).forEach((promise, index) => {
        const answer = answers[index]!;
        if ('failure' in answer) return promise.reject(HawserError.from(answer.failure));
        promise.resolve(answer.value);
        answer.woken?.forEach((address) => wake(keyOf(address)));
      });
    },
  });

  function wake(key: string, except?: Queue): void {
    for (const { queue, listener } of watchers.get(key) ?? []) if (queue !== except) listener();
  }

  function flush(): void {
    if (batch.length === 0 || closing) return;
    const calls = batch;
    batch = [];
    fileReads.clear();
    runner.post(calls);
  }

  function call<T>(next: Call | Extra): Promise<T> {
    if (batch.push(next) === 1) onNextLoopIteration(flush);
    return new Promise((resolve, reject) => pending.push({ resolve, reject }));
  }

  function queue(address: QueueAddress, fenced?: boolean): Queue {
    const key = keyOf(address);
    const outbox = keyOf({ ...address, direction: 'out' });

    function wakeAfterExchange({ writes }: RequestOf<'exchange'>): void {
      // An exchange claims after it writes, so its caller needs no waking.
      if (writes.length > 0) wake(key, self);
      let hasOutbound = false;
      for (const { settlement } of writes) {
        const { outbound, rows, forget } = settlement.effects ?? {};
        hasOutbound ||= Boolean(outbound?.length || forget);
        rows?.forEach((added) => wake(keyOf(added.address), self));
      }
      if (hasOutbound) wake(outbox);
    }

    function operation<Name extends Operation>(
      name: Name,
    ): (request: RequestOf<Name>) => Promise<ResultOf<Name>> {
      return (request) => {
        if (name !== 'file' && fileReads.size > 0) fileReads.clear();
        const result = call<ResultOf<Name>>({ name, address, request, fenced });
        // Calls run in order, so watchers need not wait: their claims share this call's commit.
        if (WAKING.has(name)) wake(key);
        if (name === 'forget') wake(outbox);
        if (name === 'exchange') wakeAfterExchange(request as RequestOf<'exchange'>);
        return result;
      };
    }

    const self: Queue = {
      address,
      isShared,
      watch(listener) {
        const watcher = { queue: self, listener };
        const group = watchers.get(key) ?? new Set();
        watchers.set(key, group.add(watcher));
        return () => {
          if (group.delete(watcher) && group.size === 0) watchers.delete(key);
        };
      },
      append: operation('append'),
      exchange: operation('exchange'),
      sweep: operation('sweep'),
      prune: operation('prune'),
      resubmit: operation('resubmit'),
      discard: operation('discard'),
      withdraw: operation('withdraw'),
      schedule: operation('schedule'),
      forget: operation('forget'),
      find: operation('find'),
      list: operation('list'),
      lanes: operation('lanes'),
      count: operation('count'),
      cursor: operation('cursor'),
      laneState: operation('laneState'),
      lanesWithState: operation('lanesWithState'),
      timers: operation('timers'),
      step: operation('step'),
      result: operation('result'),
      // The sends of a broadcast begin together, and share one copy.
      file({ id }) {
        if (!fileReads.has(id)) fileReads.set(id, operation('file')({ id }));
        return fileReads.get(id)!;
      },
    };
    return self;
  }

  const store: Store = {
    queue: (address) => queue(address),
    acquire(onWarning = warn) {
      warn = onWarning;
      return call({ name: 'acquire' });
    },
    accounts: () => call({ name: 'accounts' }),
    post: (notice) => call({ name: 'post', notice }),
    holders: () => call({ name: 'holders' }),
    readShared: (query) => call({ name: 'readShared', query }),
    scrub: () => call({ name: 'scrub' }),
    query: async (text, params) =>
      call({ name: 'query', statement: toStatement('store.query', text, params) }),
    ingressQueue(address) {
      const account = parseOptions('ingressQueue', accountSchema, address);
      return createIngressQueue(queue({ ...account, direction: 'in' }));
    },
    close() {
      flush();
      return (closing ??= runner.close().then(() => {
        closing = undefined;
        flush();
      }));
    },
  };
  return { store, call, queue };
}
