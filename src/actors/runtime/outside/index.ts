/** The calls from outside a turn, for a runtime or for a command that has only a store and adapters. */
import type { AdapterInstance, EndpointPlan } from '../../../core/adapter.ts';
import { systemClock } from '../../../core/clock.ts';
import { DEFAULT_BACKLOG } from '../../../core/ingress-queue.ts';
import { silentLogger } from '../../../core/logger.ts';
import { withMonotonic } from '../../../core/monotonic.ts';
import type { BacklogLimits } from '../../../core/queue.ts';
import { createSecrets, type Secrets } from '../../../core/secrets.ts';
import type { Store } from '../../../core/store.ts';
import { createConditions } from '../../conditions.ts';
import { createSendServices } from '../../sender/outbox.ts';
import type { Address, Directory } from '../../turns/address.ts';
import { createSharedReader } from '../../turns/shared.ts';
import type { RuntimeReport } from '../events.ts';
import { toSafeError } from '../safe-error.ts';
import { Calls, type CallsHost, type Page } from './calls.ts';
import { createEndpoints } from './endpoints.ts';
import type { OutsideCalls } from './types.ts';
import { createWaits } from './waits.ts';

export interface OutsideOptions {
  store: Store;
  adapters: readonly AdapterInstance[];
  /** Default: the runtime's default. */
  backlog?: BacklogLimits | undefined;
  /** What a runtime shares with its calls. Without it there are no hooks, and `onEvent` is assumed. */
  runtime?: Omit<CallsHost, 'endpoints' | 'waits' | 'backlog'> & {
    secrets: Secrets;
    running: Directory;
  };
}

export interface Outside {
  readonly calls: OutsideCalls;
  /** A start or a reload has committed these endpoints. */
  replacePlans(plans: ReadonlyMap<string, EndpointPlan>): void;
  /** Takes each of the runtime's reports. */
  note(report: RuntimeReport): void;
  /** Whether a call has been made since the last `end`, and so may have opened the store. */
  isUsed(): boolean;
  /** Lets the calls already made reach the store, and ends the waits for turns. Later calls still work. */
  end(): Promise<void>;
}

export function createOutside(options: OutsideOptions): Outside {
  const { store, adapters, backlog = DEFAULT_BACKLOG } = options;
  const { secrets, running, ...host } = options.runtime ?? {
    secrets: createSecrets(),
    running: undefined,
    services: createSendServices(store, withMonotonic(systemClock)),
    logger: silentLogger,
    handlers: undefined,
    publish() {},
    onForgotten() {},
  };
  const endpoints = createEndpoints(adapters, host.services, secrets, running);
  const waits = createWaits(host.services.clock);
  const calls = new Calls({ ...host, endpoints, waits, backlog });
  const shared = createSharedReader(store);
  const conditions = createConditions();
  let pending = 0;
  let isUsed = false;

  function throwSafely(error: unknown): never {
    throw toSafeError(error, secrets.redact);
  }

  /** Counts a call until it has ended, and keeps credentials out of its error. */
  async function track<Result>(call: Promise<Result>): Promise<Result> {
    isUsed = true;
    pending += 1;
    try {
      return await call;
    } catch (error) {
      return throwSafely(error);
    } finally {
      pending -= 1;
      conditions.check();
    }
  }

  async function dispatch(address: Address, event: unknown, given?: unknown): Promise<unknown> {
    const { admission, result } = await track(calls.dispatch(address, event, given));
    return result?.catch(throwSafely) ?? admission;
  }

  return {
    calls: {
      send: (address, content, given) => track(calls.send(address, content, given)),
      dispatch: dispatch as OutsideCalls['dispatch'],
      schedule: (address, name, when) => track(calls.schedule(address, name, when)),
      unschedule: (address, name) => track(calls.unschedule(address, name)),
      forget: (address, given) => track(calls.forget(address, given)),
      state: (address) => track(calls.state(address)),
      async *conversations(given) {
        let read: Page['next'] = () => calls.conversations(given);
        while (read) {
          const page: Page = await track(read());
          yield* page.conversations;
          read = page.next;
        }
      },
      shared: {
        get: (key) => track(shared.get(key)),
        list: (given) => track(shared.list(given)),
      },
    },
    replacePlans: (plans) => endpoints.replace(plans),
    note: (report) => waits.note(report),
    isUsed: () => isUsed,
    async end() {
      await conditions.until(() => pending === 0);
      await waits.end();
      isUsed = pending > 0;
    },
  };
}
