import { polled, timed, untimed } from './endpoint.walk.ts';
import { given, on } from './support/scenario.ts';

// Regions are written in order: link (uptime & data when open) & heartbeat & handover.
const error = { code: 'lost', message: 'Lost.' };
const ready = (attempt: number) => on('link.ready', { attempt });
const resumed = (attempt: number) => on('link.ready', { attempt, resumed: true });
const retiring = (attempt: number) => on('link.retiring', { attempt });
const suspended = (attempt: number) => on('link.suspended', { attempt, error });
const lost = (attempt: number, more = {}) =>
  on('link.lost', { attempt, error, verdict: 'retry', ...more });
const planned = on('retry.planned', { waitMs: 10, dueAt: 1010 });
const pulse = (alive: boolean) => on('pulse.taken', { alive });
const checked = (quietMs: number) => on('data.checked', { quietMs });
const pace = on('heartbeat.start', { intervalMs: 40, firstBeatAfterMs: 4 });

const answered = (attempt: number) => on('poll.answered', { attempt });
const accepted = (attempt: number) => on('poll.accepted', { attempt, pauseMs: 20 });

const says = (state: string) => `emit endpoint.state ${state}`;
const tells = (state: string) => `${says(state)}, send endpoint.state ${state}`;
const HANG_UP = 'hangUp, hangUpRetired';
const OPENS = `noteOpen, resetPulse, ${says('open')}, arm dataTimeout 900, arm minUptime 50, arm nextBeat 300`;
const REDIALS = `dial, ${says('reconnecting')}, arm connectTimeout 200`;

const stable = [ready(1), 'after minUptime'];
const patient = { ...timed, reconnect: { maxAttempts: 5 } };

