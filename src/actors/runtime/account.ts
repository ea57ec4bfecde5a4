import { setMaxListeners } from 'node:events';
import type { AnyActorRef } from 'xstate';
import type { AdapterEndpoint, EndpointPlan } from '../../core/adapter.ts';
import { createClockSteps, type ClockSteps } from '../../core/clock-steps.ts';
import { HawserError, PlatformMessageRejectedError, toFault } from '../../core/errors.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import { guardLogger } from '../../core/logger.ts';
import type { IngressReport, SenderReport } from '../../core/reports.ts';
import type { AccountAddress } from '../../core/queue.ts';
import type { AccountCommand, AccountPorts } from '../../machines/account.ts';
import type { LeaseInput } from '../../machines/lease.ts';
import { containListeners } from '../contain.ts';
import type { EndpointInput } from '../endpoint/index.ts';
import { createInbox } from '../ingress/inbox.ts';
import { createEnvironment, observeTogether } from '../queue/environment.ts';
import { createOutboxPorts, type OutboxPorts } from '../sender/ports.ts';
import type { SendServices } from '../sender/outbox.ts';
import {
  checkEndpoint,
  settingAside,
  toConnectionLogger,
  toConnectionSettings,
  toMessageAdapter,
} from './adapter-endpoint.ts';
import { createAdapterIngress } from './adapter-ingress.ts';
import { createLookups, type Lookups } from '../content/lookups.ts';
import {
  logReport,
  type AccountReport,
  type CleanupFailure,
  type RuntimeReport,
} from './events.ts';
import { createGate, isGateRefusal } from './gate.ts';
import { createHooks, type Hooks } from './hooks.ts';
import type { RuntimeSettings } from './options.ts';
import type { Pacers } from './pacers.ts';
import { createStanding, type Milestones } from './standing.ts';
import { toQueueStatus, type AccountStatus } from './status.ts';
import { createTenancy } from './tenancy.ts';
import { classifyTurnFailure, deliverEvent, type TurnHost } from './turn.ts';
import { createAdapterTime } from './within.ts';

/** What all the accounts of one runtime share. */
export interface Commons {
  settings: RuntimeSettings;
  sendServices: SendServices;
  running: TurnHost['running'];
  pacers: Pacers;
  /** By endpoint: a new account must know of a step, or it takes its predecessor's claims for expired. */
  steps: Map<string, Record<'in' | 'out', ClockSteps>>;
  redact: (text: string) => string;
  publish(event: RuntimeReport): void;
  /** An adapter could not be created or opened. */
  onBroken(error: unknown): void;
}

/** One run of one configured endpoint: the account chart's ports. */
export interface Account extends AccountPorts, Milestones {
  readonly address: AccountAddress;
  /** Known once it is created. */
  readonly isExclusive: boolean;
  readonly lookups: Lookups;
  /** Its `close` and `stop` hooks that threw or ran out of time. */
  readonly cleanupFailures: readonly CleanupFailure[];
  tell(command: AccountCommand): void;
  /** Its generation is the current one. What it holds is admitted once `after` has resolved. */
  takeOffice(after?: Promise<void>): void;
  /** Shuts its gate, and resolves when what had passed it is stored. Its socket stays for `closeAfter`. */
  leaveOffice(closeAfter: Promise<unknown>): Promise<void>;
  /** Whether observers hear of its link. Of two accounts for one endpoint, only one is shown. */
  show(isShown: boolean): void;
  /** The endpoint was down before this account connected. */
  expectGap(): void;
  status(): AccountStatus;
  /** Releases whatever the actors still hold, however they ended. */
  end(crash?: { error: unknown }): void;
}

/** A turn that ignored its grace gets this long to answer its signal. */
const ABORT_DEADLINE_MS = 1000;
/** Control events handled at once, whatever the turns are doing. */
const CONTROL_LIMIT = 32;

/** Stands in where an endpoint only receives, so that a message left in its outbox is set aside. */
const NO_SENDING: ChannelMessageAdapter = {
  id: 'none',
  send: {
    text: () => Promise.reject(new PlatformMessageRejectedError('This endpoint only receives.')),
  },
};

