import type { EndpointPlan } from '../../core/adapter.ts';
import { describeError, HawserError, toFault } from '../../core/errors.ts';
import { guardLogger } from '../../core/logger.ts';
import { createSecrets } from '../../core/secrets.ts';
import { FLUSH_DEADLINE_MS } from '../../machines/pump.ts';
import type { RuntimePorts } from '../../machines/runtime.ts';
import { stopOrphans } from '../../machines/shared/orphans.ts';
import { createSendServices, type SendServices } from '../sender/outbox.ts';
import type { Directory, Peer } from '../turns/address.ts';
import { createAccount } from './account.ts';
import type { Account, SharedServices } from './account-types.ts';
import type { ReloadResult, RuntimeReport } from './events.ts';
import { createGenerationPorts } from './generation.ts';
import type { ReloadOptions, RuntimeSettings } from './options.ts';
import { createOutside, type Outside } from './outside/index.ts';
import { createPacers } from './pacers.ts';
import { sameAs } from './plan-identity.ts';
import { planEndpoints } from './plans.ts';
import { createRemoved } from './removed.ts';
import { toSafeError } from './safe-error.ts';
import type { RemovedStatus } from './status.ts';

/** The runtime chart's ports, and what `createRuntime` reads. */
export interface Supervisor extends RuntimePorts {
  /** The current generation's accounts, by the id of their endpoint. */
  readonly accounts: ReadonlyMap<string, Account>;
  /** A function, because it reaches credentials and this object is the chart's context. */
  sendServices(): SendServices;
  outside(): Outside;
  generationNumber(): number;
  removed(): RemovedStatus[];
  recountRemoved: () => Promise<void>;
  /** Queues the configuration of a `reload` event. Settles when it is committed, discarded or refused. */
  queueReload(options: ReloadOptions): Promise<ReloadResult>;
  /** Why the last start failed, if it did. */
  startError(): Error | undefined;
  isWaitingForStore(): boolean;
  observerFailed: (error: unknown) => void;
  redact: (text: string) => string;
}

/** One endpoint's config and account. A reload that does not change the endpoint keeps this. */
interface Member {
  /** The id of its account's actor: the endpoint's id at the start, with a number after a reload. */
  actorId: string;
  plan: EndpointPlan;
  isSame(later: EndpointPlan): boolean;
  /** Its latest account, from the moment it is staged. */
  account?: Account;
  /** The last account's, which stands in until a restarted one has been created. */
  lastPeer?: Peer | undefined;
}

interface PendingReload extends ReloadOptions {
  resolve: (result: ReloadResult) => void;
  reject: (error: Error) => void;
  failure?: { error: unknown; endpoint: string | undefined };
}

function notRunningError(problem: string): Error {
  return new HawserError('not_running', problem, 'Start it, then reload.');
}

