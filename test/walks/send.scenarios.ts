import { platform } from './send.walk.ts';
import { given, on } from './support/scenario.ts';

const take = (attempts = 1) => on('job', { attempts });
const next = (part: string, nature = 'message') => on('next', { part, nature });
const booked = (isFirm: boolean) => on('booked', { waitMs: 20, isFirm });
const marked = (isValid = true) => on('marked', { isValid });
const ended = (kind: string) => on('ended', { kind, waitMs: 30 });
const dispatching = (attempts = 1, nature?: string) => [
  take(attempts),
  next('unsent', nature),
  marked(),
];

const plain = platform();
const keyed = platform({ hasKeys: true, isPaced: true });
const askable = platform({ canReconcile: true });
const resending = platform({ onUnknown: 'resend' });

// prettier-ignore
export default [
  given('choosing', plain, [take()], [
    [[], 'choosing', 'look'],
    [next('none'), 'idle', 'finish, offerSelf', { attempts: 0 }],
    [next('barred'), 'choosing', 'failPart, look'],
    [next('unsent'), 'marking', 'mark'],
    [next('keyed'), 'marking', 'mark'],
    [next('unknown'), 'idle', 'park, offerSelf'],
    ['abort', 'idle', 'giveBack, offerSelf'],
    ['lost', 'idle', 'offerSelf'],
  ]),
  given('paced', keyed, [take(), next('unsent')], [
    [[], 'booking', 'book'],
    [on('booked', { waitMs: 0, isFirm: true }), 'marking', 'mark'],
    [booked(true), 'pacing', 'arm pace 20'],
    [[booked(true), 'after pace'], 'marking', 'mark'],
    [[booked(false), 'after pace'], 'booking', 'book'],
    [ended('wait'), 'idle', 'postpone, offerSelf'],
  ]),
  given('an action', plain, [], [
    [[...dispatching(1, 'action'), ended('unknown')], 'idle', 'hangUp, unmark, retryLater, offerSelf'],
    [[...dispatching(2, 'action'), ended('unknown')], 'choosing', 'hangUp, unmark, failPart, look'],
  ]),
  given('finalizing a draft', plain, dispatching(1, 'draft'), [
    [ended('refused'), 'choosing', 'hangUp, unmark, leaveDraft, look'],
    [ended('unknown'), 'choosing', 'hangUp, unmark, leaveDraft, look'],
  ]),
  given('where a draft is retained', platform({ isPaced: true, retainsDraft: true }), [take(), next('unsent', 'draft'), booked(true), 'after pace', marked()], [
    [ended('unknown'), 'choosing', 'hangUp, retainDraft, look'],
  ]),
  given('marking', plain, [take(), next('unsent')], [
    [marked(), 'dispatching', 'dispatch, arm callTimeout 100'],
    [marked(false), 'idle', 'unmark, giveBack, offerSelf'],
    ['abort', 'idle', 'unmark, giveBack, offerSelf'],
  ]),
  given('dispatching', plain, dispatching(), [
    [ended('accepted'), 'choosing', 'hangUp, look'],
    [ended('unknown'), 'idle', 'hangUp, park, offerSelf'],
    [ended('wait'), 'idle', 'hangUp, unmark, postpone, offerSelf'],
    [ended('retryable'), 'idle', 'hangUp, unmark, retryLater, offerSelf'],
    [ended('markup'), 'choosing', 'hangUp, unmark, usePlainText, look'],
    [ended('refused'), 'choosing', 'hangUp, unmark, failPart, look'],
    ['after callTimeout', 'idle', 'hangUp, timeOut, park, offerSelf'],
    ['abort', 'idle', 'hangUp, giveBack, offerSelf'],
  ]),
  given('on the last attempt', plain, dispatching(2), [[ended('retryable'), 'choosing', 'hangUp, unmark, failPart, look']]),
  given('where doubt can be resolved', askable, dispatching(), [[ended('unknown'), 'idle', 'hangUp, retryLater, offerSelf']]),
  given('reconciling', askable, [take(), next('unknown')], [
    [[], 'reconciling', 'reconcile, arm callTimeout 100'],
    [ended('accepted'), 'choosing', 'hangUp, look'],
    [ended('absent'), 'choosing', 'hangUp, forgetAttempt, look'],
    [ended('wait'), 'idle', 'hangUp, postpone, offerSelf'],
    [ended('retryable'), 'idle', 'hangUp, retryLater, offerSelf'],
    [ended('unknown'), 'idle', 'hangUp, park, offerSelf'],
    ['after callTimeout', 'idle', 'hangUp, timeOut, retryLater, offerSelf'],
  ]),
  given('reconciling past the budget', askable, [take(3), next('keyed')], [
    [ended('absent'), 'choosing', 'hangUp, forgetAttempt, failPart, look'],
    [ended('retryable'), 'idle', 'hangUp, park, offerSelf'],
    ['after callTimeout', 'idle', 'hangUp, timeOut, park, offerSelf'],
  ]),
  given('under the resend policy', resending, [], [
    [[take(), next('unknown')], 'choosing', 'forgetAttempt, look'],
    [[take(3), next('unknown')], 'idle', 'park, offerSelf'],
  ]),
];
