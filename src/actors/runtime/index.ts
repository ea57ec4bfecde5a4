import { Subject, type Observable } from 'rxjs';
import { createActor, waitFor, type AnyActorRef, type SnapshotFrom } from 'xstate';
import { parseOptions } from '../../core/options.ts';
import { accountChart } from '../../machines/account.ts';
import { runtimeChart } from '../../machines/runtime.ts';
import { containedView } from '../endpoint/contain.ts';
import { endpointMachine } from '../endpoint/index.ts';
import { quietly } from '../queue/environment.ts';
import type { RuntimeEvent } from './events.ts';
import { runtimeSchema, type RuntimeOptions } from './options.ts';
import type { RuntimeStatus } from './status.ts';
import { createSupervision } from './supervision.ts';
import type { AnyJson } from './turn.ts';

export interface Runtime extends AsyncDisposable {
  /**
   * Takes the store, waiting while another process has it, and resolves once each endpoint has
   * opened or had its first failure. Rejects for a bad configuration or an unusable store.
   */
  start(): Promise<void>;
  /** Lets running turns finish, sends their replies, closes the sockets and then the store. */
  stop(): Promise<void>;
  status(): RuntimeStatus;
  readonly events$: Observable<RuntimeEvent>;
  /** The root of the actor tree, for looking at. */
  readonly actor: AnyActorRef;
}

type Snapshot = SnapshotFrom<typeof runtimeChart>;

const runtimeMachine = runtimeChart.provide({
  actors: {
    account: accountChart.provide({ actors: { endpoint: endpointMachine as never } }) as never,
  },
});

function stateOf(snapshot: Snapshot): RuntimeStatus['state'] {
  if (snapshot.matches('stopped')) return 'stopped';
  if (snapshot.matches('stopping') || snapshot.matches('closing')) return 'stopping';
  return snapshot.matches('preparing') || snapshot.matches({ serving: 'connecting' })
    ? 'starting'
    : 'running';
}

/** Connections, a durable inbox and a durable outbox around one handler. Nothing runs until `start`. */
export function createRuntime<State = AnyJson>(options: RuntimeOptions<State>): Runtime {
  const settings = parseOptions('createRuntime', runtimeSchema, options);
  const { clock, inspect } = settings;
  const events = new Subject<RuntimeEvent>();
  const work = createSupervision(settings, (event) => events.next(event));
  const actor = createActor(runtimeMachine, {
    id: 'runtime',
    input: work,
    clock,
    inspect: inspect && ((event) => quietly(() => inspect(event))),
  }).start();

  function state(): RuntimeStatus['state'] {
    const now = stateOf(actor.getSnapshot());
    return now === 'starting' && work.isWaitingForStore() ? 'waitingForStore' : now;
  }

  async function reach(...states: RuntimeStatus['state'][]): Promise<void> {
    await waitFor(actor, (snapshot) => states.includes(stateOf(snapshot)));
  }

  async function stop(): Promise<void> {
    actor.send({ type: 'stop' });
    await reach('stopped');
  }

  return {
    actor,
    events$: containedView(events, work.observerFailed),
    stop,
    [Symbol.asyncDispose]: stop,
    async start() {
      if (state() === 'stopping') await reach('stopped');
      if (state() === 'running') return;
      actor.send({ type: 'start' });
      await reach('running', 'stopped');
      const error = state() === 'stopped' && work.startError();
      if (error) throw error;
    },
    status() {
      const endpoints = [...work.accounts.values()].map((account) => account.status());
      const healthy = state() === 'running' && endpoints.every((endpoint) => endpoint.healthy);
      return { state: state(), healthy, endpoints };
    },
  };
}
