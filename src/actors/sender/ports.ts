import { HawserError } from '../../core/errors.ts';
import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import type { ChannelMessageAdapter, UnknownPolicy } from '../../core/outbound.ts';
import type { BacklogLimits, Queue, Retention } from '../../core/queue.ts';
import type { SenderReport } from '../../core/reports.ts';
import { DEFAULT_SEND_RETRY } from '../../machines/retry/failed-send.ts';
import type { SendPolicy } from '../../machines/send.ts';
import type { OutboxEvent, SenderPorts } from '../../machines/sender.ts';
import { endOfTick } from '../conditions.ts';
import type { Environment } from '../queue/environment.ts';
import { createOffers } from '../queue/offers.ts';
import { createPump, type Pump } from '../queue/pump.ts';
import type { Outbox, SendServices } from './outbox.ts';
import { createPacing, type Pacing } from './pacing.ts';
import { Send } from './send.ts';
import type { SendingSettings } from './settings.ts';
import { isSettled } from './submit.ts';
import { createThrottle } from './throttle.ts';
import { createWaiters } from './waiters.ts';

/** Everything a sender actor works with. The runtime, `hawser/channels` and `senderMachine` each build one. */
export interface OutboxPorts extends SenderPorts {
  readonly pump: Pump;
  outbox(): Outbox;
  /** This host has won the lease, with this much left of its last holder's throttle. */
  takeOver(throttleMs: number): void;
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
  lease?: Outbox['lease'];
  sending: SendingSettings;
  onUnknown?: UnknownPolicy;
  backlog: BacklogLimits;
  retention: Retention & { pruneIntervalMs: number };
  online: boolean;
  /** A stop goes on sending for the first half of this, and waits for calls in flight for the second. */
  stopTimeoutMs: number;
}

/** Rate limits that hold sends back for this long are worth a warning. */
const LONG_LIMIT_MS = 60_000;
/** A send ends as soon as it is signalled, so this is only a backstop. */
const ABORT_DEADLINE_MS = 1000;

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

export function createOutboxPorts(options: OutboxOptions): OutboxPorts {
  const { queue, environment, sendServices, adapter, cfg, lease, stopTimeoutMs } = options;
  const { clock, hooks, nextKey, outboxes, lastStoreFailure } = sendServices;
  const { echo } = lease ?? sendServices;
  const { channel, accountId } = queue.address;
  const now = (): number => clock.now();
  const waiters = createWaiters();
  let sendToChart: ((event: OutboxEvent) => void) | undefined;
  let online = options.online;
  const pacing = options.pacing ?? createPacing(adapter.limits, () => clock.monotonic());
  const throttle = createThrottle(queue, environment, pacing);
  /** When the rate limits that have come since the last accepted send, or the last warning, began. */
  let limitedSince: number | undefined;

  /** Another host, or this account's successor, may have ended an intent that a caller here awaits. */
  async function settleIfEnded(id: string): Promise<void> {
    const row = await queue.find({ id }).catch(() => undefined);
    if (row && isSettled(row)) waiters.settle(id, 'unsettled');
  }

  const outbox: Outbox = {
    platform: { adapter, cfg, channel, accountId, echo, now },
    queue,
    environment,
    clock,
    hooks,
    waiters,
    stopListeners: new Set(),
    nextKey,
    firstKey: nextKey(),
    policy: toPolicy(options),
    pacer: pacing.pacer,
    editPacer: pacing.editPacer,
    lastStoreFailure,
    offers: createOffers({
      queue,
      environment,
      limits: options.backlog,
      stoppedError: senderStoppedError,
    }),
    lease,
    isOnline: () => online && lease?.holds() !== false,
    throttledMs: throttle.leftMs,
    limit(to, limit, isEdit) {
      const editPacer = isEdit ? outbox.editPacer : undefined;
      editPacer?.hold(to, limit);
      if (editPacer?.draftsOnly === false) return;
      outbox.pacer.hold(to, limit.waitMs);
      if (limit.scope !== 'account' || !throttle.extend(limit.waitMs)) return;
      sendToChart?.({ type: 'throttle', waitMs: limit.waitMs });
      waiters.mustWait();
    },
    isLongLimit({ waitMs }) {
      limitedSince ??= clock.monotonic();
      if (clock.monotonic() + waitMs - limitedSince < LONG_LIMIT_MS) return false;
      limitedSince = undefined;
      return true;
    },
    async withdraw(id, token) {
      if (await queue.withdraw({ id, token })) waiters.settle(id, 'withdrawn');
    },
    hookFailed(id, hook, thrown) {
      const error = environment.toFault(thrown);
      environment.report({ type: 'sender.hookFailed', id, hook, error });
    },
    async observe(id, hook, run) {
      try {
        await run();
      } catch (error) {
        outbox.hookFailed(id, hook, error);
      }
    },
  };
  environment.observe((report) => {
    if (report.type === 'sender.sent') limitedSince = undefined;
    if (report.type !== 'store.failed') return;
    Object.assign(lastStoreFailure, { at: clock.monotonic(), message: report.error.message });
    waiters.mustWait();
  });

  const pump = createPump({
    queue,
    environment,
    worker: { name: 'send', policy: outbox.policy },
    claim: { limit: options.sending.concurrency, leaseMs: lease?.leaseMs ?? DEFAULT_LEASE_MS },
    retention: options.retention,
    createJob: (claim, slot) => new Send(claim, slot, outbox),
    onSwept: () => waiters.ids().forEach((id) => void settleIfEnded(id)),
  });

  return {
    admission: outbox.offers,
    pump,
    online,
    outbox: () => outbox,
    flushMs: stopTimeoutMs / 2,
    stopLimits: { graceMs: stopTimeoutMs / 2, deadlineMs: ABORT_DEADLINE_MS },
    setOnline(value) {
      online = value;
      if (!online) waiters.mustWait();
    },
    takeOver(waitMs) {
      if (waitMs > 0) sendToChart?.({ type: 'throttle', waitMs });
      pump.wake();
    },
    attach(listener) {
      sendToChart = listener;
      outboxes.add(outbox);
      return () => {
        sendToChart = undefined;
        online = false;
        outboxes.delete(outbox);
        for (const listener of outbox.stopListeners) listener();
        for (const id of waiters.ids()) waiters.settle(id, 'unsettled');
      };
    },
    async storedThrottle() {
      const waitMs = await throttle.load();
      if (waitMs > 0) waiters.mustWait();
      return waitMs;
    },
    whenAdmitted: () => outbox.offers.whenIdle(),
    async whenIdle() {
      // A batch handed over just before the stop is still on its way to the offers.
      await endOfTick();
      await outbox.offers.whenIdle();
      await pump.whenDrained();
    },
  };
}
