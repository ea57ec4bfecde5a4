import { job, platform } from './send.walk.ts';
import { given, on } from './support/scenario.ts';

const take = (attempts = 1) => on('job', { job: job(attempts) });
const next = (part: string, nature = 'message') => on('next', { part, nature });
const booked = (isFirm: boolean) => on('booked', { waitMs: 20, isFirm });
const sent = (kind: string) => on('done dispatch', { kind, waitMs: 30 });
const found = (kind: string) => on('done reconcile', { kind, waitMs: 30 });
const dispatching = (attempts = 1, nature?: string) => [
  take(attempts),
  next('unsent', nature),
  on('done mark', 'marked'),
];

const plain = platform();
const keyed = platform({ hasKeys: true, isPaced: true });
const askable = platform({ canReconcile: true });
const resending = platform({ onUnknown: 'resend' });

// prettier-ignore
export default [
  given('choosing', plain, [take()], [
    [[], 'choosing', 'look'],
    [next('none'), 'idle', 'finish, offerSelf', { job: undefined }],
    [next('barred'), 'choosing', 'failPart, look'],
    [next('unsent'), 'marking', 'start mark'],
    [next('keyed'), 'marking', 'start mark'],
    [next('unknown'), 'idle', 'park, offerSelf'],
    ['abort', 'idle', 'giveBack, offerSelf'],
    ['lost', 'idle', 'offerSelf'],
  ]),
  given('paced', keyed, [take(), next('unsent')], [
    [[], 'booking', 'book'],
    [on('booked', { waitMs: 0, isFirm: true }), 'marking', 'start mark'],
    [booked(true), 'pacing', 'arm pace 20'],
    [[booked(true), 'after pace'], 'marking', 'start mark'],
    [[booked(false), 'after pace'], 'booking', 'book'],
  ]),
  given('an action', plain, [], [
    [[...dispatching(1, 'action'), sent('unknown')], 'idle', 'unmark, retryLater, offerSelf'],
    [[...dispatching(2, 'action'), sent('unknown')], 'choosing', 'unmark, failPart, look'],
  ]),
  given('finalizing a draft', plain, dispatching(1, 'draft'), [
    [sent('refused'), 'choosing', 'unmark, leaveDraft, look'],
    [sent('unknown'), 'choosing', 'unmark, leaveDraft, look'],
  ]),
  given('where a draft is retained', platform({ isPaced: true, retainsDraft: true }), [take(), next('unsent', 'draft'), booked(true), 'after pace', on('done mark', 'marked')], [
    [sent('unknown'), 'choosing', 'retainDraft, look'],
  ]),
  given('marking', plain, [take(), next('unsent')], [
    [on('done mark', 'marked'), 'dispatching', 'start dispatch, arm callTimeout 100'],
    [on('done mark', 'lapsed'), 'idle', 'unmark, giveBack, offerSelf'],
    ['abort', 'idle', 'unmark, giveBack, offerSelf, stop mark'],
  ]),
  given('dispatching', plain, dispatching(), [
    [sent('accepted'), 'choosing', 'look'],
    [sent('unknown'), 'idle', 'park, offerSelf'],
    [sent('wait'), 'idle', 'unmark, postpone, offerSelf'],
    [sent('retryable'), 'idle', 'unmark, retryLater, offerSelf'],
    [sent('markup'), 'choosing', 'unmark, usePlainText, look'],
    [sent('refused'), 'choosing', 'unmark, failPart, look'],
    ['after callTimeout', 'idle', 'timeOut, park, offerSelf, stop dispatch'],
    ['abort', 'idle', 'giveBack, offerSelf, stop dispatch'],
  ]),
  given('on the last attempt', plain, dispatching(2), [[sent('retryable'), 'choosing', 'unmark, failPart, look']]),
  given('where doubt can be resolved', askable, dispatching(), [[sent('unknown'), 'idle', 'retryLater, offerSelf']]),
  given('reconciling', askable, [take(), next('unknown')], [
    [[], 'reconciling', 'start reconcile, arm callTimeout 100'],
    [found('accepted'), 'choosing', 'look'],
    [found('absent'), 'choosing', 'forgetAttempt, look'],
    [found('wait'), 'idle', 'postpone, offerSelf'],
    [found('retryable'), 'idle', 'retryLater, offerSelf'],
    [found('unknown'), 'idle', 'park, offerSelf'],
    ['after callTimeout', 'idle', 'timeOut, retryLater, offerSelf, stop reconcile'],
  ]),
  given('reconciling past the budget', askable, [take(3), next('keyed')], [
    [found('absent'), 'choosing', 'forgetAttempt, failPart, look'],
    [found('retryable'), 'idle', 'park, offerSelf'],
    ['after callTimeout', 'idle', 'timeOut, park, offerSelf, stop reconcile'],
  ]),
  given('under the resend policy', resending, [], [
    [[take(), next('unknown')], 'choosing', 'forgetAttempt, look'],
    [[take(3), next('unknown')], 'idle', 'park, offerSelf'],
  ]),
];
