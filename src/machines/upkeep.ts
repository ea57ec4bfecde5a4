/**
 * Upkeep maintains a queue: it renews the leases of running claims, takes back those of owners
 * that are gone, and prunes settled rows.
 *
 * Invariants:
 * - A failed sweep or prune is tried again within four seconds; nothing ends upkeep but its parent.
 * - A stall check is due every third of a lease, even during a sweep, so a longer gap is a stall.
 * - Pruning goes one small batch at a time, and never delays a renewal.
 */
import { fromPromise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { STORE_RETRY_MAX_MS } from './shared/backoff.ts';
import { portsOf } from './shared/ports-of.ts';

export interface UpkeepPorts {
  readonly leaseMs: number;
  /** Absent where nothing is to be pruned. */
  readonly pruneIntervalMs: number | undefined;
  /** Reports a stall if the last check was over a lease ago. A sweep checks as it begins and ends. */
  checkForStall(): void;
  sweep(): Promise<unknown>;
  prune(): Promise<{ more: boolean }>;
}

export type UpkeepEvent = { type: 'overLimit' };

export const upkeepChart = setup({
  types: {} as { context: { ports: UpkeepPorts }; events: UpkeepEvent; input: UpkeepPorts },
  actors: {
    sweep: fromPromise<unknown, UpkeepPorts>(({ input }) => input.sweep()),
    prune: fromPromise<{ more: boolean }, UpkeepPorts>(({ input }) => input.prune()),
  },
  guards: {
    hasRetention: ({ context }) => context.ports.pruneIntervalMs !== undefined,
    hasMore: (_, pruned: { more: boolean }) => pruned.more,
  },
  actions: {
    checkForStall: ({ context }) => context.ports.checkForStall(),
  },
  delays: {
    sweepRetry: ({ context }) =>
      clampDelay(Math.min(context.ports.leaseMs / 3, STORE_RETRY_MAX_MS)),
    pruneRetry: ({ context }) => Math.min(context.ports.pruneIntervalMs!, STORE_RETRY_MAX_MS),
    thirdOfLease: ({ context }) => clampDelay(context.ports.leaseMs / 3),
    pruneInterval: ({ context }) => clampDelay(context.ports.pruneIntervalMs!),
  },
}).createMachine({
  id: 'upkeep',
  context: ({ input }) => ({ ports: input }),
  type: 'parallel',
  states: {
    leases: {
      initial: 'fresh',
      states: {
        fresh: {
          after: { thirdOfLease: 'sweeping' },
        },
        sweeping: {
          invoke: {
            id: 'sweep',
            src: 'sweep',
            input: portsOf,
            onDone: 'fresh',
            onError: 'unswept',
          },
          initial: 'unanswered',
          states: {
            unanswered: {
              after: {
                thirdOfLease: { target: 'unanswered', reenter: true, actions: 'checkForStall' },
              },
            },
          },
        },
        unswept: {
          after: { sweepRetry: 'sweeping' },
        },
      },
    },
    history: {
      initial: 'kept',
      states: {
        kept: {
          always: { guard: 'hasRetention', target: 'pruning' },
        },
        pruning: {
          invoke: {
            id: 'prune',
            src: 'prune',
            input: portsOf,
            onDone: [
              {
                guard: { type: 'hasMore', params: ({ event }) => event.output },
                target: 'pruning',
                reenter: true,
              },
              { target: 'tidy' },
            ],
            onError: 'unpruned',
          },
        },
        unpruned: {
          after: { pruneRetry: 'pruning' },
        },
        tidy: {
          after: { pruneInterval: 'pruning' },
          on: { overLimit: 'pruning' },
        },
      },
    },
  },
});
