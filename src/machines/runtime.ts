/**
 * The runtime takes the store, runs one account for each configured endpoint, restarts those that
 * crash, and shuts everything down in order.
 *
 * Invariants:
 * - No account runs before the store is held, and the store closes only after the last one has ended.
 * - An account that ends, for whatever reason, is removed and its signal is aborted.
 * - A crash of one account never ends another.
 * - A stop reaches `stopped` from every state, by deadlines if need be.
 */
import { assign, enqueueActions, fromPromise, setup } from 'xstate';
import type { ActorLogic, AnyActorRef, AnyEventObject, Snapshot } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { codeOf } from '../core/errors.ts';
import type { AccountInput, AccountNews, AccountWork } from './account.ts';

export interface RuntimeWork {
  /** The longest that accounts may take to stop, in milliseconds. */
  readonly stopDeadlineMs: number;
  /** Checks the configuration. Resolves to the ids of its endpoints. */
  plan(): Promise<string[]>;
  acquireStore(): Promise<void>;
  sayWaiting(): void;
  /** Fresh work for an account, under a fresh abort signal. */
  account(id: string): AccountWork;
  /** Aborts the account's signal, and stops whatever a crash left running. */
  bury(id: string, actor: AnyActorRef | undefined, crash?: { error: unknown }): void;
  closeStore(): Promise<void>;
}

export type RuntimeEvent =
  | { type: 'start' | 'stop' }
  | AccountNews
  | { type: `xstate.done.actor.${string}`; actorId: string }
  | { type: `xstate.error.actor.${string}`; actorId: string; error: unknown };

export interface RuntimeContext {
  work: RuntimeWork;
  /** Accounts with a running actor. */
  live: string[];
  /** Those of them whose first attempt has not ended. */
  connecting: string[];
  /** Accounts to be started: all of them at first, and later those that crashed. */
  due: string[];
  /** Rounds of restarts since the last calm minute. */
  restarts: number;
}

export interface AccountLogic extends ActorLogic<Snapshot<unknown>, AnyEventObject, AccountInput> {}

const STORE_RETRY_MS = 200;
const STORE_CLOSE_DEADLINE_MS = 10_000;
const RESTART_BUDGET = 5;
const RESTART_DELAY_MS = 1000;
const CALM_MS = 60_000;

function accountOf(event: RuntimeEvent): string {
  return 'actorId' in event ? event.actorId : (event as AccountNews).id;
}

function without(ids: string[], id: string): string[] {
  return ids.filter((other) => other !== id);
}

