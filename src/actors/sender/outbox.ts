import { HawserError } from '../../core/errors.ts';
import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import type { UnknownPolicy } from '../../core/outbound.ts';
import type { SenderReport } from '../../core/reports.ts';
import type { BacklogLimits, Queue, Retention } from '../../core/store.ts';
import type { SendPolicy } from '../../machines/send.ts';
import type { SenderNews, SenderWork } from '../../machines/sender.ts';
import type { Environment } from '../queue/environment.ts';
import { createLedger, type Ledger } from '../queue/ledger.ts';
import { createOffers, type Offers } from '../queue/offers.ts';
import { DEFAULT_APPEND_DELAYS_MS } from '../queue/settings.ts';
import { createPacer } from './pacer.ts';
import type { Platform } from './platform.ts';
import { Send, type SendHost } from './send.ts';
import type { SendingOptions } from './settings.ts';

/** Everything a sender actor works with. Each face on the sender builds one. */
export interface Outbox extends SenderWork {
  readonly admission: Offers;
  readonly pump: Ledger;
}

export interface OutboxOptions {
  queue: Queue;
  environment: Environment<SenderReport>;
  platform: Platform;
  sending: Required<SendingOptions>;
  onUnknown: UnknownPolicy | undefined;
  backlog: BacklogLimits;
  retention: Retention & { pruneIntervalMs: number };
  online: boolean;
  /** A stop goes on sending for the first half of this, and waits for calls in flight for the second. */
  stopTimeoutMs: number;
}

const THROTTLE_CURSOR = 'throttledUntil';
/** A send lets go as soon as it is signalled, so this is only a backstop. */
const ABORT_DEADLINE_MS = 1000;

function senderStoppedError(): Error {
  return new HawserError(
    'sender_stopped',
    'The sender has stopped, so the message was not stored.',
    'Send it through a running one.',
  );
}

export function createOutbox(options: OutboxOptions): Outbox {
  const { queue, environment, platform, stopTimeoutMs } = options;
  const { limits, durableFinal } = platform.adapter;
  const { concurrency, ...budget } = options.sending;
  let tell: ((news: SenderNews) => void) | undefined;
  let online = options.online;
  let throttledUntil = 0;

  const host: SendHost = {
    environment,
    platform,
    pacer: createPacer(limits?.pace, () => environment.now()),
    isOnline: () => online,
    throttle(waitMs) {
      const now = environment.now();
      if (now + waitMs <= throttledUntil) return;
      throttledUntil = now + waitMs;
      tell?.({ type: 'throttle', waitMs });
      const cursor = { key: THROTTLE_CURSOR, value: String(throttledUntil) };
      queue
        .append({ now, entries: [{ cursor }] })
        .catch((error: unknown) => environment.wrote({ error }));
    },
  };

  const admission = createOffers({
    queue,
    environment,
    limits: options.backlog,
    delaysMs: DEFAULT_APPEND_DELAYS_MS,
    stoppedError: senderStoppedError,
  });

  const policy: SendPolicy = {
    ...budget,
    isPaced: host.pacer.isPaced,
    hasKeys: (durableFinal?.idempotencyWindowMs ?? 0) > 0,
    canReconcile: durableFinal?.reconcileUnknownSend !== undefined,
    onUnknown: options.onUnknown ?? durableFinal?.onUnknown ?? 'park',
  };
  const pump = createLedger({
    queue,
    environment,
    worker: { name: 'send', policy },
    claim: { limit: concurrency, leaseMs: DEFAULT_LEASE_MS },
    retention: options.retention,
    createJob: (claim, slot) => new Send(claim, slot, host),
  });

  return {
    admission,
    pump,
    online,
    flushMs: stopTimeoutMs / 2,
    terms: { graceMs: stopTimeoutMs / 2, deadlineMs: ABORT_DEADLINE_MS },
    attach(listener) {
      tell = listener;
      return () => (tell = undefined);
    },
    setOnline: (value) => (online = value),
    async storedThrottle() {
      throttledUntil = Number((await queue.cursor({ key: THROTTLE_CURSOR })) ?? 0);
      return throttledUntil - environment.now();
    },
    whenAdmitted: () => admission.whenIdle(),
    async whenIdle() {
      await admission.whenIdle();
      await pump.whenIdle();
    },
  };
}
