/** Each check must be able to fail: its schedule passes as it is, and is caught once the fault is put in. */
import { describe, vi } from 'vitest';
import { Tracker } from '../../../src/actors/sender/tracker.ts';
import { Output } from '../../../src/actors/turns/output.ts';
import type { Effects } from '../../../src/core/effects.ts';
import type { EntryResult } from '../../../src/core/queue.ts';
import { createNotices, drop, onAnswer, onCall, onClaim } from '../events/sabotage.ts';
import { onEffects, onEntry, onWrite, rewrite } from '../events/sabotage.ts';
import { Source } from '../source.ts';
import type { Step } from './schedule.ts';
import { change, hear, playWritten, reply, say, typing, wait } from './written.ts';

const notices = createNotices(playWritten);
const edit = change('edit');
const forget: Step = { type: 'forget', chat: 'a/x' };
const onOutbound = (fault: (rows: NonNullable<Effects['outbound']>) => unknown) =>
  onEffects(({ outbound }) => outbound && fault(outbound));

describe('changes', () => {
  notices(
    'one that is lost',
    /^Change: edit r0d1 never left/,
    () => onOutbound((rows) => rows.pop()),
    [say(reply(), edit)],
  );
  notices(
    'one from a turn that did not commit',
    /^Change: edit p0 r0d1 was not owed/,
    () => onClaim(rewrite('"r1d1"', '"r0d1"')),
    [say(reply(), edit)],
    { turns: [{ type: 'throw', ms: 0 }] },
  );
  notices(
    'one that passes a reply',
    /^Change: react p0 r1d1 was not owed next/,
    () => onOutbound((rows) => rows.reverse()),
    [say(reply()), say(reply(), change('react'))],
  );
  notices(
    'one that completes without its call',
    /^Change: p0 shows its own text, and should show r0d1/,
    () =>
      onClaim((claim) => {
        if (claim.payload.includes('"edit"')) claim.progress = '{"parts":[{"state":"cleared"}]}';
      }),
    [say(reply(), edit)],
  );
  notices(
    'an edit that leaves the start of a long text',
    /^Change: p0 shows its own text, and should show nothing/,
    () => onAnswer<string>('result', (json) => json.replace('["p0"]', '[]')),
    [say(reply(2), edit)],
  );
  notices(
    'one that is parked',
    /^Change: r0d1 was parked/,
    () =>
      vi.spyOn(Tracker.prototype, 'fail').mockImplementation(function (this: Tracker, _, why) {
        this.set({ ...why, state: 'parked', reason: 'parked' });
      }),
    [say(reply(), edit)],
    { actions: [{ type: 'refused' }] },
  );
  notices(
    'one that is made after it was given up',
    /^Change: delete p0 left after it was given up/,
    () => vi.spyOn(AbortSignal.prototype, 'throwIfAborted').mockImplementation(() => {}),
    [say(reply(2), edit)],
    { actions: [{ type: 'lateAnswer', ms: 5000 }] },
  );
});

describe('names', () => {
  notices('one that is lost', /^Change: r1d0 was set aside without cause/, drop('results'), [
    say(reply()),
    { type: 'stop', downMs: 0, reuse: false },
    say(edit),
  ]);
  notices(
    'one that reaches an older send',
    /^Change: edit p0 r1d1 was not owed/,
    () =>
      onEffects(
        ({ results: [name] = [] }) => name && (name.value = name.value.replace('p1', 'p0')),
      ),
    [say(reply()), say(reply(), edit)],
  );
  notices(
    "one that reaches a thread's send",
    /^Change: edit p1 r2d0 was not owed/,
    () =>
      onEffects(({ results: [name] = [] }) => name && (name.id = name.id!.replace('/t/', '//'))),
    [say(reply()), hear('message', [reply()], 'a/x/t'), say(edit)],
  );
  notices(
    'one that outlives a forget',
    /^Change: edit p0 r1d0 was not owed/,
    () => onCall('forget', ({ erasure }) => (erasure.lane = 'y')),
    [say(reply()), forget, say(edit)],
  );
  notices(
    'a retried change that reaches a newer send',
    /^Change: edit p1 r0d1 was not owed/,
    () => onClaim((claim) => (claim.progress &&= claim.progress.replace('"target"', '"lost"'))),
    [say(reply(), edit), say(reply()), { type: 'retry' }],
    { actions: [{ type: 'refused' }] },
  );
  notices(
    'a retried edit that undoes a newer one',
    /^Change: edit p0 r0d1 undoes r2d0/,
    () => onClaim((claim) => (claim.progress &&= claim.progress.replace('"order"', '"lost"'))),
    [say(reply(), edit), say(edit), { type: 'retry' }],
    { actions: [{ type: 'refused' }] },
  );
  notices(
    'an older send, for a turn that forgets',
    /^Change: r2d0 is aimed at the older p0/,
    () => onClaim(rewrite('"main":"p1"', '"main":"p0"')),
    [say(reply()), say(reply()), say(edit, { type: 'forget' })],
  );
  notices(
    'no send, for a turn that forgets',
    /^Change: r1d0 has lost its target/,
    () => onClaim(rewrite('"ifForgotten"', '"lost"')),
    [say(reply()), say(edit, { type: 'forget' })],
  );
  notices('an unknown one that gives no event', /^Change: undelivered n never came/, drop('rows'), [
    say(edit),
  ]);
  notices(
    'an unknown one that gives two',
    /^Change: an undelivered of n was not owed/,
    () =>
      onEffects(({ rows = [] }) =>
        rows.push(...rows.map(({ address, row }) => ({ address, row: { ...row, id: 'again' } }))),
      ),
    [say(edit)],
  );
});

