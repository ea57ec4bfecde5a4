/**
 * The runtime takes the store, runs one account for each configured endpoint, restarts those that
 * crash, swaps one generation of accounts for the next, and shuts everything down in order.
 *
 * Invariants:
 * - No account runs before the store is held, and the store closes only after the last one has ended.
 * - An account that ends, for whatever reason, is removed and its signal is aborted.
 * - A crash of one account never ends another, and only members of the current generation restart.
 * - One generation is staged at a time. Only a ready one commits, and only a commit retires accounts.
 * - Reloads wait for the start and for each other, in order. A stop refuses all that wait.
 * - An account that both generations share is never retired or staged by a reload.
 * - A stop reaches `stopped` from every state, by deadlines if need be.
 */
import { assign, enqueueActions, fromPromise, setup } from 'xstate';
import type { ActorLogic, AnyActorRef, AnyEventObject, Snapshot } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { codeOf } from '../core/errors.ts';
import type { AccountInput, AccountReadiness, AccountPorts } from './account.ts';
import { generationChart, type GenerationOutcome, type GenerationPorts } from './generation.ts';
import { portsOf } from './shared/ports-of.ts';

export interface RuntimePorts {
  /** The longest that accounts may take to stop, in milliseconds. */
  readonly stopDeadlineMs: number;
  /**
   * Checks the next configuration. Resolves to the ids of its accounts, in order: an endpoint that
   * is unchanged keeps its account's id, and any other gets one that was never used.
   */
  plan(signal: AbortSignal): Promise<string[]>;
  acquireStore(): Promise<void>;
  logWaiting(): void;
  /** Fresh ports for an account, under a fresh abort signal. */
  account(id: string): AccountPorts;
  /** The ports for staging the planned accounts, once they have been started. */
  generation(): GenerationPorts;
  /** Takes the oldest waiting reload, for `plan` to use. */
  takeReload(): void;
  /** Rejects this many of the reloads that wait, oldest first, because the runtime is not running. */
  refuseReloads(count: number): void;
  /** Makes the planned generation the current one, and swaps the gates, synchronously. */
  commit(): void;
  /** Forgets the planned generation, and rejects its reload with the reason. */
  discard(): void;
  /** Aborts the account's signal, and stops whatever a crash left running. */
  endAccount(id: string, actor: AnyActorRef | undefined, crash?: { error: unknown }): void;
  closeStore(): Promise<void>;
}

export type RuntimeEvent =
  | { type: 'start' | 'reload' | 'stop' }
  | AccountReadiness
  | { type: `xstate.done.actor.${string}`; actorId: string }
  | { type: `xstate.error.actor.${string}`; actorId: string; error: unknown };

export interface RuntimeContext {
  ports: RuntimePorts;
  /** The accounts of the current generation. */
  members: string[];
  /** Those of the generation that is being staged. */
  planned: string[];
  /** Accounts with a running actor, staged and retired ones included, oldest first. */
  live: string[];
  /** Those whose first attempt the start is still waiting for. */
  connecting: string[];
  /** Rounds of restarts since the last minute without a crash. */
  restarts: number;
  /** Reloads that were asked for and have not begun. */
  reloads: number;
}

export interface AccountLogic extends ActorLogic<Snapshot<unknown>, AnyEventObject, AccountInput> {}

const STORE_RETRY_MS = 200;
const STORE_CLOSE_DEADLINE_MS = 10_000;
const RESTART_BUDGET = 5;
const RESTART_DELAY_MS = 1000;
const STABLE_MS = 60_000;

function accountOf(event: RuntimeEvent): string {
  return 'actorId' in event ? event.actorId : (event as AccountReadiness).id;
}

function without(ids: string[], others: string[]): string[] {
  const unwanted = new Set(others);
  return ids.filter((id) => !unwanted.has(id));
}

function among(ids: string[], others: string[]): string[] {
  return without(ids, without(ids, others));
}

const input = portsOf<RuntimePorts>;

/** A start and a reload stage their accounts alike, and differ in what follows. */
const stageGeneration = {
  id: 'generation',
  src: 'generation',
  input: ({ context }: { context: RuntimeContext }): GenerationPorts => context.ports.generation(),
} as const;

const isReady = {
  type: 'isReady',
  params: ({ event }: { event: { output: GenerationOutcome } }): GenerationOutcome => event.output,
} as const;

/** Ends a start that has staged nothing yet. */
const abortStart = {
  target: '#runtime.closing',
  actions: ['refuseQueued', 'clearReloads'],
} as const;

