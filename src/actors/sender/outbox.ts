import type { Effects } from '../../core/effects.ts';
import { HawserError } from '../../core/errors.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import type { ChannelMessageAdapter, UnknownPolicy } from '../../core/outbound.ts';
import type { BacklogLimits, Queue } from '../../core/queue.ts';
import type { Fault, SenderReport } from '../../core/reports.ts';
import type { Store } from '../../core/store.ts';
import { DEFAULT_SEND_RETRY, type RateLimit } from '../../machines/retry/failed-send.ts';
import type { SendPolicy } from '../../machines/send.ts';
import type { OutboxEvent } from '../../machines/sender.ts';
import { createEchoTable, type EchoTable } from '../../messages/echo.ts';
import type { Intent } from '../../messages/intent.ts';
import { createKeys } from '../../messages/keys.ts';
import type { Environment } from '../queue/environment.ts';
import { createOffers, type Offers } from '../queue/offers.ts';
import type { RetentionSettings } from '../queue/settings.ts';
import { createHooks, type Hooks } from './hooks.ts';
import { createPacing, type Pacing } from './pacing.ts';
import type { Platform } from './platform.ts';
import type { SendingSettings } from './settings.ts';
import { Waiters } from './waiters.ts';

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
  return {
    store,
    clock,
    echo: createEchoTable(() => clock.monotonic()),
    hooks: createHooks(),
    nextKey: createKeys(),
    lastStoreFailure: { at: -Infinity, message: '' },
    outboxes: new Set(),
  };
}

export interface OutboxOptions {
  queue: Queue;
  environment: Environment<SenderReport>;
  sendServices: SendServices;
  adapter: ChannelMessageAdapter;
  cfg: unknown;
  /** Default: one of its own, at the adapter's pace. */
  pacing?: Pacing;
  /** On a shared store, where only the holder of the account's lease sends. */
  lease?: { readonly leaseMs: number; readonly echo: EchoTable; holds(): boolean };
  sending: SendingSettings;
  /** What commits with the setting aside of an intent that is not quiet. */
  onSetAside?: ((intent: Intent, error: Fault) => Effects) | undefined;
  onUnknown?: UnknownPolicy;
  backlog: BacklogLimits;
  retention: RetentionSettings;
  online: boolean;
  /** A stop goes on sending for the first half of this, and waits for calls in flight for the second. */
  stopTimeoutMs: number;
}

/** Rate limits that hold sends back for this long are worth a warning. */
const LONG_LIMIT_MS = 60_000;
/** When a throttle ends by the wall clock, and how long it was. */
const UNTIL_CURSOR = 'throttledUntil';
const LENGTH_CURSOR = 'throttleMs';

function senderStoppedError(): Error {
  return new HawserError(
    'sender_stopped',
    'The sender has stopped, so the message was not stored.',
    'Send it through a running one.',
  );
}

function toPolicy({ adapter, sending, onUnknown }: OutboxOptions): SendPolicy {
  const { limits, durableFinal, live } = adapter;
  const { concurrency: _, ...budget } = sending;
  return {
    ...budget,
    maxAttempts: sending.maxAttempts ?? durableFinal?.maxAttempts ?? DEFAULT_SEND_RETRY.maxAttempts,
    // A draft's updates can meet a rate limit, which the pacer passes on to the sends.
    isPaced:
      Object.values(limits?.pace ?? {}).some((gapMs) => gapMs > 0) ||
      limits?.editPace !== undefined ||
      live?.capabilities?.draftPreview === true,
    hasKeys: (durableFinal?.idempotencyWindowMs ?? 0) > 0,
    canReconcile: durableFinal?.reconcileUnknownSend !== undefined,
    onUnknown: onUnknown ?? durableFinal?.onUnknown ?? 'park',
    retainsDraft: live?.finalizer?.capabilities?.retainOnAmbiguousFailure === true,
  };
}

/** One account's outbox, for the code that sends through it. It can reach credentials, so no chart holds it. */
export class Outbox {
  readonly platform: Platform;
  readonly queue: Queue;
  readonly offers: Offers;
  readonly environment: Environment<SenderReport>;
  readonly services: SendServices;
  readonly clock: MonotonicClock;
  readonly policy: SendPolicy;
  readonly pacing: Pacing;
  readonly lease: OutboxOptions['lease'];
  readonly onSetAside: OutboxOptions['onSetAside'];
  /** How long a send's name is kept after its last use, in milliseconds. */
  readonly nameTtlMs: number;
  /** Its prefix is shared by the intents that this process made, and by no others. */
  readonly firstKey: string;
  readonly waiters = new Waiters();
  /** Called when the sender has stopped. */
  readonly stopListeners = new Set<() => void>();
  #online: boolean;
  #sendToChart: ((event: OutboxEvent) => void) | undefined;
  /** When the rate limits that have come since the last accepted send, or the last warning, began. */
  #limitedSince: number | undefined;