export function createAccount(plan: EndpointPlan, commons: Commons): Account {
  const { settings, sendServices, running, redact } = commons;
  const { echo, nextKey } = sendServices;
  const { store, clock, backlog, retention, stopTimeoutMs } = settings;
  const { id, name, config } = plan;
  const address = { channel: plan.adapter, accountId: name };
  const tenancy = store.sharing && createTenancy(store, store.sharing, address, echo);
  const logger = guardLogger(settings.logger, { endpoint: id }, redact);
  const lifetime = new AbortController();
  setMaxListeners(0, lifetime.signal);
  const onListenerError = (error: unknown): void => onFault('abort listener', error);
  containListeners(lifetime.signal, onListenerError);

  let endpoint: AdapterEndpoint | undefined;
  let outboxPorts: OutboxPorts | undefined;
  let hooks: Hooks | undefined;
  let tell: ((command: AccountCommand) => void) | undefined;
  let lastLease: Promise<unknown> | undefined;
  let refused = 0;
  const { now, monotonic, within } = createAdapterTime(clock, lifetime.signal, onListenerError);
  const standing = createStanding(id, report);
  const isServing = (): boolean => standing.state() === 'open' || standing.state() === 'standby';
  const lookups = createLookups({
    port: () => endpoint?.content,
    isActive: isServing,
    redact,
    within,
  });

  function report(made: AccountReport): void {
    logReport(logger, made);
    // Refusals come in floods, so the log hears of the 1st, 10th, 100th and so on.
    const isRefusal = made.type === 'ingress.refused' && !isGateRefusal(made.error);
    if (isRefusal && Number.isInteger(Math.log10(++refused))) {
      logger.error('Events are being refused; a source that cannot replay loses them', {
        refused,
        error: made.error.message,
      });
    }
    commons.publish({ ...made, endpoint: id });
  }

  function onFault(hook: string, error: unknown): void {
    report({ type: 'adapter.failed', hook, error: toFault(error, redact) });
  }

  const cleanupFailures: CleanupFailure[] = [];

  function onCleanupFault(hook: CleanupFailure['hook'], error: unknown): void {
    cleanupFailures.push({ endpoint: id, hook, error: toFault(error, redact) });
    onFault(hook, error);
  }

  const steps = commons.steps.get(id) ?? {
    in: createClockSteps(clock),
    out: createClockSteps(clock),
  };
  commons.steps.set(id, steps);
  const inbound = createEnvironment<IngressReport>({ clock, redact, clockSteps: steps.in });
  const outbound = createEnvironment<SenderReport>({ clock, redact, clockSteps: steps.out });
  observeTogether<IngressReport | SenderReport>([inbound, outbound], report);

  const turns: TurnHost = {
    endpoint: Object.freeze({ id, adapter: plan.adapter }),
    name,
    settings,
    logger,
    tenancy,
    inbox: tenancy?.inbox ?? store.queue({ ...address, direction: 'in' }),
    outbox: undefined,
    client: undefined,
    lookups,
    echo,
    running,
    within,
    nextKey,
    now,
  };
  const inbox = createInbox({
    queue: turns.inbox,
    environment: inbound,
    deliver: (delivery) => deliverEvent(turns, delivery),
    controlLimit: CONTROL_LIMIT,
    drain: {
      startLimit: settings.concurrency,
      orderBy: 'received',
      adoptionStallTimeoutMs: settings.turnTimeoutMs,
      claimLeaseMs: tenancy?.leaseMs ?? DEFAULT_LEASE_MS,
      retryPolicy: settings.retryPolicy,
      resolveNonRetryableFailure: classifyTurnFailure,
    },
    backlog,
    retention,
    stopLimits: { graceMs: stopTimeoutMs, deadlineMs: ABORT_DEADLINE_MS },
    autoStart: false,
  });
  const gate = createGate(inbox.admission, standing.noteHolding);
  const onGap = (): void => standing.note({ type: 'endpoint.gap' });
  const host = { ...turns, offers: gate, environment: inbound, onFault, onGap };
  const ingress = createAdapterIngress(host);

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
      monotonic,
      within,
    };
    const created = await plan.create(context);
    hooks = createHooks(Object(created), onCleanupFault);
    endpoint = checkEndpoint(plan, created);
    // Created too late for anyone to stop it.
    if (signal.aborted) return hooks.stop();
    const adapter = toMessageAdapter(plan, endpoint);
    turns.client = endpoint.client;
    outboxPorts = createOutboxPorts({
      queue: tenancy?.outbox ?? store.queue({ ...address, direction: 'out' }),
      lease: tenancy,
      environment: outbound,
      // An endpoint that only receives is not among the runtime's outboxes.
      sendServices: adapter ? sendServices : { ...sendServices, outboxes: new Set() },
      adapter: adapter ?? NO_SENDING,
      cfg: config,
      pacing: commons.pacers.of(id, adapter?.limits),
      sending: settings.sending,
      onUnknown: settings.onUnknown,
      backlog,
      retention,
      online: false,
      stopTimeoutMs,
    });
    turns.outbox = adapter && outboxPorts.outbox();
    standing.noteCreated();
  }

  async function orBroken(hook: string, work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      const failure = toFault(error, redact);
      standing.noteFailure(error, failure);
      report({ type: 'adapter.failed', hook, error: failure });
      commons.onBroken(error);
      // The chart needs only the fact. The error itself may hold a credential.
      throw failure;
    }
  }

  async function close(): Promise<void> {
    await hooks?.close();
    gate.shut();
  }

  async function cursor(): Promise<string | undefined> {
    const stored = await ingress.cursor();
    if (stored !== undefined || endpoint!.catchesUp) standing.expectGap(false);
    return stored;
  }

  function endpointInput(replyTo: AnyActorRef): EndpointInput {
    return {
      skip: settingAside(ingress),
      ...toConnectionSettings(endpoint!, standing.noteStartFailure, () => hooks!.afterStart()),
      name: id,
      replyTo,
      autoStart: false,
      logger: toConnectionLogger(settings.logger),
      clock,
      redact,
      signal: lifetime.signal,
      cursor,
      forgetCursor: () => ingress.advance({ cursor: null }),
    };
  }

  function leaseInput(replyTo: AnyActorRef): LeaseInput {
    const ports = tenancy!.work({
      endpoint: endpoint!,
      outbox: outboxPorts!,
      endpointInput,
      expectGap: () => standing.expectGap(true),
      async renew() {
        tell?.({ type: 'retire' });
        await close();
        await hooks!.stop();
      },
    });
    return { name: id, replyTo, ports };
  }

  return {
    id,
    address,
    get isExclusive() {
      return endpoint?.exclusive === true;
    },
    ...standing.milestones,
    lookups,
    cleanupFailures,
    leaseGraceMs: stopTimeoutMs,
    async whenLeasesEnded() {
      await lookups.whenEnded();
      standing.noteDrained();
      await lastLease;
    },
    expireLookups: () => lookups.expire(),
    attach: (send) => (tell = send),
    tell: (command) => tell?.(command),
    create: () => orBroken('create', create),
    open: () => orBroken('open', () => hooks!.open()),
    close,
    release() {
      // A `close` that hangs has not shut it.
      gate.shut();
      return hooks!.stop();
    },
    endpointInput: tenancy ? leaseInput : endpointInput,
    ingressInput: (replyTo) => ({ ...inbox, replyTo }),
    senderInput: () => outboxPorts!,
    note: standing.note,
    show: standing.show,
    expectGap: () => standing.expectGap(true),
    takeOffice(after) {
      if (after) void after.then(() => gate.open());
      else gate.open();
    },
    leaveOffice(closeAfter) {
      lastLease = closeAfter;
      gate.shut();
      return inbox.whenAdmitted();
    },
    abandon() {
      gate.shut();
      // The adapter's listeners must not run inside a transition.
      queueMicrotask(() => lifetime.abort());
    },
    end(crash) {
      tell = undefined;
      gate.shut();
      lookups.expire();
      for (const hook of crash ? [] : (hooks?.unfinished() ?? [])) {
        const problem = `The adapter's ${hook} hook did not return in time.`;
        onCleanupFault(hook, new HawserError('timeout', problem, 'Check what it waits for.'));
      }
      if (crash) standing.noteFailure(crash.error, toFault(crash.error, redact));
      standing.noteEnded();
      if (crash) report({ type: 'account.crashed', error: toFault(crash.error, redact) });
      lifetime.abort();
      void hooks?.close();
      void hooks?.stop();
      tenancy?.leave();
    },
    status() {
      const storeError = inbound.storeFault ?? outbound.storeFault;
      return {
        id,
        ...standing.status(),
        healthy: isServing() && !storeError,
        storeError,
        inbox: toQueueStatus(inbox.pump.counts),
        outbox: toQueueStatus(outboxPorts?.pump.counts),
        refused,
      };
    },
  };
}
