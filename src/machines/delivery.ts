/**
 * A delivery takes one claimed event at a time from its claim to its settlement. It lives in a
 * pool, and returns to `idle` for the next.
 *
 * `defer`, `finalize` and `adopt` come only from `hawser/channels`. There a consumer may defer an event
 * past its handler's return, and adopts it once it has stored the event itself, which completes the row.
 *
 * Invariants:
 * - Every job is settled exactly once, and a job whose claim was lost writes nothing. A completion
 *   that the store refuses for the application's SQL has settled nothing, and is a failed attempt.
 * - The signal never fires after adoption.
 * - After a stop's signal, only an explicit adoption completes the event, and no attempt is charged.
 * - A stalled handler can no longer complete its event, whether or not it ever returns.
 */
import { assertEvent, fromPromise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { jobOf, type PoolEvent, type WorkerInput } from './pump.ts';
import { isOutOfAttempts, retryDelayMs, type TurnRetry } from './retry/failed-turn.ts';

export interface DeliveryPolicy extends TurnRetry {
  /** How long a handler may make no progress: the runtime's `turnTimeoutMs`. */
  stallLimitMs: number;
}

export type AbortReason = 'stopped' | 'stalled' | 'superseded' | 'lost';

export interface DeliveryJob {
  /** Calls the handler. Whatever it does comes back as events. */
  run(): void;
  /** Fires the handler's signal. For `stalled`, a `failed` event follows. */
  abort(reason: AbortReason): void;
  whenReturned(): Promise<void>;
  /** Completes the event, with what its handler produced. */
  complete(): void;
  /** Like `complete`, where the store may refuse. `committed` or `failed` follows. */
  tryToComplete(): void;
  /** Completes the event, and discards what its handler produced. */
  dismiss(): void;
  retry(delayMs: number): void;
  deadLetter(): void;
  /** Returns the event with no attempt charged, to be claimed again after `delayMs`. */
  giveBack(delayMs?: number): void;
}

export type DeliveryEvent =
  | PoolEvent
  /** The handler returned nothing. */
  | { type: 'returned' }
  /** It returned, with statements of its own to commit. */
  | { type: 'returnedWithSql' }
  | { type: 'committed' }
  | { type: 'adopt' }
  | { type: 'defer' }
  | { type: 'finalize' }
  | { type: 'supersede' }
  /** It is too early for the event, as while a burst of messages is still growing. */
  | { type: 'postpone'; waitMs: number }
  /** The handler has made progress, or has stopped waiting. */
  | { type: 'keepAlive' }
  /** The handler waits for something outside itself, which does not count as a stall. */
  | { type: 'wait' }
  | { type: 'failed'; permanent: boolean; attempts: number; ageMs: number };

export type DeliveryContext = WorkerInput<DeliveryJob, DeliveryPolicy>;

const ON_FAILURE = [
  { guard: 'mustDeadLetter', target: '#delivery.idle', actions: 'deadLetter' },
  { target: '#delivery.idle', actions: 'retryLater' },
] as const;

export const deliveryChart = setup({
  types: {} as { context: DeliveryContext; events: DeliveryEvent; input: DeliveryContext },
  actors: {
    handlerReturn: fromPromise<void, DeliveryJob>(({ input }) => input.whenReturned()),
  },
  guards: {
    hasStallLimit: ({ context }) => context.policy.stallLimitMs !== Infinity,
    mustDeadLetter: ({ context: { policy }, event }) => {
      assertEvent(event, 'failed');
      return event.permanent || isOutOfAttempts(policy, event.attempts, event.ageMs);
    },
  },
  actions: {
    offerSelf: ({ context, self }) => context.pool.offer(self),
    run: (args) => jobOf(args).run(),
    signalStop: (args) => jobOf(args).abort('stopped'),
    signalStall: (args) => jobOf(args).abort('stalled'),
    signalSupersede: (args) => jobOf(args).abort('superseded'),
    signalLoss: (args) => jobOf(args).abort('lost'),
    complete: (args) => jobOf(args).complete(),
    tryToComplete: (args) => jobOf(args).tryToComplete(),
    dismiss: (args) => jobOf(args).dismiss(),
    deadLetter: (args) => jobOf(args).deadLetter(),
    giveBack: (args) => jobOf(args).giveBack(),
    giveBackUntilDue: (args) => {
      assertEvent(args.event, 'postpone');
      jobOf(args).giveBack(args.event.waitMs);
    },
    retryLater: (args) => {
      assertEvent(args.event, 'failed');
      jobOf(args).retry(retryDelayMs(args.context.policy, args.event.attempts));
    },
  },
  delays: {
    stallLimit: ({ context }) => clampDelay(context.policy.stallLimitMs),
  },
}).createMachine({
  id: 'delivery',
  context: ({ input }) => input,
  initial: 'idle',
  states: {
    idle: {
      entry: 'offerSelf',
      on: {
        job: [
          { guard: 'hasStallLimit', target: 'held', actions: 'run' },
          { target: 'held.waiting', actions: 'run' },
        ],
      },
    },
    held: {
      on: {
        adopt: { target: 'adopted', actions: 'complete' },
        failed: ON_FAILURE,
        supersede: { target: 'idle', actions: ['signalSupersede', 'dismiss'] },
        postpone: { target: 'idle', actions: 'giveBackUntilDue' },
        lost: { target: 'idle', actions: 'signalLoss' },
        abort: { target: 'aborted', actions: 'signalStop' },
        finalize: '.finalizing',
      },
      initial: 'timed',
      states: {
        timed: {
          after: { stallLimit: { target: '#delivery.stalled', actions: 'signalStall' } },
          initial: 'handling',
          states: {
            handling: {
              on: {
                returned: { target: '#delivery.idle', actions: 'complete' },
                returnedWithSql: '#delivery.committing',
                defer: 'deferred',
                keepAlive: { target: '#delivery.held.timed', reenter: true },
                wait: '#delivery.held.waiting',
              },
            },
            deferred: {},
          },
        },
        waiting: {
          on: {
            returned: { target: '#delivery.idle', actions: 'complete' },
            returnedWithSql: '#delivery.committing',
            defer: 'finalizing',
            keepAlive: { guard: 'hasStallLimit', target: 'timed' },
          },
        },
        finalizing: {},
      },
    },
    committing: {
      entry: 'tryToComplete',
      on: { committed: 'idle', failed: ON_FAILURE, revoke: 'idle' },
    },
    stalled: {
      on: { failed: ON_FAILURE },
    },
    aborted: {
      invoke: {
        id: 'abortedReturn',
        src: 'handlerReturn',
        input: (args) => jobOf(args),
        onDone: { target: 'idle', actions: 'giveBack' },
      },
      on: {
        adopt: { target: 'adopted', actions: 'complete' },
        revoke: { target: 'idle', actions: 'giveBack' },
        lost: 'idle',
      },
    },
    adopted: {
      invoke: {
        id: 'adoptedReturn',
        src: 'handlerReturn',
        input: (args) => jobOf(args),
        onDone: 'idle',
      },
      on: { revoke: 'idle' },
    },
  },
});