  constructor(options: OutboxOptions) {
    const { queue, environment, sendServices, adapter, cfg, lease, backlog: limits } = options;
    const { clock, lastStoreFailure } = sendServices;
    const { echo } = lease ?? sendServices;
    const { channel, accountId } = queue.address;
    this.platform = {
      adapter,
      cfg,
      channel,
      accountId,
      echo,
      now: () => clock.now(),
      readFile: (id) => queue.file({ id }),
    };
    this.queue = queue;
    this.offers = createOffers({ queue, environment, limits, stoppedError: senderStoppedError });
    this.environment = environment;
    this.services = sendServices;
    this.clock = clock;
    this.policy = toPolicy(options);
    this.pacing = options.pacing ?? createPacing(adapter.limits, () => clock.monotonic());
    this.lease = lease;
    this.onSetAside = options.onSetAside;
    this.nameTtlMs = options.retention.completedTtlMs;
    this.firstKey = sendServices.nextKey();
    this.#online = options.online;
    environment.observe((report) => {
      if (report.type === 'sender.sent') this.#limitedSince = undefined;
      if (report.type !== 'store.failed') return;
      Object.assign(lastStoreFailure, { at: clock.monotonic(), message: report.error.message });
      this.waiters.mustWait();
    });
  }

  /** The sender has started. Returns a function to call when it stops. */
  attach(sendToChart: (event: OutboxEvent) => void): () => void {
    this.#sendToChart = sendToChart;
    this.services.outboxes.add(this);
    return () => {
      this.#sendToChart = undefined;
      this.#online = false;
      this.services.outboxes.delete(this);
      for (const listener of this.stopListeners) listener();
      for (const id of this.waiters.ids()) this.waiters.settle(id, 'unsettled');
    };
  }

  isOnline(): boolean {
    return this.#online && this.lease?.holds() !== false;
  }

  setOnline(online: boolean): void {
    this.#online = online;
    if (!online) this.waiters.mustWait();
  }

  /** What is left of a throttle, which is a rate limit on the whole account, in milliseconds. */
  throttledMs(): number {
    return Math.max(0, this.pacing.throttledUntil - this.clock.monotonic());
  }

  throttleChart(waitMs: number): void {
    this.#sendToChart?.({ type: 'throttle', waitMs });
  }

  /** Holds back what a rate limit covers. `isEdit`: it was the answer to an edit. */
  limit(to: string, limit: RateLimit, isEdit: boolean): void {
    const editPacer = isEdit ? this.pacing.editPacer : undefined;
    editPacer?.hold(to, limit);
    if (editPacer?.draftsOnly === false) return;
    this.pacing.pacer.hold(to, limit.waitMs);
    if (limit.scope !== 'account' || !this.#extendThrottle(limit.waitMs)) return;
    this.#storeThrottle(limit.waitMs);
    this.throttleChart(limit.waitMs);
    this.waiters.mustWait();
  }

  /** Whether this limit, with those just before it, holds sends back for long enough to warn of. */
  isLongLimit({ waitMs }: RateLimit): boolean {
    this.#limitedSince ??= this.clock.monotonic();
    if (this.clock.monotonic() + waitMs - this.#limitedSince < LONG_LIMIT_MS) return false;
    this.#limitedSince = undefined;
    return true;
  }

  /** Applies the stored throttle, and resolves to what is left of it. */
  async loadThrottle(): Promise<number> {
    const storedMs =
      Number((await this.queue.cursor({ key: UNTIL_CURSOR })) ?? 0) - this.clock.now();
    if (storedMs > 0) {
      // More can be left than was asked only if the wall clock has been set back.
      const lengthMs = Number((await this.queue.cursor({ key: LENGTH_CURSOR })) ?? Infinity);
      if (storedMs > lengthMs) this.#storeThrottle(lengthMs);
      this.#extendThrottle(Math.min(storedMs, lengthMs));
    }
    const waitMs = this.throttledMs();
    if (waitMs > 0) this.waiters.mustWait();
    return waitMs;
  }

  /** Removes an intent of which nothing has left, and answers its callers. */
  async withdraw(id: string, token?: string): Promise<void> {
    if (await this.queue.withdraw({ id, token })) this.waiters.settle(id, 'withdrawn');
  }

  /** Reports an error that changed nothing. */
  hookFailed(id: string, hook: string, thrown: unknown): void {
    const error = this.environment.toFault(thrown);
    this.environment.report({ type: 'sender.hookFailed', id, hook, error });
  }

  /** Runs a hook that only observes, and reports its error. It never rejects. */
  async observe(id: string, hook: string, run: () => unknown): Promise<void> {
    try {
      await run();
    } catch (error) {
      this.hookFailed(id, hook, error);
    }
  }

  /** Makes the throttle last at least this much longer. False if it already does. */
  #extendThrottle(waitMs: number): boolean {
    if (waitMs <= this.throttledMs()) return false;
    this.pacing.throttledUntil = this.clock.monotonic() + waitMs;
    return true;
  }

  /** A throttle is stored, so that the next process or host waits too. */
  #storeThrottle(waitMs: number): void {
    const { queue, environment } = this;
    const now = this.clock.now();
    const entries = [
      { cursor: { key: UNTIL_CURSOR, value: String(now + waitMs) } },
      { cursor: { key: LENGTH_CURSOR, value: String(waitMs) } },
    ];
    queue.append({ now, entries }).catch((error: unknown) => environment.noteWrite({ error }));
  }
}
