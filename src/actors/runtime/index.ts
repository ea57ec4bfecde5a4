/// <reference lib="esnext.disposable" preserve="true" />
import { Subject, type Observable } from 'rxjs';
import {
  createActor,
  waitFor,
  type AnyActorLogic,
  type AnyActorRef,
  type SnapshotFrom,
} from 'xstate';
import { parseOptions } from '../../core/options.ts';
import { POST_INTERVAL_MS, SLOW_POST_INTERVAL_MS } from '../../core/presence.ts';
import { REDACT } from '../../core/secrets.ts';
import { accountChart } from '../../machines/account.ts';
import { leaseChart } from '../../machines/lease.ts';
import { runtimeChart } from '../../machines/runtime.ts';
import type { ChannelRuntime } from '../channels/accounts.ts';
import { contain } from '../contain.ts';
import { containedView } from '../contained-view.ts';
import {
  NO_ENDPOINT,
  NOT_ACTIVE,
  toContentRequest,
  type ResolveContent,
} from '../content/lookups.ts';
import { endpointMachine } from '../endpoint/index.ts';
import { SEND_SERVICES } from '../sender/outbox.ts';
import { keepTimersByActor } from '../timers.ts';
import type { AnyJson } from '../turns/events.ts';
import type { Handlers } from '../turns/types.ts';
import type { ReloadResult, RuntimeReport } from './events.ts';
import { redactInspection } from './inspection.ts';
import { reloadSchema, runtimeSchema } from './options.ts';
import type { ReloadOptions, RuntimeOptions, SomeHandlers } from './options.ts';
import type { OutsideCalls } from './outside/types.ts';
import { startPresence } from './presence.ts';
import type { RuntimeStatus } from './status.ts';
import { createSupervisor } from './supervisor.ts';
import { createAdapterTime } from './within.ts';

/** Endpoints, their inboxes and outboxes, and one handler, under supervision. */
export interface Runtime<State = AnyJson>
  extends OutsideCalls<State>, ChannelRuntime, AsyncDisposable {
  /**
   * Takes the store, waiting while another process has it, and resolves once each endpoint has
   * opened or had its first failure. Rejects for a bad configuration or an unusable store.
   */
  start(): Promise<void>;
  /**
   * Lets running turns finish, sends their replies, closes the sockets and then the store. A
   * `dispatch` that is still waiting for its turn rejects.
   */
  stop(): Promise<void>;
  /**
   * Replaces the adapters. Unchanged endpoints stay connected, and the rest take over together or
   * not at all. Resolves at that commit; rejects with the old generation still serving.
   */
  reload(options: ReloadOptions): Promise<ReloadResult>;
  /** Looks up a quoted message, a forward or media, on the endpoint that the reference names. */
  resolveContent: ResolveContent;
  status(): RuntimeStatus;
  readonly events$: Observable<RuntimeReport>;
  /** The root of the actor tree, for looking at. Its shape may change in any release. */
  readonly actor: AnyActorRef;
  /** @internal */
  readonly store: RuntimeOptions['store'];
  /** @internal */
  readonly [REDACT]: (text: string) => string;
}

/** How long a stop waits for the calls that were made from outside a turn. */
const OUTSIDE_DEADLINE_MS = 10_000;

type Snapshot = SnapshotFrom<typeof runtimeChart>;

function withEndpoint(endpoint: AnyActorLogic): typeof runtimeChart {
  const account = accountChart.provide({ actors: { endpoint: endpoint as never } });
  return runtimeChart.provide({ actors: { account: account as never } });
}

const runtimeMachine = withEndpoint(endpointMachine);
const sharedMachine = withEndpoint(
  leaseChart.provide({ actors: { endpoint: endpointMachine as never } }),
);

function stateOf(snapshot: Snapshot): RuntimeStatus['state'] {
  if (snapshot.matches('stopped')) return 'stopped';
  if (snapshot.matches('stopping') || snapshot.matches('closing')) return 'stopping';
  return snapshot.matches('preparing') ||
    snapshot.matches({ serving: 'staging' }) ||
    snapshot.matches({ serving: 'connecting' })
    ? 'starting'
    : 'running';
}