describe('files', () => {
  const upload = say(reply(1, 0));
  notices(
    'other bytes',
    /^File: r0d0w0 came with the bytes 01010101/,
    () => onAnswer<Uint8Array>('file', (bytes) => bytes.fill(1)),
    [upload],
  );
  notices(
    'one that does not commit with its row',
    /^File: the store holds \[\], and should hold \[00ff80c0\]/,
    () => onOutbound((rows) => rows.forEach((row) => delete row.files)),
    [upload],
  );
  notices(
    'one that is stored twice',
    /^File: the store holds \[00ff80c0,00ff80c0\]/,
    () =>
      onOutbound((rows) =>
        rows.forEach((row) => (row.files = [{ ...row.files![0]!, id: row.id }])),
      ),
    [say(reply(1, 0), reply(1, 0))],
  );
  notices(
    'one that outlives its row',
    /^File: the store holds \[00ff80c0\], and should hold \[\]/,
    () => onCall('forget', ({ erasure }) => (erasure.destination = 'y')),
    [upload, forget],
    { calls: [{ type: 'refused' }] },
  );
});

describe('events', () => {
  notices(
    'one that is acknowledged and not stored',
    /^Event: m0 was acknowledged, and is not stored/,
    () => onCall('append', ({ entries }) => entries.forEach((entry) => delete entry.row)),
    [hear('join')],
    { source: 'acks' },
  );
  notices(
    'a reaction to our own message that is dropped as an echo',
    /^Event: m1 was acknowledged, and is not stored/,
    () => {
      const endpoint = Reflect.get(Source.prototype, 'endpoint');
      vi.spyOn(Source.prototype, 'endpoint').mockImplementation(function (
        this: Source,
        context,
        ...rest
      ) {
        // As a message with the same id, it is one.
        context.ingress.admitEvent = ({ id, conversation }, move) =>
          context.ingress.admit({ id, conversation, text: '' }, move);
        return endpoint.call(this, context, ...rest);
      });
    },
    [say(reply()), hear('reaction')],
  );
  notices(
    'a redelivery that is stored',
    /^Event: m0 was stored twice/,
    () => onAnswer<EntryResult[]>('append', (results) => results.map(() => 'accepted')),
    [hear('platform'), { type: 'duplicate', account: 'a', index: 0 }],
  );
  notices(
    'one that runs again after its commit',
    /^Event: m0 ran out of order, or when done/,
    () => onWrite((settlement) => Object.assign(settlement, { kind: 'release' })),
    [hear('leave')],
  );
  notices('one whose state is lost', /^Event: the state of a\/x is \[\]/, drop('laneState'), [
    hear('join'),
  ]);
  for (const sort of ['delete', 'press'] as const) {
    notices(
      `a ${sort} that passes a message`,
      /^Event: m2 ran out of order/,
      () => onEntry((row) => row.payload.includes('"m2"') && Object.assign(row, { lane: 'y' })),
      [say(reply()), say(typing(1000)), hear(sort)],
    );
  }
  notices(
    'a press that is merged',
    /^Event: a press was merged/,
    () => onEntry(rewrite('"control":true', '"control":false')),
    [say(reply()), hear('join', [typing(1000)]), say(), hear('press')],
    { mergeMs: 0 },
  );
  notices(
    'a press that is a control event',
    /^Event: m1 came as a control event/,
    () => onEntry((row) => Object.assign(row, { control: row.id === 'm1' })),
    [say(reply()), hear('press')],
  );
});

describe('interactions', () => {
  notices(
    'a reply without the id',
    /^Interaction: r0d0w0 answered undefined/,
    () => onClaim(rewrite('"interactionId":"m0",', '')),
    [hear('command', [reply()])],
  );
  notices('one that is not dismissed', /^Interaction: dismiss m0 never left/, drop('outbound'), [
    hear('command'),
  ]);
  notices(
    'the dismissal of another',
    /^Interaction: dismiss m9 was not owed/,
    () => onClaim(rewrite('"messageId":"m0"', '"messageId":"m9"')),
    [hear('command')],
  );
});

describe('typing', () => {
  const neverEnds = () =>
    vi.spyOn(Output.prototype, 'signal').mockReturnValue(new AbortController().signal);
  notices('a call after the turn', /^Typing: it was shown in a\/x/, neverEnds, [
    say(typing(5000)),
    wait(9000),
  ]);
  // After a refusal there are no more calls, so only the timer shows.
  notices('a timer that is left', /^Stop: 1 timers are still armed/, neverEnds, [say(typing(0))], {
    typings: ['refused'],
  });
});
