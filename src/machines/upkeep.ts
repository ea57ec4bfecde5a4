/**
 * Upkeep does a queue's chores: it renews the leases of running claims, takes back those of owners
 * that are gone, and prunes settled rows.
 *
 * Invariants:
 * - A failed chore is tried again within four seconds; nothing ends upkeep but its parent.
 * - A pulse is due every third of a lease, even during a sweep, so a longer silence is a stall.
 * - Pruning goes one small batch at a time, and never delays a renewal.
 */
import { fromPromise, setup } from 'xstate';
import { STORE_RETRY_MAX_MS } from '../core/backoff.ts';
import { clampDelay } from '../core/clock.ts';

export interface UpkeepWork {
  readonly leaseMs: number;
  /** Absent where nothing is to be pruned. */
  readonly pruneIntervalMs: number | undefined;
  /** Notes that the process is running. A sweep does so too, as it begins and ends. */
  pulse(): void;
  sweep(): Promise<void>;
  prune(): Promise<{ more: boolean }>;
}

export type UpkeepEvent = { type: 'overLimit' };

export const upkeepChart = setup({
  types: {} as { context: { work: UpkeepWork }; events: UpkeepEvent; input: UpkeepWork },
  actors: {
    sweep: fromPromise<void, UpkeepWork>(({ input }) => input.sweep()),
    prune: fromPromise<{ more: boolean }, UpkeepWork>(({ input }) => input.prune()),
  },
  guards: {
    hasRetention: ({ context }) => context.work.pruneIntervalMs !== undefined,
    hasMore: (_, pruned: { more: boolean }) => pruned.more,
  },
  actions: {
    pulse: ({ context }) => context.work.pulse(),
  },
  delays: {
    sweepRetry: ({ context }) => clampDelay(Math.min(context.work.leaseMs / 3, STORE_RETRY_MAX_MS)),
    pruneRetry: ({ context }) => Math.min(context.work.pruneIntervalMs!, STORE_RETRY_MAX_MS),
    thirdOfLease: ({ context }) => clampDelay(context.work.leaseMs / 3),
    pruneInterval: ({ context }) => clampDelay(context.work.pruneIntervalMs!),
  },
}).createMachine({
  id: 'upkeep',
  context: ({ input }) => ({ work: input }),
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
            input: ({ context }) => context.work,
            onDone: 'fresh',
            onError: 'unswept',
          },
          initial: 'unanswered',
          states: {
            unanswered: {
              after: { thirdOfLease: { target: 'unanswered', reenter: true, actions: 'pulse' } },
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
            input: ({ context }) => context.work,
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
