/**
 * A send takes one claimed intent at a time through its parts, each one native call. It lives in a
 * pool, and returns to `idle` for the next. A wait of any length is stored, and frees the actor.
 *
 * Invariants:
 * - No part is dispatched before its attempt is stored.
 * - A part that may have arrived is sent again only while the platform still knows its key, after
 *   the platform has been found not to have it, or because the policy says `resend`.
 * - `not_sent` is believed only after the settling time.
 * - Rate limits, time offline and a stop spend no attempt.
 * - An action, such as an edit, is safe to repeat and is never parked. A draft that cannot be
 *   finalized is left for a normal send, or retained, and never fails its intent.
 */
import { assertEvent, assign, fromPromise, setup } from 'xstate';
import { backoff } from '../core/backoff.ts';
import { clampDelay } from '../core/clock.ts';
import type { Booking, UnknownPolicy } from '../core/outbound.ts';
import type { PoolEvent, WorkerInput } from './pump.ts';

export interface SendPolicy {
  maxAttempts: number;
  baseMs: number;
  maxMs: number;
  timeoutMs: number;
  isPaced: boolean;
  canReconcile: boolean;
  hasKeys: boolean;
  onUnknown: UnknownPolicy;
  /** After a final edit whose outcome is unknown, nothing more is sent. */
  retainsDraft: boolean;
}

/**
 * What stands first in an intent. A part that may have arrived is `keyed` while the platform still
 * drops a repeat of it, and `unknown` otherwise. A `barred` intent has expired, or is not allowed.
 */
export type NextPart = 'none' | 'unsent' | 'keyed' | 'unknown' | 'barred';

/** A `message` posts something new. An `action` changes a message, and `draft` is an action on the intent's own draft. */
export type Nature = 'message' | 'action' | 'draft';

/** How a call ended. `wait` is a rate limit, time offline, or a settling time that has not passed. */
export type Outcome =
  | { kind: 'accepted' | 'absent' | 'markup' | 'retryable' | 'refused' | 'unknown' }
  | { kind: 'wait'; waitMs: number };

export interface SendJob {
  /** This one included. */
  readonly attempts: number;
  /** Answers with a `next` event. */
  look(): void;
  /** Asks for a moment at the adapter's pace, and answers with a `booked` event. */
  book(): void;
  /** Stores that the part is about to leave. `lapsed`: its key ran out meanwhile. */
  mark(): Promise<'marked' | 'lapsed' | 'lost'>;
  unmark(): void;
  dispatch(signal: AbortSignal): Promise<Outcome>;
  reconcile(signal: AbortSignal): Promise<Outcome>;
  timeOut(): void;
  /** Treats the part as never sent. */
  forgetAttempt(): void;
  usePlainText(): void;
  /** Stops trying to change the draft. What is left of the intent goes out normally. */
  leaveDraft(): void;
  /** Lets the draft stand for the part. */
  retainDraft(): void;
  /** Gives up on the part, and on whatever depends on it. */
  failPart(): void;
  finish(): void;
  retry(delayMs: number): void;
  /** Puts the intent back with no attempt charged. */
  postpone(delayMs: number): void;
  park(): void;
}

export type SendEvent =
  | PoolEvent<SendJob>
  | { type: 'next'; part: NextPart; nature: Nature }
  | ({ type: 'booked' } & Booking);

export interface SendContext extends WorkerInput<SendPolicy> {
  job: SendJob | undefined;
  attempts: number;
  nature: Nature;
  booking: Booking | undefined;
}

type Call = { output: Outcome };

/** The attempt after the last may still ask the platform, but sends nothing. */
function isWithinBudget({ attempts, policy }: SendContext): boolean {
  return attempts <= policy.maxAttempts;
}

function isNext(event: SendEvent, part: NextPart): boolean {
  return event.type === 'next' && event.part === part;
}

function maySend(context: SendContext, event: SendEvent): boolean {
  return isNext(event, 'unsent') || (isNext(event, 'keyed') && isWithinBudget(context));
}

function ended(event: unknown, kind: Outcome['kind']): boolean {
  return (event as Call).output.kind === kind;
}

