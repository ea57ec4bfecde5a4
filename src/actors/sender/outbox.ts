import type { MonotonicClock } from '../../core/monotonic.ts';
import type { Queue } from '../../core/queue.ts';
import type { SenderReport } from '../../core/reports.ts';
import type { Store } from '../../core/store.ts';
import type { RateLimit } from '../../machines/retry/failed-send.ts';
import type { SendPolicy } from '../../machines/send.ts';
import { createEchoTable, type EchoTable } from '../../messages/echo.ts';
import { createKeys } from '../../messages/keys.ts';
import type { Environment } from '../queue/environment.ts';
import type { Offers } from '../queue/offers.ts';
import { createHooks, type Hooks } from './hooks.ts';
import type { Pacing } from './pacing.ts';
import type { Platform } from './platform.ts';
import type { Waiters } from './waiters.ts';

/** One account's outbox, for the code that sends through it. It can reach credentials, so no chart holds it. */
export interface Outbox extends Pick<Pacing, 'pacer' | 'editPacer'> {
  readonly platform: Platform;
  readonly queue: Queue;
  readonly offers: Offers;
  readonly environment: Environment<SenderReport>;
  readonly clock: MonotonicClock;
  readonly policy: SendPolicy;
  readonly hooks: Hooks;
  readonly waiters: Waiters;
  readonly lastStoreFailure: SendServices['lastStoreFailure'];
  /** Called when the sender has stopped. */
  readonly stopListeners: Set<() => void>;
  nextKey(): string;
  /** Its prefix is shared by the intents that this process made, and by no others. */
  readonly firstKey: string;
  /** On a shared store, where only the holder of the account's lease calls the platform. */
  readonly lease?: { readonly leaseMs: number; readonly echo: EchoTable; holds(): boolean };
  isOnline(): boolean;
  /** What is left of a limit on the whole account, in milliseconds. */
  throttledMs(): number;
  /** Holds back what a rate limit covers. `isEdit`: it was the answer to an edit. */
  limit(to: string, limit: RateLimit, isEdit?: boolean): void;
  /** Whether this limit, with those just before it, holds sends back for long enough to warn of. */
  isLongLimit(limit: RateLimit): boolean;
  /** Removes an intent of which nothing has left, and answers its callers. */
  withdraw(id: string, token?: string): Promise<void>;
  /** Reports an error that changed nothing. */
  hookFailed(id: string, hook: string, error: unknown): void;
  /** Runs a hook that only observes, and reports its error. It never rejects. */
  observe(id: string, hook: string, run: () => unknown): Promise<void>;
}

/** What the accounts of one runtime, or of one sender, have in common. */
export interface SendServices {
  readonly store: Store;
  readonly clock: MonotonicClock;
  readonly echo: EchoTable;
  readonly hooks: Hooks;
  nextKey: () => string;
  /** `at` is monotonic. It outlives an account, which a lost lease can replace. */
  readonly lastStoreFailure: { at: number; message: string };
  /** The outboxes whose senders are running. During a reload, an account can have two. */
  readonly outboxes: Set<Outbox>;
  /** Where accounts are made on demand: the one for calls that name none. */
  readonly ownAccountId?: string;
  /** Where accounts are made on demand: starts the sender of this one. */
  open?(channel: string, accountId: string): void;
}

/** The key under which a runtime or a sender keeps its `SendServices`. */
export const SEND_SERVICES: unique symbol = Symbol.for('hawser.switchboard');

export function createSendServices(store: Store, clock: MonotonicClock): SendServices {
  const echo = createEchoTable(() => clock.monotonic());
  return {
    store,
    clock,
    echo,
    hooks: createHooks(),
    nextKey: createKeys(),
    lastStoreFailure: { at: -Infinity, message: '' },
    outboxes: new Set(),
  };
}
