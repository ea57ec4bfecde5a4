import { setMaxListeners } from 'node:events';
import type { AdapterEndpoint, EndpointPlan } from '../../core/adapter.ts';
import type { EndpointStatus } from '../../core/connection-report.ts';
import { codeOf, messageOf, PlatformMessageRejectedError, toFault } from '../../core/errors.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import { guardLogger } from '../../core/logger.ts';
import type { Fault, IngressReport, SenderReport } from '../../core/reports.ts';
import type { Counts } from '../../core/store.ts';
import type { AccountWork } from '../../machines/account.ts';
import type { EchoTable } from '../../messages/echo.ts';
import type { EndpointInput } from '../endpoint/index.ts';
import { createInbox } from '../ingress/inbox.ts';
import type { PermanentFailure } from '../ingress/settings.ts';
import { createEnvironment } from '../queue/environment.ts';
import { createOutbox, type Outbox } from '../sender/outbox.ts';
import { checkEndpoint, toConnectionSettings, toMessageAdapter } from './adapter-endpoint.ts';
import { createAdapterIngress } from './adapter-ingress.ts';
import { logReport, type AccountReport, type RuntimeEvent } from './events.ts';
import type { RuntimeSettings } from './options.ts';
import type { AccountStatus, QueueStatus } from './status.ts';
import { runTurn, type TurnHost } from './turn.ts';
import { createWithin } from './within.ts';

/** What all the accounts of one runtime share. */
export interface Commons {
  settings: RuntimeSettings;
  echo: EchoTable;
  nextKey: () => string;
  redact: (text: string) => string;
  publish(event: RuntimeEvent): void;
  /** An adapter could not be created or opened. */
  onBroken(error: unknown): void;
}

/** One run of one configured endpoint: the account chart's ports. */
export interface Account extends AccountWork {
  status(): AccountStatus;
  /** Releases whatever the actors still hold, however they ended. */
  end(crash?: { error: unknown }): void;
}

/** A turn that ignored its grace gets this long to answer its signal. */
const ABORT_DEADLINE_MS = 1000;

/** Stands in where an endpoint only receives, so that a message left in its outbox is set aside. */
const NO_SENDING: ChannelMessageAdapter = {
  id: 'none',
  send: {
    text: () => Promise.reject(new PlatformMessageRejectedError('This endpoint only receives.')),
  },
};

function classify(error: unknown): PermanentFailure | null {
  return codeOf(error) === 'unreadable_event'
    ? { reason: 'unreadable', message: messageOf(error) }
    : null;
}

function toQueueStatus(counts: Counts | undefined): QueueStatus {
  return { backlog: counts?.backlog ?? 0, dead: counts?.failed ?? 0 };
}