export const sendChart = setup({
  types: {} as { context: SendContext; events: SendEvent; input: WorkerInput<SendPolicy> },
  actors: {
    mark: fromPromise<'marked' | 'lapsed' | 'lost', SendJob>(({ input }) => input.mark()),
    dispatch: fromPromise<Outcome, SendJob>(({ input, signal }) => input.dispatch(signal)),
    reconcile: fromPromise<Outcome, SendJob>(({ input, signal }) => input.reconcile(signal)),
  },
  guards: {
    isFinished: ({ event }) => isNext(event, 'none'),
    isBarred: ({ event }) => isNext(event, 'barred'),
    maySend: ({ context, event }) => maySend(context, event),
    maySendAtPace: ({ context, event }) => context.policy.isPaced && maySend(context, event),
    canReconcile: ({ context }) => context.policy.canReconcile,
    isFreeNow: ({ event }) => event.type === 'booked' && event.isFirm && event.waitMs === 0,
    isBooked: ({ context }) => context.booking!.isFirm,
    isDraft: ({ context }) => context.nature === 'draft',
    isRetainedDraft: ({ context }) => context.nature === 'draft' && context.policy.retainsDraft,
    isAction: ({ context }) => context.nature !== 'message',
    mayRepeatAction: ({ context }) =>
      context.nature === 'action' && context.attempts < context.policy.maxAttempts,
    isMarked: (_, answer: string) => answer === 'marked',
    wasAccepted: ({ event }) => ended(event, 'accepted'),
    mustWait: ({ event }) => ended(event, 'wait'),
    wasMarkup: ({ event }) => ended(event, 'markup'),
    wasUnknown: ({ event }) => ended(event, 'unknown'),
    wasAbsent: ({ event }) => ended(event, 'absent'),
    mayRetry: ({ context, event }) =>
      ended(event, 'retryable') && context.attempts < context.policy.maxAttempts,
    canResolveLater: ({ context: { policy } }) =>
      policy.hasKeys || policy.canReconcile || policy.onUnknown === 'resend',
    mayResend: ({ context }) => context.policy.onUnknown === 'resend' && isWithinBudget(context),
    isWithinBudget: ({ context }) => isWithinBudget(context),
  },
  actions: {
    takeJob: assign(({ event }) => {
      assertEvent(event, 'job');
      return { job: event.job, attempts: event.job.attempts };
    }),
    dropJob: assign({ job: undefined, attempts: 0, nature: 'message', booking: undefined }),
    offerSelf: ({ context, self }) => context.pool.offer(self),
    look: ({ context }) => context.job!.look(),
    book: ({ context }) => context.job!.book(),
    noteNature: assign(({ event }) => {
      assertEvent(event, 'next');
      return { nature: event.nature };
    }),
    noteBooking: assign(({ event }) => {
      assertEvent(event, 'booked');
      return { booking: { waitMs: event.waitMs, isFirm: event.isFirm } };
    }),
    leaveDraft: ({ context }) => context.job!.leaveDraft(),
    retainDraft: ({ context }) => context.job!.retainDraft(),
    unmark: ({ context }) => context.job!.unmark(),
    timeOut: ({ context }) => context.job!.timeOut(),
    forgetAttempt: ({ context }) => context.job!.forgetAttempt(),
    usePlainText: ({ context }) => context.job!.usePlainText(),
    failPart: ({ context }) => context.job!.failPart(),
    finish: ({ context }) => context.job!.finish(),
    park: ({ context }) => context.job!.park(),
    giveBack: ({ context }) => context.job!.postpone(0),
    postpone: ({ context, event }) => {
      const { output } = event as unknown as Call;
      context.job!.postpone(output.kind === 'wait' ? output.waitMs : 0);
    },
    retryLater: ({ context: { job, attempts, policy } }) =>
      job!.retry(backoff(attempts - 1, policy.baseMs, policy.maxMs)),
  },
  delays: {
    pace: ({ context }) => clampDelay(context.booking!.waitMs),
    callTimeout: ({ context }) => clampDelay(context.policy.timeoutMs),
  },
}).createMachine({
  id: 'send',
  context: ({ input }) => ({
    ...input,
    job: undefined,
    attempts: 0,
    nature: 'message',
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
          entry: 'look',
          on: {
            next: [
              { guard: 'isFinished', target: '#send.idle', actions: 'finish' },
              { guard: 'isBarred', target: 'choosing', reenter: true, actions: 'failPart' },
              { guard: 'maySendAtPace', target: 'calling.booking', actions: 'noteNature' },
              { guard: 'maySend', target: 'calling', actions: 'noteNature' },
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
              },
            },
            pacing: {
              after: { pace: [{ guard: 'isBooked', target: 'marking' }, { target: 'booking' }] },
            },
            marking: {
              invoke: {
                id: 'mark',
                src: 'mark',
                input: ({ context }) => context.job!,
                onDone: [
                  {
                    guard: { type: 'isMarked', params: ({ event }) => event.output },
                    target: 'dispatching',
                  },
                  { target: '#send.idle', actions: ['unmark', 'giveBack'] },
                ],
              },
              on: { abort: { target: '#send.idle', actions: ['unmark', 'giveBack'] } },
            },
            dispatching: {
              invoke: {
                id: 'dispatch',
                src: 'dispatch',
                input: ({ context }) => context.job!,
                onDone: [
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
              invoke: {
                id: 'reconcile',
                src: 'reconcile',
                input: ({ context }) => context.job!,
                onDone: [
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