// prettier-ignore
export default [
  given('starting by itself', timed, [], [
    [[], 'connecting.timed & off & none', `bind, dial, ${says('connecting')}, arm connectTimeout 200`, { attempt: 1 }],
    ['after connectTimeout', 'connecting.timed & off & none', 'dropOverdue'],
    [ready(0), 'connecting.timed & off & none'],
    [ready(1), 'unproven & fresh & resting & none', OPENS],
    [lost(1), 'idle', `${HANG_UP}, ${says('idle')}`, { error }],
    ['stop', 'stopped', `${HANG_UP}, discardUnread, ${says('stopped')}`],
    [[lost(1), 'start'], 'connecting.timed & off & none', `dial, ${says('connecting')}, arm connectTimeout 200`, { error: undefined }],
    [on('send', { data: 'x' }), 'connecting.timed & off & none', 'write'],
    [on('request', { data: 'x', id: 1 }), 'connecting.timed & off & none', 'request'],
    [on('report', { report: { type: 'endpoint.unsent' } }), 'connecting.timed & off & none', 'emit endpoint.unsent'],
    [pace, 'connecting.timed & resting & none', 'resetPulse, arm nextBeat 4'],
    [on('heartbeat.start', { intervalMs: 40 }), 'connecting.timed & resting & none', 'resetPulse, arm nextBeat 40'],
    [[pace, on('heartbeat.start', { intervalMs: 0 })], 'connecting.timed & off & none'],
  ]),
  given('with no deadlines', untimed, [], [
    [[], 'idle', 'bind'],
    ['start', 'connecting.untimed & off & none', `dial, ${tells('connecting')}`],
    [['stop', 'start'], 'connecting.untimed & off & none', `dial, ${tells('connecting')}`],
    [['start', ready(1)], 'stable & unwatched & off & none', `noteOpen, ${tells('open')}`],
    [['start', lost(1)], 'planning & off & none', 'planRetry', { error, retries: 0, attempt: 2 }],
    [['start', lost(1, { verdict: 'fatal' })], 'idle', `${HANG_UP}, ${tells('idle')}`],
    [['start', lost(1, { resume: 'invalid' })], 'planning & off & none', 'forgetCursor, planRetry', { refusals: 0 }],
    [['start', lost(1), 'reconnect'], 'dialing.untimed & off & none', `dial, ${tells('reconnecting')}`],
    [['start', lost(1, { resume: 'refused' }), 'reconnect', ready(3)], 'stable & unwatched & off & none', `noteOpen, ${tells('open')}`, { refusals: 0, error: undefined }],
    [['start', ready(1), retiring(1), resumed(2)], 'stable & unwatched & off & overlapping', `noteOpen, ${tells('open')}`],
    [['start', ready(1), 'reconnect', ready(2)], 'stable & unwatched & off & none', `noteOpen, ${tells('open')}, emit endpoint.gap, send endpoint.gap`],
    [['start', 'orphaned'], 'connecting.untimed & off & none'],
    [['orphaned', 'start'], 'connecting.untimed & off & none', `dial, ${says('connecting')}`],
  ]),
  given('newly open', patient, [ready(1)], [
    ['after minUptime', 'stable & fresh & resting & none'],
    [lost(1), 'planning & off & none', 'planRetry', { retries: 1, error }],
    [retiring(1), 'planning & off & overlapping', 'retire, planRetry', { retries: 1, attempt: 2 }],
    ['reconnect', 'dialing.timed & off & none', `hangUp, ${REDIALS}`],
    ['heartbeat.stop', 'unproven & fresh & off & none'],
  ]),
  given('stable', timed, stable, [
    [lost(1), 'planning & off & none', 'planRetry', { retries: 0, error }],
    [lost(1, { verdict: 'fatal' }), 'closed', `${HANG_UP}, giveUp, ${says('closed')}`],
    [retiring(1), 'dialing.timed & off & overlapping', `retire, ${REDIALS}`, { attempt: 2 }],
  ]),
  given('watching for data', timed, [...stable, 'after dataTimeout'], [
    [[], 'stable & checking & resting & none', 'checkData'],
    [checked(100), 'stable & fresh & resting & none', 'arm dataTimeout 800'],
    [checked(900), 'stable & stale & resting & none', 'dropStale'],
    [[checked(900), 'reconnect', resumed(2)], 'unproven & fresh & resting & none', OPENS.replace(says('open'), `${says('open')}, emit endpoint.gap`), { feed: 'live' }],
  ]),
  given('at a beat', timed, [...stable, 'after nextBeat'], [
    [[], 'stable & fresh & listening & none', 'takePulse'],
    [pulse(false), 'stable & fresh & resting & none', 'beat, arm nextBeat 300'],
    [[pulse(false), 'after nextBeat', pulse(true)], 'stable & fresh & resting & none', 'beat, arm nextBeat 300'],
    [[pulse(false), 'after nextBeat', pulse(false)], 'stable & fresh & off & none', 'dropSilent'],
  ]),
  given('about to poll', polled, [], [
    [ready(0), 'connecting.timed & off & none'],
    [ready(1), 'stable & unwatched & asking & none', `noteOpen, poll, ${says('open')}, arm pollTimeout 600`],
  ]),
  given('polling', polled, [ready(1)], [
    ['after pollTimeout', 'stable & unwatched & asking & none', 'dropUnanswered'],
    [pace, 'stable & unwatched & asking & none'],
    [answered(0), 'stable & unwatched & asking & none'],
    [answered(1), 'stable & unwatched & accepting & none'],
    [[answered(1), accepted(0)], 'stable & unwatched & accepting & none'],
    [[answered(1), accepted(1)], 'stable & unwatched & pausing & none', 'arm pollPause 20'],
    [[answered(1), accepted(1), 'after pollPause'], 'stable & unwatched & asking & none', 'poll, arm pollTimeout 600'],
    [lost(0), 'stable & unwatched & asking & none'],
    [lost(1), 'planning & off & none', 'planRetry'],
    [retiring(0), 'stable & unwatched & asking & none'],
    [retiring(1), 'dialing.timed & off & overlapping', `retire, dial, ${says('reconnecting')}, arm connectTimeout 20000`],
    ['reconnect', 'dialing.timed & off & none', `hangUp, dial, ${says('reconnecting')}, arm connectTimeout 20000`],
  ]),
  given('backing off', timed, [...stable, lost(1), planned], [
    [[], 'waiting & off & none', `${says('reconnecting')}, arm retryWait 10`],
    ['stop', 'stopped', `${HANG_UP}, discardUnread, ${says('stopped')}`],
    ['reconnect', 'dialing.timed & off & none', REDIALS],
    ['after retryWait', 'dialing.timed & off & none', REDIALS, { retry: undefined, attempt: 3 }],
  ]),
  given('on its last retry', timed, [...stable, lost(1), planned, 'after retryWait'], [
    ['after connectTimeout', 'dialing.timed & off & none', 'dropOverdue'],
    [lost(1), 'dialing.timed & off & none'],
    [resumed(3), 'unproven & fresh & resting & none', OPENS],
    [lost(3, { error: { code: 'again' } }), 'closed', `${HANG_UP}, giveUp, ${says('closed')}`, { retries: 1, error: { code: 'again' } }],
    [[lost(3), 'start'], 'connecting.timed & off & none', `dial, ${says('connecting')}, arm connectTimeout 200`, { retries: 0 }],
  ]),
  given('recovering', patient, [ready(1), lost(1), 'reconnect', resumed(3)], [
    [[], 'unproven & fresh & resting & none', OPENS, { retries: 1 }],
    ['after minUptime', 'stable & fresh & resting & none', says('open'), { retries: 0 }],
  ]),
  given('about to be suspended', patient, [], [
    [suspended(0), 'connecting.timed & off & none'],
    [suspended(1), 'scheduling & resting & none', 'planRetry, resetPulse, arm nextBeat 300', { error }],
    [[ready(1), suspended(0)], 'unproven & fresh & resting & none'],
    [[ready(1), suspended(1)], 'scheduling & resting & none', 'planRetry', { error, attempt: 1 }],
    [[ready(1), 'reconnect', suspended(1)], 'dialing.timed & off & none'],
    [[ready(1), 'reconnect', suspended(2)], 'scheduling & resting & none', 'planRetry, resetPulse, arm nextBeat 300', { error }],
  ]),
  given('suspended before its first poll', polled, [suspended(1)], [
    [[], 'scheduling & asking & none', 'planRetry, poll, arm pollTimeout 600'],
  ]),
  given('suspended', patient, [...stable, suspended(1), planned], [
    [[], 'scheduled & resting & none', `${says('reconnecting')}, arm retryWait 10`],
    ['after retryWait', 'scheduling & resting & none', 'recheck, planRetry', { retry: undefined, attempt: 1 }],
    [ready(0), 'scheduled & resting & none'],
    [resumed(1), 'unproven & fresh & resting & none', `noteOpen, ${says('open')}, arm dataTimeout 900, arm minUptime 50`, { error: undefined }],
    [lost(0), 'scheduled & resting & none'],
    [lost(1, { error: { code: 'again' } }), 'planning & off & none', 'planRetry', { retries: 1, error: { code: 'again' } }],
    [retiring(0), 'scheduled & resting & none'],
    [retiring(1), 'planning & off & overlapping', 'retire, planRetry', { retries: 1 }],
    ['reconnect', 'dialing.timed & off & none', `hangUp, ${REDIALS}`],
  ]),
  given('back online', patient, [], [
    ['online', 'connecting.timed & off & none', 'hangUp, dial, arm connectTimeout 200', { attempt: 2 }],
    [[pace, 'online'], 'connecting.timed & off & none', 'hangUp, dial, arm connectTimeout 200'],
    [[ready(1), 'online'], 'dialing.timed & off & none', `hangUp, ${REDIALS}`, { attempt: 2, retries: 0 }],
    [[ready(1), lost(1), planned, 'online'], 'dialing.timed & off & none', `hangUp, ${REDIALS}`, { retry: undefined }],
    [[ready(1), 'reconnect', 'online'], 'dialing.timed & off & none', 'hangUp, dial, arm connectTimeout 200', { attempt: 3 }],
    [[suspended(1), planned, 'online'], 'dialing.timed & off & none', `hangUp, ${REDIALS}`],
    [['stop', 'online'], 'stopped'],
    [[ready(1), lost(1, { verdict: 'fatal' }), 'online'], 'closed'],
  ]),
  given('never reconnecting', { ...timed, reconnect: false }, [], [
    ['online', 'connecting.timed & off & none', '', { attempt: 1 }],
    [[ready(1), 'online'], 'unproven & fresh & resting & none'],
    ['restarted', 'connecting.timed & off & none', 'hangUp, dial, arm connectTimeout 200', { attempt: 2 }],
    [[pace, 'restarted'], 'connecting.timed & off & none', 'hangUp, dial, arm connectTimeout 200'],
    [[ready(1), 'restarted'], 'dialing.timed & off & none', `hangUp, ${REDIALS}`],
    [['stop', 'restarted'], 'stopped'],
  ]),
  given('handing over', timed, [...stable, retiring(1), resumed(2)], [
    [[], 'unproven & fresh & resting & draining', OPENS.replace('arm minUptime', 'arm drainTimeout 700, arm minUptime')],
    ['link.drained', 'unproven & fresh & resting & none'],
    ['after drainTimeout', 'unproven & fresh & resting & none', 'hangUpRetired'],
    [lost(1), 'unproven & fresh & resting & draining'],
  ]),
];