export function createAccount(plan: EndpointPlan, commons: Commons): Account {
  const { settings, echo, nextKey, redact } = commons;
  const { store, clock, backlog, retention, shutdownTimeoutMs } = settings;
  const { id, name, config } = plan;
  const address = { channel: plan.adapter, accountId: name };
  const logger = guardLogger(settings.logger, { endpoint: id }, redact);
  const now = (): number => clock.now();
  const lifetime = new AbortController();
  setMaxListeners(0, lifetime.signal);

  let endpoint: AdapterEndpoint | undefined;
  let outbox: Outbox | undefined;
  let link: Omit<EndpointStatus, 'type' | 'name'> = { state: 'connecting', retries: 0 };
  let failure: Fault | undefined;
  let refused = 0;
  let released: Promise<void> | undefined;

  function report(made: AccountReport): void {
    logReport(logger, made);
    // Refusals come in floods, so the log hears of the 1st, 10th, 100th and so on.
    if (made.type === 'ingress.refused' && Number.isInteger(Math.log10(++refused))) {
      logger.error('Events are being refused; a source that cannot replay loses them', {
        refused,
        error: made.error.message,
      });
    }
    commons.publish({ ...made, endpoint: id });
  }

  const inbound = createEnvironment<IngressReport>({ clock, redact });
  const outbound = createEnvironment<SenderReport>({ clock, redact });
  inbound.observe(report);
  outbound.observe(report);

  const turns: TurnHost = {
    endpoint: Object.freeze({ id, adapter: plan.adapter }),
    name,
    adapter: undefined,
    client: undefined,
    echo,
    onMessage: settings.onMessage,
    nextKey,
    now,
  };
  const inbox = createInbox({
    queue: store.queue({ ...address, direction: 'in' }),
    environment: inbound,
    deliver: (delivery) => runTurn(turns, delivery),
    drain: {
      startLimit: settings.concurrency,
      orderBy: 'received',
      adoptionStallTimeoutMs: settings.turnTimeoutMs,
      claimLeaseMs: DEFAULT_LEASE_MS,
      retryPolicy: settings.retry,
      resolveNonRetryableFailure: classify,
    },
    backlog,
    retention,
    terms: { graceMs: shutdownTimeoutMs, deadlineMs: ABORT_DEADLINE_MS },
    autoStart: false,
  });
  const ingress = createAdapterIngress({ ...turns, offers: inbox.admission, environment: inbound });

  async function create(): Promise<void> {
    const { signal } = lifetime;
    const context = {
      id,
      name,
      config,
      signal,
      ingress,
      logger,
      now,
      within: createWithin(clock, signal),
    };
    endpoint = checkEndpoint(plan, await plan.create(context));
    // Created too late for anyone to stop it.
    if (signal.aborted) return release();
    turns.adapter = toMessageAdapter(plan, endpoint);
    turns.client = endpoint.client;
    outbox = createOutbox({
      queue: store.queue({ ...address, direction: 'out' }),
      environment: outbound,
      platform: { ...address, adapter: turns.adapter ?? NO_SENDING, cfg: config, echo, now },
      sending: settings.sending,
      onUnknown: settings.onUnknown,
      backlog,
      retention,
      online: false,
      stopTimeoutMs: shutdownTimeoutMs,
    });
  }

  async function orBroken(hook: string, work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      failure = toFault(error, redact);
      report({ type: 'adapter.failed', hook, error: failure });
      commons.onBroken(error);
      // The chart needs only the fact. The error itself may hold a credential.
      throw failure;
    }
  }

  async function runLastHooks(created: AdapterEndpoint): Promise<void> {
    for (const hook of ['close', 'stop'] as const) {
      try {
        await created[hook]?.();
      } catch (error) {
        report({ type: 'adapter.failed', hook, error: toFault(error, redact) });
      }
    }
  }

  async function release(): Promise<void> {
    if (endpoint) await (released ??= runLastHooks(endpoint));
  }

  function state(): AccountStatus['state'] {
    if (failure) return 'failed';
    if (link.state === 'closed' || link.state === 'idle') return link.error ? 'failed' : 'closed';
    return lifetime.signal.aborted ? 'stopped' : link.state;
  }

  return {
    id,
    create: () => orBroken('create', create),
    open: () => orBroken('open', () => endpoint!.open?.()),
    release,
    endpointInput: (replyTo): EndpointInput => ({
      ...toConnectionSettings(endpoint!),
      name: id,
      replyTo,
      logger: settings.logger,
      clock,
      redact,
      signal: lifetime.signal,
      cursor: () => ingress.cursor(),
      forgetCursor: () => ingress.advance({ cursor: null }),
    }),
    ingressInput: (replyTo) => ({ ...inbox, replyTo }),
    senderInput: () => outbox!,
    note(made) {
      if (made.type === 'endpoint.state') link = made;
      report(made);
    },
    end(crash) {
      if (crash) {
        failure = toFault(crash.error, redact);
        report({ type: 'account.crashed', error: failure });
      }
      lifetime.abort();
      void release();
    },
    status() {
      const storeError = inbound.storeFault ?? outbound.storeFault;
      return {
        id,
        state: state(),
        healthy: state() === 'open' && !storeError,
        error: failure ?? (link.state === 'open' ? undefined : link.error),
        storeError,
        retries: link.retries,
        nextRetryAt: link.nextRetryAt,
        inbox: toQueueStatus(inbox.pump.counts),
        outbox: toQueueStatus(outbox?.pump.counts),
        refused,
      };
    },
  };
}
