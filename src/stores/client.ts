import { onNextLoopIteration } from '../core/clock.ts';
import { HawserError } from '../core/errors.ts';
import { nonBlank, parseOptions, strictOptions } from '../core/options.ts';
import type { Queue, QueueAddress, RequestOf, ResultOf } from '../core/queue.ts';
import type { Store } from '../core/store.ts';
import type { Call, RunnerFactory, Operation } from './calls.ts';
import { createIngressQueue } from './ingress-queue.ts';
import { createWatchers } from './watchers.ts';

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

const accountSchema = strictOptions({ channel: nonBlank, accountId: nonBlank.default('default') });

/** Group commit: all the calls made in one tick of the event loop reach the engine together. */
export function createStoreClient<Extra = never>(
  createRunner: RunnerFactory<Extra>,
  { isShared = false } = {},
): StoreClient<Extra> {
  const watchers = createWatchers();
  const pending: PendingCall[] = [];
  let batch: (Call | Extra)[] = [];
  let closing: Promise<void> | undefined;
  let warn = (text: string): void => process.emitWarning(text, 'HawserWarning');

  const runner = createRunner({
    changedElsewhere: (address) => (address ? watchers.wake(address) : watchers.wakeAll()),
    warned: (text) => warn(text),
    answered(answers) {
      pending.splice(0, answers.length).forEach((promise, index) => {
        const answer = answers[index]!;
        if ('failure' in answer) promise.reject(HawserError.from(answer.failure));
        else promise.resolve(answer.value);
      });
    },
  });

  function flush(): void {
    if (batch.length === 0 || closing) return;
    const calls = batch;
    batch = [];
    runner.post(calls);
  }

  function call<T>(next: Call | Extra): Promise<T> {
    if (batch.push(next) === 1) onNextLoopIteration(flush);
    return new Promise((resolve, reject) => pending.push({ resolve, reject }));
  }

  function queue(address: QueueAddress, fenced?: boolean): Queue {
    const handle = watchers.handle(address);

    function operation<Name extends Operation>(
      name: Name,
    ): (request: RequestOf<Name>) => Promise<ResultOf<Name>> {
      return (request) => {
        const result = call<ResultOf<Name>>({ name, address, request, fenced });
        // Calls run in order, so watchers need not wait: their claims share this call's commit.
        handle.wakeAfter(name, request);
        return result;
      };
    }

    return {
      address,
      isShared,
      watch: handle.watch,
      append: operation('append'),
      exchange: operation('exchange'),
      sweep: operation('sweep'),
      prune: operation('prune'),
      resubmit: operation('resubmit'),
      discard: operation('discard'),
      withdraw: operation('withdraw'),
      find: operation('find'),
      list: operation('list'),
      lanes: operation('lanes'),
      count: operation('count'),
      cursor: operation('cursor'),
      laneState: operation('laneState'),
    };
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
