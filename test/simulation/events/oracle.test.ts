/** Each check must be able to fail: its schedule passes as it is, and is caught once the fault is put in. */
import { describe, vi } from 'vitest';
import { Pending } from '../../../src/actors/queue/pending.ts';
import { Calls } from '../../../src/actors/runtime/outside/calls.ts';
import { Steps } from '../../../src/actors/turns/steps.ts';
import type { Effects } from '../../../src/core/effects.ts';
import type { ExchangeResult, Settlement } from '../../../src/core/queue.ts';
import { addressOf } from '../world.ts';
import { drop, notices, onAnswer, onCall, onClaim, onEffects, onEntry } from './sabotage.ts';
import { onTimer, onWrite, rewrite } from './sabotage.ts';
import type { Schedule } from './schedule.ts';
import { add, crash, everyMinute, failForGood, forget, inMs } from './written.ts';
import { outside, reply, retry, say, sayIn, schedule, steps } from './written.ts';
import { unschedule, wait } from './written.ts';

const dispatch = { type: 'dispatch', place: 'local/x' } as const;
const throwsOnce = { turns: [{ type: 'throw', ms: 0 }] } satisfies Partial<Schedule>;

describe('timers', () => {
  const soon = say(schedule(inMs(1000)));
  notices('one that is lost', /^Liveness: r0.0 is still owed/, drop('timers'), [soon]);
  notices(
    'one that is early',
    /^Timer: .* 1 ms early/,
    () => onTimer((timer) => (timer.dueAt! -= 1)),
    [soon],
  );
  notices(
    'one with other data',
    /^Event: .*"dueAt":1/,
    () => onClaim(rewrite(/"dueAt":\d+/, '"dueAt":1')),
    [soon],
  );
  notices(
    'one that fires after it was cancelled',
    /^Once: r0.0 reached a handler when cancelled/,
    () => onEffects((effects) => (effects.timers &&= effects.timers.filter(({ timer }) => timer))),
    [soon, say(unschedule), wait(2000)],
  );
  notices(
    'one that is set by a turn that did not commit',
    /^Once: .*"timer".* was not owed/,
    () => {
      let timers: Effects['timers'];
      onEffects((effects) => (effects.timers &&= timers ??= effects.timers));
    },
    [say(schedule(inMs(0)), { type: 'badSql', flaw: 'noTable', isLasting: false })],
  );
  notices(
    'those that came due during an outage, out of order',
    /^Timer: r0.1 fired ahead of r0.0/,
    () => onEffects(({ timers }) => timers?.length && (timers[0]!.timer!.dueAt! += 2000)),
    [say(schedule(inMs(1000)), schedule(inMs(2000), 't')), crash(5000)],
  );
  notices(
    'missed occurrences that fire once each',
    /^Cron: .* -120000 ms from its next/,
    () => {
      let count = 0;
      onTimer((timer) => (timer.dueAt = Date.UTC(2030, 0, 1, 0, ++count)));
    },
    [say(schedule(everyMinute)), crash(200_000), wait(210_000)],
  );
  notices(
    'a cron that ends with a dead letter',
    /^Liveness: r0.0 is still owed/,
    () =>
      onWrite(
        (each) =>
          each.kind === 'fail' && (each.effects = { timers: [{ kind: 'timer', name: 's' }] }),
      ),
    [say(schedule(everyMinute)), wait(61_000)],
    { scripts: [[failForGood]] },
  );
});

