import { onDemand, polled, ports } from './pump.walk.ts';
import { given, on } from './support/scenario.ts';

// Regions are written in order: gate & store.
const stop = (graceMs: number) => on('stop', { stopLimits: { graceMs, deadlineMs: 70 } });
const exchanged = (workersNeeded: number, waitMs?: number) =>
  on('exchanged', { workersNeeded, waitMs });
const claimed = (outcome: object) =>
  on('exchanged', { workersNeeded: 0, triedToClaim: true, ...outcome });
const failure = ['exchangeFailed', 'after exchangeRetry'];

// prettier-ignore
export default [
  given('recovering', ports, [], [
    [[], 'shut & recovering', 'stopChildrenOnCrash, start queue, start recover, start upkeep'],
    ['wake', 'shut & recovering'],
    ['resume', 'open & recovering', 'wake'],
    ['overLimit', 'shut & recovering', 'send overLimit'],
    ['done recover', 'shut & idle', 'answerWaiters'],
    [['wake', 'done recover'], 'shut & exchanging', 'answerWaiters, exchange', { isWoken: false }],
    ['error recover', 'shut & unavailable', 'arm recoveryRetry 500'],
    [['error recover', 'after recoveryRetry'], 'shut & recovering', 'start recover'],
  ]),
  given('exchanging', ports, ['done recover', 'resume', 'wake'], [
    [[], 'open & exchanging', 'exchange'],
    [exchanged(2), 'open & idle', 'startJobs, answerWaiters, start worker-1, start worker-2'],
    [exchanged(0, 40), 'open & sleeping', 'startJobs, answerWaiters, arm dueTime 40'],
    [[exchanged(0, 40), 'after dueTime'], 'open & exchanging', 'exchange'],
    [['wake', exchanged(0)], 'open & exchanging', 'startJobs, answerWaiters, exchange'],
    [['wake', exchanged(0), exchanged(0)], 'open & idle', 'startJobs, answerWaiters'],
    [claimed({}), 'open & idle', 'startJobs, answerWaiters'],
    [claimed({ workersNeeded: 1, filledHalf: true }), 'open & exchanging', 'deferJobs, exchange, start worker-1'],
    [['pause', claimed({ filledHalf: true })], 'shut & idle', 'giveClaimsBack, answerWaiters'],
    [['pause', exchanged(2)], 'shut & idle', 'giveClaimsBack, answerWaiters'],
    ['exchangeFailed', 'open & failing', 'arm exchangeRetry 1000'],
    [failure, 'open & exchanging', 'exchange'],
    [[...failure, 'exchangeFailed'], 'open & failing', 'arm exchangeRetry 2000'],
    [[...failure, ...failure, ...failure, 'exchangeFailed'], 'open & failing', 'arm exchangeRetry 4000'],
    [[...failure, 'pause', exchanged(0)], 'shut & idle', 'giveClaimsBack, answerWaiters', { failures: 0 }],
    [['exchangeFailed', stop(30)], 'finishing & exchanging', 'giveClaimsBack, exchange, start finished, arm grace 30'],
  ]),
  given('exchanging on a polled queue', polled, ['done recover', 'resume', 'wake'], [
    [claimed({ workersNeeded: 1 }), 'open & polling', 'startJobs, answerWaiters, start worker-1, arm pollInterval 90'],
    [[claimed({}), 'after pollInterval'], 'open & exchanging', 'exchange'],
    [claimed({ workersNeeded: 1, waitMs: 40 }), 'open & sleeping', 'startJobs, answerWaiters, start worker-1, arm dueTime 40'],
    [exchanged(0), 'open & idle', 'startJobs, answerWaiters'],
  ]),
  given('exchanging on demand', onDemand, ['done recover', 'resume', 'wake'], [
    [claimed({ waitMs: 40 }), 'open & idle', 'startJobs, answerWaiters'],
  ]),
  given('stopping with grace', ports, ['done recover', stop(30)], [
    [[], 'finishing & idle', 'start finished, arm grace 30'],
    ['resume', 'finishing & idle'],
    ['done finished', 'flushing & idle', 'start written, arm flushDeadline 5000'],
    ['after grace', 'aborting & idle', 'abortJobs, stop finished, start aborted, arm abortDeadline 70'],
  ]),
  given('stopping at once', ports, ['done recover', stop(0)], [
    [[], 'aborting & idle', 'abortJobs, start aborted, arm abortDeadline 70'],
    ['done aborted', 'flushing & idle', 'start written, arm flushDeadline 5000'],
    ['after abortDeadline', 'flushing & idle', 'revokeJobs, stop aborted, start written, arm flushDeadline 5000'],
    [['done aborted', 'done written'], 'stopped', 'stop queue, stop upkeep'],
    [['done aborted', 'after flushDeadline'], 'stopped', 'stop queue, stop upkeep, stop written'],
  ]),
];