/** Connections, a durable inbox and a durable outbox around one handler. Nothing runs until `start`. */
export function createRuntime<State = AnyJson>(
  options: Omit<RuntimeOptions, keyof Handlers> & SomeHandlers<State>,
): Runtime<State> {
  const settings = parseOptions('createRuntime', runtimeSchema, options);
  const { clock, inspect } = settings;
  const events = new Subject<RuntimeReport>();
  const supervisor = createSupervisor(settings, (event) => events.next(event));
  const outside = supervisor.outside();
  const actor = createActor(settings.store.sharing ? sharedMachine : runtimeMachine, {
    id: 'runtime',
    input: supervisor,
    clock,
    inspect:
      inspect && ((event) => contain(() => inspect(redactInspection(event, supervisor.redact)))),
  });
  keepTimersByActor(actor);
  actor.start();

  function state(): RuntimeStatus['state'] {
    const now = stateOf(actor.getSnapshot());
    return now === 'starting' && supervisor.isWaitingForStore() ? 'waitingForStore' : now;
  }

  async function reach(...states: RuntimeStatus['state'][]): Promise<void> {
    await waitFor(actor, (snapshot) => states.includes(stateOf(snapshot)));
  }

  /** Calls from outside a turn open the store, even while the chart is stopped. */
  async function closeAfterCalls(): Promise<void> {
    await outside.end();
    if (state() === 'stopped') await settings.store.close();
  }

  async function stop(): Promise<void> {
    actor.send({ type: 'stop' });
    await reach('stopped');
    if (!outside.isUsed()) return;
    const { within } = createAdapterTime(clock, new AbortController().signal);
    // Past the deadline the calls go on, and the store closes after the last.
    await within(OUTSIDE_DEADLINE_MS, closeAfterCalls).catch(() => {});
  }

  const runtime: Runtime<State> = {
    ...outside.calls,
    actor,
    hooks: supervisor.sendServices().hooks,
    [SEND_SERVICES]: () => supervisor.sendServices(),
    [REDACT]: supervisor.redact,
    store: settings.store,
    events$: containedView(events, supervisor.observerFailed),
    stop,
    [Symbol.asyncDispose]: stop,
    async start() {
      if (state() === 'stopping') await reach('stopped');
      if (state() === 'running') return;
      actor.send({ type: 'start' });
      await reach('running', 'stopped');
      const error = state() === 'stopped' && supervisor.startError();
      if (error) throw error;
    },
    async reload(given) {
      const parsed = parseOptions('reload', reloadSchema, given);
      return new Promise((resolve, reject) => {
        // The chart answers every reload, unless it has itself failed.
        const watch = actor.subscribe({ error: reject });
        void supervisor
          .queueReload(parsed)
          .then(resolve, reject)
          .finally(() => watch.unsubscribe());
        actor.send({ type: 'reload' });
      });
    },
    resolveContent: (async (reference, given) => {
      const request = toContentRequest('resolveContent', reference, given);
      if (state() === 'stopped' || supervisor.generationNumber() === 0) return NOT_ACTIVE;
      return supervisor.accounts.get(request.endpoint)?.lookups.resolve(request) ?? NO_ENDPOINT;
    }) as ResolveContent,
    status() {
      const endpoints = [...supervisor.accounts.values()].map((account) => account.status());
      const healthy = state() === 'running' && endpoints.every((endpoint) => endpoint.healthy);
      const generation = supervisor.generationNumber();
      return { state: state(), healthy, generation, endpoints, removed: supervisor.removed() };
    },
  };
  const beatMs = options.clock ? SLOW_POST_INTERVAL_MS : POST_INTERVAL_MS;
  startPresence(runtime, settings, beatMs, supervisor.recountRemoved);
  return runtime;
}
