import { nextTurn } from '../core/clock.ts';
import { HawserError } from '../core/errors.ts';
import { createIngressQueue } from './ingress-queue.ts';
import { nonBlank, parseOptions, strictOptions } from '../core/options.ts';
import type { Queue, QueueAddress, RequestOf, ResultOf } from '../core/queue.ts';
import type { Store } from '../core/store.ts';
import type { Call, HostFactory, Operation } from './calls.ts';
import { createWatchers } from './watchers.ts';

/** The side of a store that every engine shares. */
export interface Front<Own> {
  store: Store;
  call<T>(made: Call | Own): Promise<T>;
  queue(address: QueueAddress, fenced?: boolean): Queue;
}

interface Caller {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

const accountSchema = strictOptions({ channel: nonBlank, accountId: nonBlank.default('default') });

/** Group commit: all the calls made in one turn of the event loop reach the engine together. */
export function createFront<Own = never>(
  createHost: HostFactory<Own>,
  { isShared = false } = {},
): Front<Own> {
  const watchers = createWatchers();
  const callers: Caller[] = [];
  let gathered: (Call | Own)[] = [];
  let closing: Promise<void> | undefined;
  let warn = (text: string): void => process.emitWarning(text, 'HawserWarning');

  const host = createHost({
    changedElsewhere: (address) => (address ? watchers.wake(address) : watchers.wakeAll()),
    warned: (text) => warn(text),
    answered(answers) {
      callers.splice(0, answers.length).forEach((caller, index) => {
        const answer = answers[index]!;
        if ('failure' in answer) caller.reject(HawserError.from(answer.failure));
        else caller.resolve(answer.value);
      });
    },
  });

  function flush(): void {
    if (gathered.length === 0 || closing) return;
    const calls = gathered;
    gathered = [];
    host.post(calls);
  }

  function call<T>(made: Call | Own): Promise<T> {
    if (gathered.push(made) === 1) nextTurn(flush);
    return new Promise((resolve, reject) => callers.push({ resolve, reject }));
  }

  function queue(address: QueueAddress, fenced?: boolean): Queue {
    const handle = watchers.handle(address);

    function operation<Name extends Operation>(
      name: Name,
    ): (request: RequestOf<Name>) => Promise<ResultOf<Name>> {
      return (request) => {
        const result = call<ResultOf<Name>>({ name, address, request, fenced });
        // Calls run in order, so watchers need not wait: their claims share this call's commit.
        handle.announce(name, request);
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
      return (closing ??= host.close().then(() => {
        closing = undefined;
        flush();
      }));
    },
  };
  return { store, call, queue };
}