export function createSupervisor(
  settings: RuntimeSettings,
  publish: (event: RuntimeReport) => void,
): Supervisor {
  const { store, clock, stopTimeoutMs } = settings;
  const secrets = createSecrets();
  const logger = guardLogger(settings.logger, {}, secrets.redact);
  const removed = createRemoved(store);
  /** By the id of their endpoint. */
  const accounts = new Map<string, Account>();
  let current = new Map<string, Member>();
  let planned = new Map<string, Member>();
  /** By the id of their actor: every account that has not ended. */
  const live = new Map<string, Account>();
  let adapters: ReloadOptions['adapters'] = settings.adapters;
  const waiting: PendingReload[] = [];
  /** The reload under way. */
  let reload: PendingReload | undefined;
  let generation = 0;
  let reloads = 0;
  let startError: Error | undefined;
  let isWaiting = false;

  function hide(values: ReloadOptions['secrets'] = {}): void {
    for (const [value, shownAs] of Object.entries(values)) secrets.add(value, shownAs);
  }
  hide(settings.secrets);

  const safe = (error: unknown): Error => toSafeError(error, secrets.redact);

  /** Keeps the first reason why the start, or the reload, cannot go on. */
  function noteFailure(error: unknown, account?: Account): void {
    if (reload) reload.failure ??= { error, endpoint: account?.id };
    else startError ??= safe(error);
  }

  async function orFailure<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (!signal?.aborted) noteFailure(error);
      throw safe(error);
    }
  }

  async function plan(signal: AbortSignal): Promise<string[]> {
    const members = new Map<string, Member>();
    const suffix = reload ? `~${++reloads}` : '';
    for (const [id, made] of await planEndpoints(reload?.adapters ?? adapters, logger, secrets)) {
      const before = current.get(id);
      members.set(
        id,
        before?.isSame(made) ? before : { actorId: id + suffix, plan: made, isSame: sameAs(made) },
      );
    }
    signal.throwIfAborted();
    planned = members;
    return [...members.values()].map(({ actorId }) => actorId);
  }

  /** Accounts whose cleanup is already part of a report. */
  const watched = new WeakSet<Account>();

  async function reportCleanup(leaving: Account[]): Promise<void> {
    const group = leaving.filter((account) => !watched.has(account));
    for (const account of group) watched.add(account);
    await Promise.all(group.map((account) => account.whenEnded()));
    const failures = group.flatMap((account) => account.cleanupFailures);
    if (failures.length > 0) publish({ type: 'cleanup.failed', failures });
  }

  function commit(): void {
    const before = current;
    current = planned;
    generation += 1;
    outside.replacePlans(new Map([...current].map(([id, member]) => [id, member.plan])));
    const isNew = (id: string): boolean => current.get(id) !== before.get(id);
    const joining = [...current.keys()].filter(isNew);
    const leaving = [...before.keys()].filter(isNew);

    // The retired accounts close once the last of them is idle. Each waits on a promise of its
    // own, so that they close in reverse order.
    const retired = leaving.toReversed().map((id) => accounts.get(id)!);
    const drained = Promise.all(retired.map((account) => account.whenDrained()));
    void reportCleanup(retired);
    // What an old account had accepted is stored first, so that order and the cursor hold.
    const handovers = new Map(
      retired.map((old) => [old.id, old.deactivate(drained.then(() => {}))]),
    );
    accounts.clear();
    for (const [id, { account }] of current) accounts.set(id, account!);
    for (const id of joining) accounts.get(id)!.activate(handovers.get(id));

    for (const account of live.values())
      account.show((accounts.get(account.id) ?? account) === account);
    if (!reload) return;
    void removed.countAll();
    const result = {
      generation,
      added: joining.filter((id) => !before.has(id)),
      changed: joining.filter((id) => before.has(id)),
      removed: leaving.filter((id) => !current.has(id)),
    };
    ({ adapters } = reload);
    reload.resolve(result);
    reload = undefined;
    publish({ type: 'reload.committed', ...structuredClone(result) });
  }

  function discard(): void {
    const unused = [...planned.values()].filter((member) => member !== current.get(member.plan.id));
    void reportCleanup(unused.flatMap(({ account }) => account ?? []).toReversed());
    planned = current;
    if (!reload) return;
    const { reject, failure } = reload;
    const { error, endpoint } = failure ?? {
      error: notRunningError('The runtime was stopped during the reload.'),
    };
    reload = undefined;
    reject(safe(error));
    publish({ type: 'reload.failed', endpoint, error: toFault(error, secrets.redact) });
  }

  const directory: Directory = {
    ids: () => [...current.keys()],
    find(id) {
      const member = current.get(id);
      return member?.account?.peer() ?? member?.lastPeer;
    },
  };

  const sendServices = createSendServices(store, clock);
  const outside = createOutside({
    store,
    adapters,
    backlog: settings.backlog,
    runtime: {
      services: sendServices,
      running: directory,
      handlers: settings,
      secrets,
      logger,
      publish,
      onForgotten(id, lane) {
        for (const account of live.values()) if (account.id === id) account.checkClaims(lane);
      },
    },
  });

  const shared: SharedServices = {
    directory,
    settings,
    sendServices,
    runningTurns: {},
    pacers: createPacers(() => clock.monotonic()),
    clockSteps: new Map(),
    redact: secrets.redact,
    publish(report) {
      outside.note(report);
      publish(report);
    },
    onBroken: (error) => (startError ??= safe(error)),
  };

  return {
    accounts,
    redact: secrets.redact,
    sendServices: () => sendServices,
    outside: () => outside,
    generationNumber: () => generation,
    removed: () => removed.list((id) => accounts.has(id)),
    recountRemoved: () => removed.recount((id) => accounts.has(id)),
    startError: () => startError,
    isWaitingForStore: () => isWaiting,
    observerFailed: (error) => logger.error('An observer threw', { error: describeError(error) }),
    // Turns, sends and lookups each get the timeout. The rest of the phases share what is added.
    stopDeadlineMs: 3 * stopTimeoutMs + 4 * FLUSH_DEADLINE_MS,
    queueReload(options) {
      hide(options.secrets);
      return new Promise((resolve, reject) => waiting.push({ ...options, resolve, reject }));
    },
    takeReload: () => void (reload = waiting.shift()),
    refuseReloads(count) {
      for (const { reject } of waiting.splice(0, count))
        reject(notRunningError('The runtime is not running.'));
    },
    plan(signal) {
      if (!reload) {
        startError = undefined;
        isWaiting = false;
        generation = 0;
        current = new Map();
        accounts.clear();
      }
      return orFailure(plan(signal), signal);
    },
    async acquireStore() {
      startError = undefined;
      await Promise.all([
        orFailure(store.acquire((text) => logger.warn(text))),
        removed.countAll(),
      ]);
      isWaiting = false;
    },
    logWaiting() {
      if (!isWaiting) logger.warn('Waiting for the store', { reason: startError?.message });
      isWaiting = true;
      startError = undefined;
    },
    account(actorId) {
      const id = actorId.split('~', 2).join('~');
      const isRestart = current.get(id)?.actorId === actorId;
      const member = (isRestart ? current : planned).get(id)!;
      member.lastPeer = member.account?.peer() ?? member.lastPeer;
      const account = (member.account = createAccount(member.plan, shared));
      live.set(actorId, account);
      if (isRestart || !reload) {
        accounts.set(id, account);
        account.show(true);
      }
      if (isRestart) {
        account.expectGap();
        account.activate();
      }
      // The chart knows an account by its actor.
      return { ...account, id: actorId };
    },
    generation() {
      const staged = planned;
      const members = [...staged.values()];
      const staying = new Set(members.map(({ account }) => account));
      return createGenerationPorts({
        joining: members
          .filter((member) => member !== current.get(member.plan.id))
          .map(({ account }) => account!),
        leaving: [...live.values()].filter((account) => !staying.has(account)),
        isFirst: !reload,
        // A generation that a stop has discarded fails as its accounts end.
        onFailure: (error, account) => staged === planned && noteFailure(error, account),
      });
    },
    commit,
    discard,
    endAccount(actorId, actor, crash) {
      if (actor && crash) stopOrphans(actor);
      const account = live.get(actorId)!;
      live.delete(actorId);
      account.end(crash);
      if (accounts.has(account.id)) return;
      shared.pacers.forget(account.id);
      // The rows that it leaves need to hear of any clock step, if it is ever put back.
      void removed.count(account.address).then((isEmpty) => {
        if (isEmpty && !accounts.has(account.id)) shared.clockSteps.delete(account.id);
      });
    },
    async closeStore() {
      void reportCleanup([...accounts.values()].toReversed());
      await store.close();
    },
  };
}
