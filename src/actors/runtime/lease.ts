/** An account's lease, on a store that several hosts share, and the queues and echo table that it guards. */
import type { AdapterEndpoint } from '../../core/adapter.ts';
import { escapeText } from '../../core/json.ts';
import type { AccountAddress, Queue } from '../../core/queue.ts';
import type { Sharing, Store } from '../../core/store.ts';
import type { Bid, LeasePorts } from '../../machines/lease.ts';
import { ECHO_WINDOW_MS, echoKeys } from '../../messages/echo.ts';
import type { EchoTable, OutboundIdentity } from '../../messages/echo.ts';
import type { OutboxPorts } from '../sender/ports.ts';

export interface AccountLease {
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
  ports(account: LeasedAccount): LeasePorts;
  leave(): void;
}

interface LeasedAccount extends Pick<LeasePorts, 'endpointInput'> {
  endpoint: AdapterEndpoint;
  outbox: OutboxPorts;
  expectGap(): void;
  /** Retires the account, so that the runtime restarts it, and runs the adapter's cleanup hooks. */
  restart(): Promise<void>;
}

/** The share of a lease that is left unused, for timers that fire late. */
const MARGIN = 0.1;

export function createAccountLease(
  store: Store,
  sharing: Sharing,
  address: AccountAddress,
  echo: EchoTable,
): AccountLease {
  const { leaseMs } = sharing;
  const lease = sharing.lease(address);
  const inbox = store.queue({ ...address, direction: 'in' });
  const fencedInbox = lease.queue('in');
  const safeMs = (): number => lease.remainingMs() - MARGIN * leaseMs;
  let listens = false;

  /** A lease that has nearly run out by the time that the answer comes is not worth having. */
  function toBid(state: Bid['state'], throttleMs?: number): Bid {
    const isUsable = state !== 'elsewhere' && safeMs() > 0;
    return isUsable ? { state, safeMs: safeMs(), throttleMs } : { state: 'elsewhere', safeMs: 0 };
  }

  function ports(account: LeasedAccount): LeasePorts {
    const { endpoint, outbox } = account;
    listens = endpoint.transport?.listens === true;
    const ownsSocket = !listens && (endpoint.start !== undefined || endpoint.open !== undefined);
    return {
      leaseMs,
      listens,
      ownsSocket,
      async bid() {
        const state = await lease.bid();
        return toBid(state, state === 'elsewhere' ? 0 : await outbox.storedThrottle());
      },
      renew: async () => toBid(await lease.bid()),
      endpointInput: (replyTo) => ({ ...account.endpointInput(replyTo), autoStart: true }),
      watch: (listener) => lease.watch(listener),
      takeOver(throttleMs, hadGap) {
        if (hadGap) account.expectGap();
        outbox.takeOver(throttleMs);
      },
      // An endpoint that listens needs no socket to send, so its sends can end after the handover.
      whenSendsEnded: async () => (listens ? undefined : outbox.pump.whenDrained()),
      async release() {
        // Lets the chart finish the transition that called this, in which it stops the endpoint.
        await Promise.resolve();
        if (ownsSocket) await account.restart();
        await lease.release();
      },
    };
  }

  return {
    leaseMs,
    ports,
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
