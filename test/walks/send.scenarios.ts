import { platform } from './send.walk.ts';
import { given, on } from './support/scenario.ts';

const take = (attempts = 1) => on('job', { attempts });
const next = (part: string, operation = 'message') => on('next', { part, operation });
const booked = (isReserved: boolean) => on('booked', { waitMs: 20, isReserved });
const marked = (isValid = true) => on('marked', { isValid });
const ended = (kind: string) => on('ended', { kind, waitMs: 30 });
const dispatching = (attempts = 1, operation?: string) => [
  take(attempts),
  next('unsent', operation),
  marked(),
];

const plain = platform();
const keyed = platform({ hasKeys: true, isPaced: true });
const askable = platform({ canReconcile: true });
const resending = platform({ onUnknown: 'resend' });

// prettier-ignore
export default [
  given('choosing', plain, [take()], [
    [[], 'choosing', 'findNextPart'],
    [next('none'), 'idle', 'finish, offerSelf', { attempts: 0 }],
    [next('barred'), 'choosing', 'failPart, findNextPart'],
    [next('unsent'), 'marking', 'mark'],
    [next('keyed'), 'marking', 'mark'],
    [next('unknown'), 'idle', 'park, offerSelf'],
    ['abort', 'idle', 'giveBack, offerSelf'],
    ['lost', 'idle', 'offerSelf'],
  ]),
  given('paced', keyed, [take(), next('unsent')], [
    [[], 'booking', 'book'],
    [on('booked', { waitMs: 0, isReserved: true }), 'marking', 'mark'],
    [booked(true), 'pacing', 'arm pace 20'],
    [[booked(true), 'after pace'], 'marking', 'mark'],
    [[booked(false), 'after pace'], 'booking', 'book'],
    [ended('wait'), 'idle', 'postpone, offerSelf'],
  ]),
  given('an action', plain, [], [
    [[...dispatching(1, 'action'), ended('unknown')], 'idle', 'abortCall, unmark, retryLater, offerSelf'],
    [[...dispatching(2, 'action'), ended('unknown')], 'choosing', 'abortCall, unmark, failPart, findNextPart'],
  ]),
  given('finalizing a draft', plain, dispatching(1, 'draft'), [
    [ended('refused'), 'choosing', 'abortCall, unmark, leaveDraft, findNextPart'],
    [ended('unknown'), 'choosing', 'abortCall, unmark, leaveDraft, findNextPart'],
  ]),
  given('where a draft is retained', platform({ isPaced: true, retainsDraft: true }), [take(), next('unsent', 'draft'), booked(true), 'after pace', marked()], [
    [ended('unknown'), 'choosing', 'abortCall, retainDraft, findNextPart'],
  ]),
  given('marking', plain, [take(), next('unsent')], [
    [marked(), 'dispatching', 'dispatch, arm callTimeout 100'],
    [marked(false), 'idle', 'unmark, giveBack, offerSelf'],
    ['abort', 'idle', 'unmark, giveBack, offerSelf'],
  ]),
  given('dispatching', plain, dispatching(), [
    [ended('accepted'), 'choosing', 'abortCall, findNextPart'],
    [ended('unknown'), 'idle', 'abortCall, park, offerSelf'],
    [ended('wait'), 'idle', 'abortCall, unmark, postpone, offerSelf'],
    [ended('retryable'), 'idle', 'abortCall, unmark, retryLater, offerSelf'],
    [ended('markup'), 'choosing', 'abortCall, unmark, usePlainText, findNextPart'],
    [ended('refused'), 'choosing', 'abortCall, unmark, failPart, findNextPart'],
    ['after callTimeout', 'idle', 'abortCall, timeOut, park, offerSelf'],
    ['abort', 'idle', 'abortCall, giveBack, offerSelf'],
  ]),
  given('on the last attempt', plain, dispatching(2), [[ended('retryable'), 'choosing', 'abortCall, unmark, failPart, findNextPart']]),
  given('where doubt can be resolved', askable, dispatching(), [[ended('unknown'), 'idle', 'abortCall, retryLater, offerSelf']]),
  given('reconciling', askable, [take(), next('unknown')], [
    [[], 'reconciling', 'reconcile, arm callTimeout 100'],
    [ended('accepted'), 'choosing', 'abortCall, findNextPart'],
    [ended('absent'), 'choosing', 'abortCall, forgetAttempt, findNextPart'],
    [ended('wait'), 'idle', 'abortCall, postpone, offerSelf'],
    [ended('retryable'), 'idle', 'abortCall, retryLater, offerSelf'],
    [ended('unknown'), 'idle', 'abortCall, park, offerSelf'],
    ['after callTimeout', 'idle', 'abortCall, timeOut, retryLater, offerSelf'],
  ]),
  given('reconciling past the budget', askable, [take(3), next('keyed')], [
    [ended('absent'), 'choosing', 'abortCall, forgetAttempt, failPart, findNextPart'],
    [ended('retryable'), 'idle', 'abortCall, park, offerSelf'],
    ['after callTimeout', 'idle', 'abortCall, timeOut, park, offerSelf'],
  ]),
  given('under the resend policy', resending, [], [
    [[take(), next('unknown')], 'choosing', 'forgetAttempt, findNextPart'],
    [[take(3), next('unknown')], 'idle', 'park, offerSelf'],
  ]),
];
