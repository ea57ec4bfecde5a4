import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import type { SenderPorts } from '../../machines/sender.ts';
import { endOfTick } from '../conditions.ts';
import { createPump, type Pump } from '../queue/pump.ts';
import { Outbox, type OutboxOptions } from './outbox.ts';
import { Send } from './send.ts';
import { isSettled } from './submit.ts';

/** Everything a sender actor works with. The runtime, `hawser/channels` and `senderMachine` each build one. */
export interface OutboxPorts extends SenderPorts {
  readonly pump: Pump;
  outbox(): Outbox;
  /** This host has won the lease, with this much left of its last holder's throttle. */
  takeOver(throttleMs: number): void;
}

/** A send ends as soon as it is signalled, so this is only a backstop. */
const ABORT_DEADLINE_MS = 1000;

export function createOutboxPorts(options: OutboxOptions): OutboxPorts {
  const { queue, environment, lease, online, stopTimeoutMs } = options;
  const outbox = new Outbox(options);
  const { offers, waiters } = outbox;

  /** Another host, or this account's successor, may have ended an intent that a caller here awaits. */
  async function settleIfEnded(id: string): Promise<void> {
    const row = await queue.find({ id }).catch(() => undefined);
    if (row && isSettled(row)) waiters.settle(id, 'unsettled');
  }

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
    admission: offers,
    pump,
    online,
    outbox: () => outbox,
    flushMs: stopTimeoutMs / 2,
    stopLimits: { graceMs: stopTimeoutMs / 2, deadlineMs: ABORT_DEADLINE_MS },
    setOnline: (value) => outbox.setOnline(value),
    takeOver(waitMs) {
      if (waitMs > 0) outbox.throttleChart(waitMs);
      pump.wake();
    },
    attach: (listener) => outbox.attach(listener),
    storedThrottle: () => outbox.loadThrottle(),
    whenAdmitted: () => offers.whenIdle(),
    async whenIdle() {
      // A batch handed over just before the stop is still on its way to the offers.
      await endOfTick();
      await offers.whenIdle();
      await pump.whenDrained();
    },
  };
}