describe('steps', () => {
  const rerun = [say(steps())];
  notices(
    'one that is paid for twice',
    /^Step: .* called again once stored/,
    drop('steps'),
    rerun,
    throwsOnce,
  );
  notices(
    'a rerun that is given another result',
    /^Step: .* not the stored result/,
    () => onAnswer<string | undefined>('step', (json) => json?.replace('"run":0', '"run":7')),
    rerun,
    throwsOnce,
  );
  notices(
    'two with the same key',
    /^Step: .* no key of its own/,
    () => {
      const step = Reflect.get(Steps.prototype, 'step');
      vi.spyOn(Steps.prototype, 'step').mockImplementation(function (this: Steps, name, work) {
        return step.call(this, name, (context) => work({ ...context, key: 'same' }));
      });
    },
    rerun,
  );
  notices(
    'a fixed burst that grows',
    /^Order: m0\+m1 ran in the place of m0$/,
    () => onClaim((claim) => delete claim.progress),
    [say(steps()), wait(100), say()],
    { ...throwsOnce, mergeMs: 0 },
  );
  notices(
    'a fixed burst that is not set aside together',
    /^Failure: the store has 1 dead letters/,
    () => onWrite((each) => each.kind === 'fail' && delete each.also),
    [say(steps(), failForGood), say()],
    { mergeMs: 500 },
  );
  notices(
    'a retried message that loses its steps in a merge',
    /^Step: m0 lost its steps/,
    () =>
      onAnswer<object[]>('list', (rows) => rows.map((row) => ({ ...row, progress: undefined }))),
    [say(steps(), failForGood), wait(3000), say(), retry],
    { mergeMs: 500 },
  );
});

describe('other conversations', () => {
  const sendTo = { type: 'sendTo', place: 'b/x', isLow: true } as const;
  const two = { hasTwoAccounts: true };
  const reversed = () => onEffects(({ rows }) => rows?.reverse());
  const doubled = () =>
    onEffects(({ rows }) =>
      rows?.push(...rows.map((each) => ({ ...each, row: { ...each.row, id: 'again' } }))),
    );

  notices('an event that is lost', /^Liveness: r0.0 is still owed/, drop('rows'), [say(dispatch)]);
  notices('an event that comes twice', /^Once: r0.0 reached a handler when done/, doubled, [
    say(dispatch),
  ]);
  notices('events out of order', /^Order: r0.1 ran in the place of r0.0/, reversed, [
    say(dispatch, dispatch),
  ]);
  notices(
    'two events with one key',
    /^Key: /,
    () =>
      onClaim((claim) => claim.id.includes('app') && rewrite(/"key":"\w+"/, '"key":"same"')(claim)),
    [say(dispatch, dispatch)],
  );
  notices(
    'a send that is lost',
    /^Send: r0.0 was posted 0 times/,
    drop('rows'),
    [say(sendTo)],
    two,
  );
  notices('a send that leaves twice', /^Send: r0.0 was posted 2 times/, doubled, [say(sendTo)], {
    ...two,
    platform: 'neither',
  });
  notices('low sends out of order', /^Send: .* out of order/, reversed, [say(sendTo, sendTo)], two);
  notices(
    'a send to the wrong place',
    /^Send: .* not owed/,
    () => onClaim(rewrite('"to":"x"', '"to":"y"')),
    [say(sendTo)],
    two,
  );
});

describe('calls from outside', () => {
  const call = (id?: string, waits = false) => outside({ type: 'dispatch', id, waits });
  notices(
    'a repeated id that is stored',
    /^Outside: o1 was stored under a used id/,
    () => {
      let count = 0;
      onEntry((row) => (row.id += count++));
    },
    [call('i'), call('i')],
  );
  notices(
    'a new id that is dropped',
    /^Outside: o1 was dropped/,
    () => onEntry((row) => (row.id = 'same')),
    [call('i'), call('j')],
  );
  notices(
    'a wait that ends before its turn',
    /^Outside: the wait for o0/,
    () => {
      onAnswer('find', () => undefined);
      onAnswer('result', () => '{}');
    },
    [call('i', true)],
    { turns: [{ type: 'slow', ms: 2000, heedsSignal: false }] },
  );
  notices(
    'one that resolves without its commit',
    /^Outside: o0 resolved as stored, and was not stored/,
    () => vi.spyOn(Calls.prototype, 'send').mockResolvedValue({ id: 'none', status: 'stored' }),
    [outside({ type: 'send', isLow: false })],
  );
  notices(
    'one that is stored ahead of an earlier one',
    /^Outside: o1 was stored ahead of o0/,
    () => {
      const send = Reflect.get(Calls.prototype, 'send');
      const { promise: dispatched, resolve } = new Pending(undefined);
      vi.spyOn(Calls.prototype, 'send').mockImplementation(async function (this: Calls, ...given) {
        await dispatched;
        return send.apply(this, given);
      });
      onEntry(resolve);
    },
    [outside({ type: 'send', isLow: false }), call()],
  );
});

