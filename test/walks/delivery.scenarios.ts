import { limited, unlimited } from './delivery.walk.ts';
import { given, on } from './support/scenario.ts';

const take = on('job', { attempts: 1 });
const failed = (attempts: number, ageMs: number, permanent = false) =>
  on('failed', { attempts, ageMs, permanent });

// prettier-ignore
export default [
  given('idle', limited, [], [
    [[], 'idle', 'offerSelf'],
    [take, 'handling', 'run, arm stallLimit 100'],
  ]),
  given('handling', limited, [take], [
    ['returned', 'idle', 'complete, offerSelf'],
    ['returnedWithSql', 'committing', 'tryToComplete'],
    ['adopt', 'adopted', 'complete, start adoptedReturn'],
    [failed(1, 99), 'idle', 'retryLater, offerSelf'],
    [failed(2, 49), 'idle', 'retryLater, offerSelf'],
    [failed(2, 50), 'idle', 'deadLetter, offerSelf'],
    [failed(1, 0, true), 'idle', 'deadLetter, offerSelf'],
    ['supersede', 'idle', 'signalSupersede, dismiss, offerSelf'],
    [on('postpone', { waitMs: 20 }), 'idle', 'giveBackUntilDue, offerSelf'],
    ['lost', 'idle', 'signalLoss, offerSelf'],
    ['abort', 'aborted', 'signalStop, start abortedReturn'],
    ['finalize', 'finalizing'],
    ['defer', 'deferred'],
    [['defer', 'returned'], 'deferred'],
    ['keepAlive', 'handling', 'arm stallLimit 100'],
    ['wait', 'waiting'],
    [['wait', 'keepAlive'], 'handling', 'arm stallLimit 100'],
    ['after stallLimit', 'stalled', 'signalStall'],
  ]),
  given('with no stall limit', unlimited, [take], [
    [[], 'waiting', 'run'],
    ['keepAlive', 'waiting'],
    ['returned', 'idle', 'complete, offerSelf'],
    ['returnedWithSql', 'committing', 'tryToComplete'],
    ['defer', 'finalizing'],
  ]),
  given('committing', limited, [take, 'returnedWithSql'], [
    ['committed', 'idle', 'offerSelf'],
    [failed(1, 0), 'idle', 'retryLater, offerSelf'],
    [failed(2, 50), 'idle', 'deadLetter, offerSelf'],
    ['abort', 'committing'],
    ['supersede', 'committing'],
    ['revoke', 'idle', 'offerSelf'],
  ]),
  given('stalled', limited, [take, 'after stallLimit'], [
    ['adopt', 'stalled'],
    [failed(1, 0), 'idle', 'retryLater, offerSelf'],
    [failed(2, 50), 'idle', 'deadLetter, offerSelf'],
  ]),
  given('signalled by a stop', limited, [take, 'abort'], [
    ['returned', 'aborted'],
    ['returnedWithSql', 'aborted'],
    ['done abortedReturn', 'idle', 'giveBack, offerSelf'],
    ['adopt', 'adopted', 'complete, stop abortedReturn, start adoptedReturn'],
    ['revoke', 'idle', 'giveBack, offerSelf, stop abortedReturn'],
    ['lost', 'idle', 'offerSelf, stop abortedReturn'],
  ]),
  given('adopted', limited, [take, 'adopt'], [
    ['abort', 'adopted'],
    ['done adoptedReturn', 'idle', 'offerSelf'],
    ['revoke', 'idle', 'offerSelf, stop adoptedReturn'],
  ]),
];
