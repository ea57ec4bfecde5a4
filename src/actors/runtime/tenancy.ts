/** What an account needs besides, on a store that several hosts share. */
import type { AnyActorRef } from 'xstate';
import type { AdapterEndpoint } from '../../core/adapter.ts';
import type { AccountAddress, Queue } from '../../core/queue.ts';
import type { Sharing, Store } from '../../core/store.ts';
import type { EndpointChartInput } from '../../machines/endpoint.ts';
import type { Bid, LeasePorts } from '../../machines/lease.ts';
import { escapeText } from '../../core/json.ts';
import { ECHO_WINDOW_MS, echoKeys } from '../../messages/echo.ts';
import type { EchoTable, OutboundIdentity } from '../../messages/echo.ts';
import type { OutboxPorts } from '../sender/ports.ts';

export interface Tenancy {
  readonly leaseMs: number;
  readonly inbox: Queue;
  readonly outbox: Queue;
  /** Records in the store as well as in this process. */
  readonly echo: EchoTable;
  /** Whether any host has sent this lately. */
  wasSent(identity: OutboundIdentity): Promise<boolean>;
  /** No other host can be sending for the account at this moment. */
  holds(): boolean;
  /** The lease chart's ports. */
  work(premises: Premises): LeasePorts;
  leave(): void;
}

/** The parts of the account that the lease governs. */
export interface Premises {
  endpoint: AdapterEndpoint;
  outbox: OutboxPorts;
  endpointInput(replyTo: AnyActorRef): EndpointChartInput;
  /** The lease had been another host's, or had lapsed. */
  expectGap(): void;
  /** Runs the adapter's last hooks, and has the account started afresh. */
  renew(): Promise<void>;
}

/** The share of a lease that is left unused, for timers that fire late. */
const MARGIN = 0.1;

export function createTenancy(
  store: Store,
  sharing: Sharing,
  address: AccountAddress,
  echo: EchoTable,
): Tenancy {
  const { leaseMs } = sharing;
  const lease = sharing.lease(address);
  const inbox = store.queue({ ...address, direction: 'in' });
  const fencedInbox = lease.queue('in');
  const safeMs = (): number => lease.remainingMs() - MARGIN * leaseMs;
  let listens = false;

  function work(premises: Premises): LeasePorts {
    const { endpoint, outbox } = premises;
    listens = endpoint.transport?.listens === true;
    /** These hooks run once, so an endpoint that has them cannot connect a second time. */
    const ownsSocket = !listens && (endpoint.start !== undefined || endpoint.open !== undefined);
    let isSpent = false;
    let isHolding = false;
    let wasAway = false;
    let throttleMs = 0;

    async function bid(): Promise<Bid> {
      // An account that was still staged did not hear the first time.
      if (isSpent) await premises.renew();
      const tenure = isSpent ? 'elsewhere' : await lease.bid();
      if (tenure !== 'elsewhere' && !isHolding) throttleMs = await outbox.storedThrottle();
      if (tenure !== 'elsewhere' && safeMs() > 0) return { tenure, safeMs: safeMs() };
      wasAway = true;
      return { tenure: 'elsewhere', safeMs: 0 };
    }

    return {
      leaseMs,
      listens,
      bid,
      endpointInput: (replyTo) => ({ ...premises.endpointInput(replyTo), autoStart: true }),
      watch: (tell) => lease.watch(tell),
      takeOver() {
        isHolding = true;
        if (wasAway && !listens) premises.expectGap();
        outbox.takeOver(throttleMs);
      },
      // A listener's sends need no socket of its own, so they can end after the handover.
      whenSendsEnded: async () => (listens ? undefined : outbox.pump.whenDrained()),
      async release() {
        isHolding = false;
        wasAway = true;
        isSpent = ownsSocket;
        // The chart stops the endpoint in the step that starts this.
        await Promise.resolve();
        if (isSpent) await premises.renew();
        await lease.release();
      },
    };
  }

  return {
    leaseMs,
    work,
    inbox: { ...inbox, append: (request) => (listens ? inbox : fencedInbox).append(request) },
    outbox: lease.queue('out'),
    holds: () => safeMs() > 0,
    echo: {
      isRecent: (identity) => echo.isRecent(identity),
      record(identity) {
        echo.record(identity);
        // The send's own writes report a store that is failing.
        sharing.remember(echoKeys(identity).map(escapeText), ECHO_WINDOW_MS).catch(() => {});
      },
    },
    wasSent: (identity) => sharing.recalls(echoKeys(identity).map(escapeText)),
    // If this fails, the lease runs out by itself.
    leave: () => void lease.leave().catch(() => {}),
  };
}
