/**
 * A send takes one claimed intent at a time through its parts, each one platform call. It lives in a
 * pool, and returns to `idle` for the next. A wait of any length is stored, and frees the actor.
 *
 * Invariants:
 * - No part is dispatched before its attempt is stored.
 * - A part that may have arrived is sent again only while the platform still knows its key, after
 *   the platform has been found not to have it, or because the policy says `resend`.
 * - A call is aborted as soon as the chart moves on, so a late answer changes nothing.
 * - `not_sent` is trusted only after `settleMs`, the time that a platform may take to list a new message.
 * - Rate limits, time offline and a stop spend no attempt.
 * - An action, such as an edit, is safe to repeat and is never parked. A draft that cannot be
 *   finalized is left for a normal send, or retained, and never fails its intent.
 */
import { assertEvent, assign, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { Booking, UnknownPolicy } from '../core/outbound.ts';
import { jobOf, type PoolEvent, type WorkerInput } from './pump.ts';
import {
  hasAttemptsLeft,
  isWithinBudget,
  retryDelayMs,
  type SendRetry,
} from './retry/failed-send.ts';

export interface SendPolicy extends SendRetry {
  timeoutMs: number;
  isPaced: boolean;
  canReconcile: boolean;
  hasKeys: boolean;
  onUnknown: UnknownPolicy;
  /** After a final edit whose outcome is unknown, nothing more is sent. */
  retainsDraft: boolean;
}

/**
 * The status of an intent's next part. One that may have arrived is `keyed` while the platform still
 * drops a repeat of it, and `unknown` otherwise. A `barred` intent has expired, or is not allowed.
 */
export type NextPart = 'none' | 'unsent' | 'keyed' | 'unknown' | 'barred';

/** A `message` posts something new. An `action` changes a message, and `draft` is an action on the intent's own draft. */
export type Operation = 'message' | 'action' | 'draft';

/** How a call ended. `wait` is a rate limit, time offline, or what is left of `settleMs`. */
export type Outcome =
  | { kind: 'accepted' | 'absent' | 'markup' | 'retryable' | 'refused' | 'unknown' }
  | { kind: 'wait'; waitMs: number };

export interface SendJob {
  /** Answers with a `next` event. */
  findNextPart(): void;
  /**
   * Reserves a send time at the adapter's pace. Answers with `booked`, or `ended` if the wait must be stored.
   * A low send gets its answer once no other is ahead of it in line.
   */
  book(): void;
  /** Stores that the part is about to leave, and answers with a `marked` event. */
  mark(): void;
  /** Takes that back, when the part has certainly not left. */
  unmark(): void;
  /** Each of these two calls the platform, and answers with an `ended` event. */
  dispatch(): void;
  reconcile(): void;
  /** Aborts the call in flight, if any. Its answer is ignored. */
  abortCall(): void;
  timeOut(): void;
  /** Treats the part as never sent. */
  forgetAttempt(): void;
  usePlainText(): void;
  /** Stops trying to change the draft. What is left of the intent goes out normally. */
  leaveDraft(): void;
  /** Keeps the draft in place of the part. */
  retainDraft(): void;
  /** Gives up on the part, and on whatever depends on it. */
  failPart(): void;
  finish(): void;
  retry(delayMs: number): void;
  /** Puts the intent back with no attempt charged. */
  giveBack(delayMs: number): void;
  /** Sets the intent aside for an operator, because a part may or may not have arrived. */
  park(): void;
}

export type SendEvent =
  | PoolEvent
  | { type: 'next'; part: NextPart; operation: Operation }
  | ({ type: 'booked' } & Booking)
  /** The mark is not valid if the claim was lost, or the part's idempotency key expired meanwhile. */
  | { type: 'marked'; isValid: boolean }
  | ({ type: 'ended' } & Outcome);

export interface SendContext extends WorkerInput<SendJob, SendPolicy> {
  /** Includes the current attempt. */
  attempts: number;
  operation: Operation;
  booking: Booking | undefined;
}

function isNext(event: SendEvent, part: NextPart): boolean {
  return event.type === 'next' && event.part === part;
}

function maySend({ policy, attempts }: SendContext, event: SendEvent): boolean {
  return isNext(event, 'unsent') || (isNext(event, 'keyed') && isWithinBudget(policy, attempts));
}

function ended(event: SendEvent, kind: Outcome['kind']): boolean {
  return event.type === 'ended' && event.kind === kind;
}

export const sendChart = setup({
  types: {} as { context: SendContext; events: SendEvent; input: WorkerInput<SendJob, SendPolicy> },
  guards: {
    isFinished: ({ event }) => isNext(event, 'none'),
    isBarred: ({ event }) => isNext(event, 'barred'),
    maySend: ({ context, event }) => maySend(context, event),
    maySendAtPace: ({ context, event }) => context.policy.isPaced && maySend(context, event),
    canReconcile: ({ context }) => context.policy.canReconcile,
    isFreeNow: ({ event }) => event.type === 'booked' && event.isReserved && event.waitMs === 0,
    isBooked: ({ context }) => context.booking!.isReserved,
    isDraft: ({ context }) => context.operation === 'draft',
    isRetainedDraft: ({ context }) => context.operation === 'draft' && context.policy.retainsDraft,
    isAction: ({ context }) => context.operation !== 'message',
    mayRepeatAction: ({ context }) =>
      context.operation === 'action' && hasAttemptsLeft(context.policy, context.attempts),
    isValid: ({ event }) => event.type === 'marked' && event.isValid,
    wasAccepted: ({ event }) => ended(event, 'accepted'),
    mustWait: ({ event }) => ended(event, 'wait'),
    wasMarkup: ({ event }) => ended(event, 'markup'),
    wasUnknown: ({ event }) => ended(event, 'unknown'),
    wasAbsent: ({ event }) => ended(event, 'absent'),
    mayRetry: ({ context, event }) =>
      ended(event, 'retryable') && hasAttemptsLeft(context.policy, context.attempts),
    canResolveLater: ({ context: { policy } }) =>
      policy.hasKeys || policy.canReconcile || policy.onUnknown === 'resend',
    mayResend: ({ context }) =>
      context.policy.onUnknown === 'resend' && isWithinBudget(context.policy, context.attempts),
    isWithinBudget: ({ context }) => isWithinBudget(context.policy, context.attempts),
  },
  actions: {
    takeJob: assign(({ event }) => {
      assertEvent(event, 'job');
      return { attempts: event.attempts };
    }),
    dropJob: assign({ attempts: 0, operation: 'message', booking: undefined }),
    offerSelf: ({ context, self }) => context.pool.offer(self),
    findNextPart: (args) => jobOf(args).findNextPart(),
    book: (args) => jobOf(args).book(),
    noteOperation: assign(({ event }) => {
      assertEvent(event, 'next');
      return { operation: event.operation };
    }),
    noteBooking: assign(({ event }) => {
      assertEvent(event, 'booked');
      return { booking: { waitMs: event.waitMs, isReserved: event.isReserved } };
    }),
    leaveDraft: (args) => jobOf(args).leaveDraft(),
    retainDraft: (args) => jobOf(args).retainDraft(),
    mark: (args) => jobOf(args).mark(),
    dispatch: (args) => jobOf(args).dispatch(),
    reconcile: (args) => jobOf(args).reconcile(),
    abortCall: (args) => jobOf(args).abortCall(),
    unmark: (args) => jobOf(args).unmark(),
    timeOut: (args) => jobOf(args).timeOut(),
    forgetAttempt: (args) => jobOf(args).forgetAttempt(),
    usePlainText: (args) => jobOf(args).usePlainText(),
    failPart: (args) => jobOf(args).failPart(),
    finish: (args) => jobOf(args).finish(),
    park: (args) => jobOf(args).park(),
    giveBack: (args) => jobOf(args).giveBack(0),
    postpone: (args) => {
      assertEvent(args.event, 'ended');
      jobOf(args).giveBack(args.event.kind === 'wait' ? args.event.waitMs : 0);
    },
    retryLater: (args) =>
      jobOf(args).retry(retryDelayMs(args.context.policy, args.context.attempts)),
  },
  delays: {
    pace: ({ context }) => clampDelay(context.booking!.waitMs),
    callTimeout: ({ context }) => clampDelay(context.policy.timeoutMs),
  },
}).createMachine({
  id: 'send',
  context: ({ input }) => ({
    ...input,
    attempts: 0,
    operation: 'message',
    booking: undefined,
  }),
  initial: 'idle',
  states: {
    idle: {
      entry: ['dropJob', 'offerSelf'],
      on: { job: { target: 'held', actions: 'takeJob' } },
    },
    held: {
      on: {
        abort: { target: 'idle', actions: 'giveBack' },
        lost: 'idle',
      },
      initial: 'choosing',
      states: {
        choosing: {
          id: 'choosing',
          entry: 'findNextPart',
          on: {
            next: [
              { guard: 'isFinished', target: '#send.idle', actions: 'finish' },
              { guard: 'isBarred', target: 'choosing', reenter: true, actions: 'failPart' },
              { guard: 'maySendAtPace', target: 'calling.booking', actions: 'noteOperation' },
              { guard: 'maySend', target: 'calling', actions: 'noteOperation' },
              { guard: 'canReconcile', target: 'doubting' },
              { target: 'doubting.unresolved' },
            ],
          },
        },
        calling: {
          initial: 'marking',
          states: {
            booking: {
              entry: 'book',
              on: {
                booked: [
                  { guard: 'isFreeNow', target: 'marking' },
                  { target: 'pacing', actions: 'noteBooking' },
                ],
                ended: { target: '#send.idle', actions: 'postpone' },
              },
            },
            pacing: {
              after: { pace: [{ guard: 'isBooked', target: 'marking' }, { target: 'booking' }] },
            },
            marking: {
              entry: 'mark',
              on: {
                marked: [
                  { guard: 'isValid', target: 'dispatching' },
                  { target: '#send.idle', actions: ['unmark', 'giveBack'] },
                ],
                abort: { target: '#send.idle', actions: ['unmark', 'giveBack'] },
              },
            },
            dispatching: {
              entry: 'dispatch',
              exit: 'abortCall',
              on: {
                ended: [
                  { guard: 'wasAccepted', target: '#choosing' },
                  { guard: 'wasMarkup', target: '#choosing', actions: ['unmark', 'usePlainText'] },
                  { guard: 'wasUnknown', target: 'unknown' },
                  { guard: 'mustWait', target: '#send.idle', actions: ['unmark', 'postpone'] },
                  { guard: 'mayRetry', target: '#send.idle', actions: ['unmark', 'retryLater'] },
                  { target: 'failed' },
                ],
              },
              after: { callTimeout: { target: 'unknown', actions: 'timeOut' } },
            },
            unknown: {
              always: [
                { guard: 'isRetainedDraft', target: '#choosing', actions: 'retainDraft' },
                {
                  guard: 'mayRepeatAction',
                  target: '#send.idle',
                  actions: ['unmark', 'retryLater'],
                },
                { guard: 'isAction', target: 'failed' },
                { guard: 'canResolveLater', target: '#send.idle', actions: 'retryLater' },
                { target: '#send.idle', actions: 'park' },
              ],
            },
            failed: {
              entry: 'unmark',
              always: [
                { guard: 'isDraft', target: '#choosing', actions: 'leaveDraft' },
                { target: '#choosing', actions: 'failPart' },
              ],
            },
          },
        },
        doubting: {
          initial: 'reconciling',
          states: {
            reconciling: {
              entry: 'reconcile',
              exit: 'abortCall',
              on: {
                ended: [
                  { guard: 'wasAccepted', target: '#choosing' },
                  { guard: 'wasAbsent', target: 'absent', actions: 'forgetAttempt' },
                  { guard: 'mustWait', target: '#send.idle', actions: 'postpone' },
                  { guard: 'mayRetry', target: '#send.idle', actions: 'retryLater' },
                  { target: 'unresolved' },
                ],
              },
              after: {
                callTimeout: [
                  {
                    guard: 'isWithinBudget',
                    target: '#send.idle',
                    actions: ['timeOut', 'retryLater'],
                  },
                  { target: 'unresolved', actions: 'timeOut' },
                ],
              },
            },
            absent: {
              always: [
                { guard: 'isWithinBudget', target: '#choosing' },
                { target: '#choosing', actions: 'failPart' },
              ],
            },
            unresolved: {
              always: [
                { guard: 'mayResend', target: '#choosing', actions: 'forgetAttempt' },
                { target: '#send.idle', actions: 'park' },
              ],
            },
          },
        },
      },
    },
  },
});