const onAccountEnd = {
  'xstate.done.actor.*': { actions: ['endAccount', 'removeAccount'] },
  'xstate.error.actor.*': { actions: ['endAccount', 'removeAccount'] },
} as const;

export const runtimeChart = setup({
  types: {} as { context: RuntimeContext; events: RuntimeEvent; input: RuntimePorts },
  actors: {
    /** `createRuntime` provides the account chart, bound to its ports. */
    account: fromPromise(async () => {}) as never as AccountLogic,
    generation: generationChart,
    plan: fromPromise<string[], RuntimePorts>((run) => run.input.plan(run.signal)),
    acquireStore: fromPromise<void, RuntimePorts>((run) => run.input.acquireStore()),
    closeStore: fromPromise<void, RuntimePorts>((run) => run.input.closeStore()),
  },
  guards: {
    isStoreBusy: (_, { error }: { error: unknown }) =>
      ['store_busy', 'store_locked', 'store_unreachable'].includes(String(codeOf(error))),
    isReady: (_, outcome: GenerationOutcome) => outcome.isReady,
    allConnected: ({ context }) => context.connecting.length === 0,
    allEnded: ({ context }) => context.live.length === 0,
    isReloadWaiting: ({ context }) => context.reloads > 0,
    hasCrashed: ({ context }) => without(context.members, context.live).length > 0,
  },
  actions: {
    reset: assign({ members: [], restarts: 0 }),
    notePlan: assign({ planned: (_, ids: string[]) => ids }),
    logWaiting: ({ context }) => context.ports.logWaiting(),
    stageAccounts: assign(({ context, self, spawn }) => {
      const ids = without(context.planned, context.members);
      // `spawn` copies the table of children once for them all, and `spawnChild` once for each.
      for (const id of ids) {
        const account = { ports: context.ports.account(id), replyTo: self, isStaged: true };
        spawn('account', { id, input: account });
      }
      return { live: [...context.live, ...ids] };
    }),
    restartAccounts: enqueueActions(({ context: { ports, live, members }, self, enqueue }) => {
      const ids = without(members, live);
      for (const id of ids) {
        const account = { ports: ports.account(id), replyTo: self, isStaged: false };
        enqueue.spawnChild('account', { id, input: account });
      }
      enqueue.assign({ live: [...live, ...ids] });
    }),
    queueReload: assign({ reloads: ({ context }) => context.reloads + 1 }),
    dequeueReload: assign({ reloads: ({ context }) => context.reloads - 1 }),
    clearReloads: assign({ reloads: 0 }),
    takeReload: ({ context }) => context.ports.takeReload(),
    refuseReload: ({ context }) => context.ports.refuseReloads(1),
    refuseQueued: ({ context }) => context.ports.refuseReloads(context.reloads),
    commit: ({ context }) => context.ports.commit(),
    swapAccounts: enqueueActions(({ context: { live, members, planned }, enqueue }) => {
      const leaving = among(without(members, planned), live).toReversed();
      for (const id of leaving) enqueue.sendTo(id, { type: 'retire' });
      const joining = among(without(planned, members), live);
      for (const id of joining) enqueue.sendTo(id, { type: 'commit' });
      // Only now, so that an account which is still refused cannot veto every reload.
      const staying = among(among(members, planned), live);
      for (const id of staying) enqueue.sendTo(id, { type: 'retry' });
      enqueue.assign({ members: planned });
    }),
    discard: ({ context }) => context.ports.discard(),
    awaitAccounts: assign({ connecting: ({ context }) => context.live }),
    noteReady: assign({
      connecting: ({ context, event }) => without(context.connecting, [accountOf(event)]),
    }),
    endAccount: ({ context, event, self }) => {
      const id = accountOf(event);
      context.ports.endAccount(
        id,
        self.getSnapshot().children[id],
        'error' in event ? event : undefined,
      );
    },
    removeAccount: enqueueActions(({ context, event, enqueue }) => {
      const id = accountOf(event);
      enqueue.stopChild(id);
      enqueue.assign({
        live: without(context.live, [id]),
        connecting: without(context.connecting, [id]),
      });
    }),
    countRestart: assign({ restarts: ({ context }) => context.restarts + 1 }),
    refillBudget: assign({ restarts: 0 }),
    stopAccounts: enqueueActions(({ context, enqueue }) => {
      for (const id of context.live.toReversed()) enqueue.sendTo(id, { type: 'stop' });
    }),
    endAllAccounts: ({ context, self }) => {
      for (const id of context.live) context.ports.endAccount(id, self.getSnapshot().children[id]);
    },
    removeAll: enqueueActions(({ context, enqueue }) => {
      for (const id of context.live) enqueue.stopChild(id);
      enqueue.assign({ live: [] });
    }),
  },
  delays: {
    storeRetry: STORE_RETRY_MS,
    restartDelay: ({ context }) =>
      context.restarts < RESTART_BUDGET ? RESTART_DELAY_MS : STABLE_MS,
    stableTime: STABLE_MS,
    stopDeadline: ({ context }) => clampDelay(context.ports.stopDeadlineMs),
    closeDeadline: STORE_CLOSE_DEADLINE_MS,
  },
}).createMachine({
  id: 'runtime',
  context: ({ input: ports }) => ({
    ports,
    members: [],
    planned: [],
    live: [],
    connecting: [],
    restarts: 0,
    reloads: 0,
  }),
  on: { reload: { actions: 'refuseReload' } },
  initial: 'stopped',
  states: {
    stopped: {
      on: { start: { target: 'preparing', actions: 'reset' } },
    },
    preparing: {
      on: { stop: abortStart, reload: { actions: 'queueReload' } },
      initial: 'planning',
      states: {
        planning: {
          invoke: {
            id: 'plan',
            src: 'plan',
            input,
            onDone: {
              target: 'acquiring',
              actions: { type: 'notePlan', params: ({ event }) => event.output },
            },
            onError: abortStart,
          },
        },
        acquiring: {
          invoke: {
            id: 'acquireStore',
            src: 'acquireStore',
            input,
            onDone: { target: '#runtime.serving', actions: 'stageAccounts' },
            onError: [
              {
                guard: { type: 'isStoreBusy', params: ({ event }) => event },
                target: 'waitingForStore',
                actions: 'logWaiting',
              },
              abortStart,
            ],
          },
        },
        waitingForStore: {
          after: { storeRetry: 'acquiring' },
        },
      },
    },
    serving: {
      on: {
        stop: 'stopping',
        reload: { actions: 'queueReload' },
        ...onAccountEnd,
      },
      initial: 'staging',
      states: {
        staging: {
          invoke: {
            ...stageGeneration,
            onDone: [
              {
                guard: isReady,
                target: 'connecting',
                actions: ['commit', 'swapAccounts', 'awaitAccounts'],
              },
              { target: '#runtime.stopping' },
            ],
          },
        },
        connecting: {
          always: { guard: 'allConnected', target: 'running' },
          on: {
            'account.ready': { actions: 'noteReady' },
            'account.broken': '#runtime.stopping',
          },
        },
        running: {
          always: [
            { guard: 'isReloadWaiting', target: 'reloading' },
            { guard: 'hasCrashed', target: 'restarting' },
          ],
          after: { stableTime: { actions: 'refillBudget' } },
        },
        restarting: {
          always: { guard: 'isReloadWaiting', target: 'reloading' },
          after: {
            restartDelay: { target: 'running', actions: ['countRestart', 'restartAccounts'] },
          },
        },
        reloading: {
          entry: ['dequeueReload', 'takeReload'],
          initial: 'planning',
          states: {
            planning: {
              invoke: {
                id: 'plan',
                src: 'plan',
                input,
                onDone: {
                  target: 'staging',
                  actions: [
                    { type: 'notePlan', params: ({ event }) => event.output },
                    'stageAccounts',
                  ],
                },
                onError: { target: '#runtime.serving.running', actions: 'discard' },
              },
            },
            staging: {
              invoke: {
                ...stageGeneration,
                onDone: [
                  {
                    guard: isReady,
                    target: '#runtime.serving.running',
                    actions: ['commit', 'swapAccounts'],
                  },
                  { target: '#runtime.serving.running', actions: ['restartAccounts', 'discard'] },
                ],
              },
            },
          },
        },
      },
    },
    stopping: {
      entry: ['discard', 'refuseQueued', 'clearReloads', 'stopAccounts'],
      always: { guard: 'allEnded', target: 'closing' },
      on: onAccountEnd,
      after: { stopDeadline: { target: 'closing', actions: ['endAllAccounts', 'removeAll'] } },
    },
    closing: {
      invoke: { id: 'closeStore', src: 'closeStore', input, onDone: 'stopped', onError: 'stopped' },
      after: { closeDeadline: 'stopped' },
    },
  },
});