export const runtimeChart = setup({
  types: {} as { context: RuntimeContext; events: RuntimeEvent; input: RuntimeWork },
  actors: {
    /** The runtime's face provides the account chart, bound to its ports. */
    account: fromPromise(async () => {}) as never as AccountLogic,
    plan: fromPromise<string[], RuntimeWork>(({ input }) => input.plan()),
    acquireStore: fromPromise<void, RuntimeWork>(({ input }) => input.acquireStore()),
    closeStore: fromPromise<void, RuntimeWork>(({ input }) => input.closeStore()),
  },
  guards: {
    isStoreBusy: (_, { error }: { error: unknown }) =>
      codeOf(error) === 'store_busy' || codeOf(error) === 'store_locked',
    allConnected: ({ context }) => context.connecting.length === 0,
    allEnded: ({ context }) => context.live.length === 0,
    hasCrashed: ({ context }) => context.due.length > 0,
  },
  actions: {
    notePlan: assign({ due: (_, ids: string[]) => ids, restarts: 0 }),
    sayWaiting: ({ context }) => context.work.sayWaiting(),
    startAccounts: enqueueActions(({ context: { work, live, due }, self, enqueue }) => {
      for (const id of due) {
        enqueue.spawnChild('account', { id, input: { work: work.account(id), replyTo: self } });
      }
      enqueue.assign({ live: [...live, ...due], connecting: due, due: [] });
    }),
    noteReady: assign({
      connecting: ({ context, event }) => without(context.connecting, accountOf(event)),
    }),
    bury: ({ context, event, self }) => {
      const id = accountOf(event);
      context.work.bury(id, self.getSnapshot().children[id], 'error' in event ? event : undefined);
    },
    removeAccount: enqueueActions(({ context, event, enqueue }) => {
      const id = accountOf(event);
      enqueue.stopChild(id);
      enqueue.assign({
        live: without(context.live, id),
        connecting: without(context.connecting, id),
      });
    }),
    bookRestart: assign({ due: ({ context, event }) => [...context.due, accountOf(event)] }),
    countRestart: assign({ restarts: ({ context }) => context.restarts + 1 }),
    refillBudget: assign({ restarts: 0 }),
    stopAccounts: enqueueActions(({ context, enqueue }) => {
      for (const id of context.live) enqueue.sendTo(id, { type: 'stop' });
    }),
    buryAll: ({ context, self }) => {
      for (const id of context.live) context.work.bury(id, self.getSnapshot().children[id]);
    },
    removeAll: enqueueActions(({ context, enqueue }) => {
      for (const id of context.live) enqueue.stopChild(id);
      enqueue.assign({ live: [], connecting: [] });
    }),
  },
  delays: {
    storeRetry: STORE_RETRY_MS,
    restartDelay: ({ context }) => (context.restarts < RESTART_BUDGET ? RESTART_DELAY_MS : CALM_MS),
    calmTime: CALM_MS,
    stopDeadline: ({ context }) => clampDelay(context.work.stopDeadlineMs),
    closeDeadline: STORE_CLOSE_DEADLINE_MS,
  },
}).createMachine({
  id: 'runtime',
  context: ({ input }) => ({ work: input, live: [], connecting: [], due: [], restarts: 0 }),
  initial: 'stopped',
  states: {
    stopped: {
      on: { start: 'preparing' },
    },
    preparing: {
      on: { stop: 'closing' },
      initial: 'planning',
      states: {
        planning: {
          invoke: {
            id: 'plan',
            src: 'plan',
            input: ({ context }) => context.work,
            onDone: {
              target: 'acquiring',
              actions: { type: 'notePlan', params: ({ event }) => event.output },
            },
            onError: '#runtime.closing',
          },
        },
        acquiring: {
          invoke: {
            id: 'acquireStore',
            src: 'acquireStore',
            input: ({ context }) => context.work,
            onDone: '#runtime.serving',
            onError: [
              {
                guard: { type: 'isStoreBusy', params: ({ event }) => event },
                target: 'waitingForStore',
                actions: 'sayWaiting',
              },
              { target: '#runtime.closing' },
            ],
          },
        },
        waitingForStore: {
          after: { storeRetry: 'acquiring' },
        },
      },
    },
    serving: {
      entry: 'startAccounts',
      on: {
        stop: 'stopping',
        'xstate.done.actor.*': { actions: ['bury', 'removeAccount', 'bookRestart'] },
        'xstate.error.actor.*': { actions: ['bury', 'removeAccount', 'bookRestart'] },
      },
      initial: 'connecting',
      states: {
        connecting: {
          always: { guard: 'allConnected', target: 'running' },
          on: {
            'account.ready': { actions: 'noteReady' },
            'account.broken': '#runtime.stopping',
          },
        },
        running: {
          always: { guard: 'hasCrashed', target: 'restarting' },
          after: { calmTime: { actions: 'refillBudget' } },
        },
        restarting: {
          after: {
            restartDelay: { target: 'running', actions: ['countRestart', 'startAccounts'] },
          },
        },
      },
    },
    stopping: {
      entry: 'stopAccounts',
      always: { guard: 'allEnded', target: 'closing' },
      on: {
        'xstate.done.actor.*': { actions: ['bury', 'removeAccount'] },
        'xstate.error.actor.*': { actions: ['bury', 'removeAccount'] },
      },
      after: { stopDeadline: { target: 'closing', actions: ['buryAll', 'removeAll'] } },
    },
    closing: {
      invoke: {
        id: 'closeStore',
        src: 'closeStore',
        input: ({ context }) => context.work,
        onDone: 'stopped',
        onError: 'stopped',
      },
      after: { closeDeadline: 'stopped' },
    },
  },
});