describe('state, shared data and SQL', () => {
  const racing = [say(add('all', 1000)), sayIn('a/y', add('all', 1000))];
  const badSql = say({ type: 'badSql', flaw: 'rollsBack', isLasting: false });
  notices('a state that is lost', /^State: a\/x has \[\]/, drop('laneState'), [say()]);
  notices('a counter that is not written', /^Shared: the store has \[\]/, drop('shared'), racing);
  notices(
    'an update that is lost',
    /^Shared: run 1 added to 0/,
    () => onEffects(({ shared }) => shared?.reads.pop()),
    racing,
  );
  notices(
    'a conflict that costs an attempt',
    /^Attempts: m1 has reached attempt 2/,
    () => {
      let claims = 0;
      onClaim((claim) => claim.id === 'm1' && (claim.attempts = ++claims));
    },
    racing,
  );
  notices('a row that is not written', /^SQL: /, drop('sql'), [say({ type: 'insert' })]);
  notices(
    'a commit in spite of a bad statement',
    /^Commit: .* it had failed/,
    () => onEffects(({ sql }) => sql?.pop()),
    [badSql],
  );
});

describe('giving up, and forgetting', () => {
  const refused = { calls: [{ type: 'refused' }, { type: 'refused' }] } satisfies Partial<Schedule>;
  const isFailure = (each: Settlement) => each.kind === 'fail';
  const loud = () => onClaim(rewrite(/"isQuiet":true/g, '"isQuiet":false'));

  notices(
    'a dead letter with no failure',
    /^Liveness: failure of m0/,
    () => onWrite((each) => isFailure(each) && delete each.next),
    [say(failForGood)],
  );
  notices(
    'a failure that comes after a later message',
    /^Order: m1 ran in the place of failure of m0/,
    () =>
      onWrite((each) => {
        if (!isFailure(each)) return;
        each.effects = {
          rows: [{ address: addressOf('a', 'in'), row: { ...each.next!, lane: 'x' } }],
        };
        delete each.next;
      }),
    [say(steps(1000), failForGood), say()],
  );
  notices('a failure of a failure', /^Once: .*"failure".* was not owed/, loud, [say(failForGood)], {
    scripts: [[failForGood]],
  });
  notices(
    'a dead letter with attempts left',
    /^Attempts: m0 was set aside/,
    () => onClaim((claim) => (claim.countedAttempts = 9)),
    [say()],
    throwsOnce,
  );
  notices(
    'a send that is set aside with no undelivered',
    /^Liveness: undelivered/,
    drop('rows'),
    [say(reply)],
    refused,
  );
  notices(
    'an undelivered of an undelivered',
    /^Once: .*"undelivered".* was not owed/,
    loud,
    [say(reply)],
    { ...refused, scripts: [[reply]] },
  );
  notices(
    'content that outlives its conversation',
    /^Forget: .* is still in hawser_timers/,
    () => onCall('forget', ({ erasure }) => (erasure.lane = 'y')),
    [outside(schedule(inMs(9000))), outside(forget())],
  );
  notices(
    'a turn that commits after it was forgotten',
    /^Commit: .* m0 was erased/,
    () =>
      onAnswer<ExchangeResult>('exchange', (result) => ({
        ...result,
        written: result.written.map(() => true),
      })),
    [sayIn('a/x/t', add('all', 1000)), say(forget())],
  );
});
