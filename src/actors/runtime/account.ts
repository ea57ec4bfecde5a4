import { setMaxListeners } from 'node:events';
import type { AnyActorRef } from 'xstate';
import type { AdapterEndpoint, EndpointPlan } from '../../core/adapter.ts';
import { createClockSteps } from '../../core/clock-steps.ts';
import { HawserError, toFault } from '../../core/errors.ts';
import { DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import { isWithin } from '../../core/lanes.ts';
import { guardLogger } from '../../core/logger.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { IngressReport, SenderReport } from '../../core/reports.ts';
import type { AccountCommand } from '../../machines/account.ts';
import type { LeaseInput } from '../../machines/lease.ts';
import { classifyTurnError } from '../../machines/retry/failed-turn.ts';
import type { OutboundIdentity } from '../../messages/echo.ts';
import { containListeners } from '../contain-listeners.ts';
import { createLookups } from '../content/lookups.ts';
import type { EndpointInput } from '../endpoint/index.ts';
import { createInbox } from '../ingress/inbox.ts';
import { createEnvironment, observeTogether } from '../queue/environment.ts';
import { logReport, type AccountReport } from '../report-log.ts';
import { createOutboxPorts, type OutboxPorts } from '../sender/ports.ts';
import { toPeer } from '../turns/address.ts';
import { createCatchUp } from '../turns/catch-up/catch-up.ts';
import { dispatchEvent } from '../turns/dispatch.ts';
import { afterDeadLetter, afterUndelivered } from '../turns/failures.ts';
import type { TurnHost } from '../turns/host.ts';
import type { Account, SharedServices } from './account-types.ts';
import {
  checkEndpoint,
  NO_SENDING,
  setAsideSkipped,
  toConnectionLogger,
  toConnectionSettings,
  toMessageAdapter,
} from './adapter-endpoint.ts';
import { createAdapterIngress } from './adapter-ingress.ts';
import type { CleanupFailure } from './events.ts';
import { createGate, isGateRefusal } from './gate.ts';
import { createHooks, type Hooks } from './hooks.ts';
import { createAccountLease } from './lease.ts';
import { toStoredStatus } from './status.ts';
import { createStatusTracker } from './status-tracker.ts';
import { createAdapterTime } from './within.ts';

/** A turn that is still running after `stopTimeoutMs` is signalled, and gets this long to return. */
const ABORT_DEADLINE_MS = 1000;
/** Control events handled at once, whatever the turns are doing. */
const CONTROL_LIMIT = 32;

export function createAccount(plan: EndpointPlan, shared: SharedServices): Account {
  const { settings, sendServices, runningTurns, redact } = shared;
  const { echo, nextKey } = sendServices;
  const { store, clock, backlog, retention, stopTimeoutMs } = settings;
  const { id, name, config } = plan;
  const address = { channel: plan.adapter, accountId: name };
  const lease = store.sharing && createAccountLease(store, store.sharing, address, echo);
  const logger = guardLogger(settings.logger, { endpoint: id }, redact);
  const lifetime = new AbortController();
  setMaxListeners(0, lifetime.signal);
  const onListenerError = (error: unknown): void => onHookError('abort listener', error);
  containListeners(lifetime.signal, onListenerError);

  let endpoint: AdapterEndpoint | undefined;
  let outboxPorts: OutboxPorts | undefined;
  let hooks: Hooks | undefined;
  let sendToChart: ((command: AccountCommand) => void) | undefined;
  let siblingsDrained: Promise<unknown> | undefined;
  let refused = 0;
  const { now, monotonic, within } = createAdapterTime(clock, lifetime.signal, onListenerError);
  const tracker = createStatusTracker(id, report);
  const isServing = (): boolean => tracker.state() === 'open' || tracker.state() === 'standby';
  const lookups = createLookups({
    port: () => endpoint?.content,
    isActive: isServing,
    redact,
    within,
  });

  function report(made: AccountReport): void {
    logReport(logger, made);
    // Refusals come in floods, so only the 1st, 10th, 100th and so on are logged.
    const isRefusal = made.type === 'ingress.refused' && !isGateRefusal(made.error);
    if (isRefusal && Number.isInteger(Math.log10(++refused))) {
      logger.error('Events are being refused; a source that cannot replay loses them', {
        refused,
        error: made.error.message,
      });
    }
    shared.publish({ ...made, endpoint: id });
  }

  function onHookError(hook: string, error: unknown): void {
    report({ type: 'adapter.failed', hook, error: toFault(error, redact) });
  }

  const cleanupFailures: CleanupFailure[] = [];

  function onCleanupError(hook: CleanupFailure['hook'], error: unknown): void {
    cleanupFailures.push({ endpoint: id, hook, error: toFault(error, redact) });
    onHookError(hook, error);
  }

  const steps = shared.clockSteps.get(id) ?? {
    in: createClockSteps(clock),
    out: createClockSteps(clock),
  };
  shared.clockSteps.set(id, steps);
  const inbound = createEnvironment<IngressReport>({ clock, redact, clockSteps: steps.in });
  const outbound = createEnvironment<SenderReport>({ clock, redact, clockSteps: steps.out });
  observeTogether<IngressReport | SenderReport>([inbound, outbound], report);

  function identityOf({ id: messageId, sourceId, conversation }: InboundMessage): OutboundIdentity {
    return {
      channel: plan.adapter,
      accountId: name,
      conversationId: conversation.id,
      messageId,
      sourceId,
    };
  }

  const inboxQueue = lease?.inbox ?? store.queue({ ...address, direction: 'in' });
  const onGap = (): void => tracker.note({ type: 'endpoint.gap' });
  const catchUp = createCatchUp(() => endpoint?.history, store.queue(inboxQueue.address), {
    environment: inbound,
    signal: lifetime.signal,
    keptMs: retention.completedTtlMs,
    logger,
    nextKey,
    onGap,
  });
  const peer = toPeer(plan);
  const turnHost: { -readonly [Key in keyof TurnHost]: TurnHost[Key] } = {
    endpoint: peer.ref,
    peer,
    directory: shared.directory,
    store,
    nextKey,
    handlers: settings,
    merge: settings.merge,
    maxBacklogAgeMs: settings.maxBacklogAgeMs ?? Infinity,
    maxAttempts: settings.retryPolicy.maxAttempts,
    logger,
    inbox: inboxQueue,
    outboxRows: store.queue({ ...address, direction: 'out' }),
    // These two, and the peer's sender, are known once the endpoint is created, which is before any turn.
    outbox: undefined,
    client: undefined,
    lookups,
    catchUp,
    isEcho(message) {
      const identity = identityOf(message);
      return echo.isRecent(identity) || ((turnHost.outbox && lease?.wasSent(identity)) ?? false);
    },
    now,
    monotonic,
    within,
  };
  const inbox = createInbox({
    queue: inboxQueue,
    environment: inbound,
    deliver: (delivery) => dispatchEvent(turnHost, runningTurns, delivery),
    onDeadLetter: (...dead) => afterDeadLetter(turnHost, ...dead),
    setsAsideByWorker: (settings.onEvent ?? settings.merge) && true,
    controlLimit: CONTROL_LIMIT,
    drain: {
      startLimit: settings.concurrency,
      orderBy: 'received',
      adoptionStallTimeoutMs: settings.turnTimeoutMs,
      claimLeaseMs: lease?.leaseMs ?? DEFAULT_LEASE_MS,
      retryPolicy: settings.retryPolicy,
      resolveNonRetryableFailure: classifyTurnError,
    },
    backlog,
    retention,
    stopLimits: { graceMs: stopTimeoutMs, deadlineMs: ABORT_DEADLINE_MS },
    autoStart: false,
  });
  const gate = createGate(inbox.admission, tracker.noteHolding);
  const ingress = createAdapterIngress({
    endpoint: turnHost.endpoint,
    offers: gate,
    inbox: inboxQueue,
    environment: inbound,
    settings,
    logger,
    isEcho: (message) => echo.isRecent(identityOf(message)),
    hasButtons: () => turnHost.outbox?.platform.adapter.buttons !== undefined,
    now,
    onHookError,
    onGap,
    catchUp,
    nextKey,
  });

  async function create(): Promise<void> {
    const { signal } = lifetime;
    const context = { id, name, config, signal, ingress, logger, now, monotonic, within };
    const created = await plan.create(context);
    hooks = createHooks(Object(created), onCleanupError);
    endpoint = checkEndpoint(plan, created);
    // The account ended meanwhile, so nothing else will stop this endpoint.
    if (signal.aborted) return hooks.stop();
    const messageAdapter = toMessageAdapter(plan, endpoint);
    turnHost.client = endpoint.client;
    outboxPorts = createOutboxPorts({
      queue: lease?.outbox ?? turnHost.outboxRows,
      lease,
      environment: outbound,
      // An endpoint that only receives is not among the runtime's outboxes.
      sendServices: messageAdapter ? sendServices : { ...sendServices, outboxes: new Set() },
      adapter: messageAdapter ?? NO_SENDING,
      cfg: config,
      pacing: shared.pacers.of(id, messageAdapter?.limits),
      sending: settings.sending,
      onUnknown: settings.onUnknown,
      onSetAside: settings.onEvent && ((...send) => afterUndelivered(turnHost, ...send)),
      backlog,
      retention,
      online: false,
      stopTimeoutMs,
    });
    turnHost.outbox = messageAdapter && outboxPorts.outbox();
    turnHost.peer = { ...peer, sender: turnHost.outbox };
    tracker.noteCreated();
  }

  async function orFail(hook: string, work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      const failure = toFault(error, redact);
      tracker.noteFailure(error, failure);
      report({ type: 'adapter.failed', hook, error: failure });
      shared.onBroken(error);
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
    if (stored !== undefined || endpoint!.catchesUp || catchUp.history()) tracker.expectGap(false);
    return stored;
  }

  function endpointInput(replyTo: AnyActorRef): EndpointInput {
    return {
      skip: setAsideSkipped(ingress),
      ...toConnectionSettings(endpoint!, tracker.noteStartFailure, () => hooks!.afterStart()),
      name: id,
      replyTo,
      autoStart: false,
      logger: toConnectionLogger(settings.logger),
      clock,
      redact,
      signal: lifetime.signal,
      cursor,
      onAlive: catchUp.noteAlive,
      forgetCursor: () => ingress.advance({ cursor: null }),
    };
  }

  function leaseInput(replyTo: AnyActorRef): LeaseInput {
    const ports = lease!.ports({
      endpoint: endpoint!,
      outbox: outboxPorts!,
      endpointInput,
      expectGap: () => tracker.expectGap(true),
      async restart() {
        sendToChart?.({ type: 'retire' });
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
    ...tracker.phases,
    peer: () => outboxPorts && turnHost.peer,
    lookups,
    cleanupFailures,
    drainGraceMs: stopTimeoutMs,
    async whenSocketUnused() {
      await lookups.whenEnded();
      tracker.noteDrained();
      await siblingsDrained;
    },
    expireLookups: () => lookups.expire(),
    attach: (send) => (sendToChart = send),
    send: (command) => sendToChart?.(command),
    create: () => orFail('create', create),
    open: () => orFail('open', () => hooks!.open()),
    close,
    runStopHook() {
      // `close` shuts the gate too, but it may have hung.
      gate.shut();
      return hooks!.stop();
    },
    endpointInput: lease ? leaseInput : endpointInput,
    ingressInput: (replyTo) => ({ ...inbox, replyTo }),
    senderInput: () => outboxPorts!,
    note: tracker.note,
    show: tracker.show,
    expectGap: () => tracker.expectGap(true),
    checkClaims(lane) {
      const isRunning = inbox.unsettled().some(({ claim }) => isWithin(claim.lane, lane));
      if (isRunning) inbox.pump.sweep().catch(() => {});
    },
    activate: (after) => gate.open(after),
    deactivate(closeAfter) {
      siblingsDrained = closeAfter;
      gate.shut();
      return inbox.whenAdmitted();
    },
    abandon() {
      gate.shut();
      // The adapter's listeners must not run inside a transition.
      queueMicrotask(() => lifetime.abort());
    },
    end(crash) {
      sendToChart = undefined;
      gate.shut();
      lookups.expire();
      for (const hook of crash ? [] : (hooks?.unfinished() ?? [])) {
        const problem = `The adapter's ${hook} hook did not return in time.`;
        onCleanupError(hook, new HawserError('timeout', problem, 'Check what it waits for.'));
      }
      if (crash) tracker.noteFailure(crash.error, toFault(crash.error, redact));
      tracker.noteEnded();
      if (crash) report({ type: 'account.crashed', error: toFault(crash.error, redact) });
      lifetime.abort();
      void hooks?.close();
      void hooks?.stop();
      lease?.leave();
    },
    status() {
      const storeError = inbound.storeFault ?? outbound.storeFault;
      return {
        id,
        ...tracker.status(),
        healthy: isServing() && !storeError,
        storeError,
        ...toStoredStatus(inbox.pump.counts, outboxPorts?.pump.counts),
        refused,
      };
    },
  };
}
