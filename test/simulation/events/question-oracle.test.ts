/** Each check of questions must be able to fail. */
import type { ExchangeResult, Row } from '../../../src/core/queue.ts';
import { drop, notices, onAnswer, onClaim, onEffects, onEntry } from './sabotage.ts';
import { onTimer, onWrite, rewrite } from './sabotage.ts';
import { answer, ask, reply, say, type } from './written.ts';

const buttons = { hasButtons: true };
const answered = [say(ask(5000, answer(1000), answer(2000, 1)))];
const findsNone = () => onClaim((claim) => delete claim.questions);
const onAnswerRow = (change: (row: { payload: string }) => unknown) =>
  onWrite((each) => each.kind === 'complete' && each.next && change(each.next));

notices('an answer that reaches onMessage', /^Answer: m1 did not answer/, findsNone, answered);
notices('an answer that reaches onControl', /^Answer: m1 did not answer/, findsNone, [
  say(ask(5000)),
  type('stop'),
]);
notices(
  'a valid press that is dropped',
  /^Answer: m1 did not answer/,
  findsNone,
  answered,
  buttons,
);
notices(
  'a second press that reaches a handler',
  /^Answer: m2 is a press/,
  () =>
    onClaim((claim) => claim.id === 'm2' && rewrite('"control":true', '"control":false')(claim)),
  answered,
  buttons,
);
notices(
  'a second answer',
  /^Answer: m2 should not have answered/,
  () => onEffects((effects) => effects.timers?.[0]?.timer ?? delete effects.timers),
  answered,
  buttons,
);
notices(
  'an answer by somebody else',
  /^Answer: m1 should not/,
  () => onTimer(rewrite(',"from":"ann"', '')),
  [say(ask(5000, answer(0, 0, 'bob')))],
);
notices(
  'an answer with another value',
  /^Event: .*"value":"no"/,
  () => onAnswerRow(rewrite('"value":"ok"', '"value":"no"')),
  answered,
);
notices(
  'a timeout that is early',
  /^Answer: .* timed out 1 ms early/,
  () => onTimer((timer) => (timer.dueAt! -= 1)),
  [say(ask(5000))],
);
notices('a timeout that never comes', /^Liveness: r0.0 is still owed/, drop('timers'), [
  say(ask(5000)),
]);
notices(
  'a timeout that passes an answer which came in time',
  /^Answer: .* though m1 came in time/,
  () => {
    // The answer goes to a line of its own, and is never handed out.
    onEntry((row) => row.id === 'm1' && Object.assign(row, { lane: 'elsewhere' }));
    onAnswer<ExchangeResult>('exchange', (result) => ({
      ...result,
      claims: result.claims.filter(({ id }) => id !== 'm1'),
    }));
  },
  [say(ask(5000, answer(1000)))],
);
notices(
  'an answer that was typed before its question was sent',
  /^Answer: .* words from before it was sent/,
  () => onAnswer<Row | undefined>('find', (row) => (row?.id.includes('reply') ? undefined : row)),
  [say(reply, ask(5000)), type(' YES ')],
  { calls: [{ type: 'slow', ms: 1000 }] },
);
notices(
  'buttons that are left on a closed question',
  /^Buttons: .* kept them/,
  () => onTimer(rewrite('"removal"', '"unused"')),
  answered,
  buttons,
);
notices(
  'buttons that are taken off an open question',
  /^Buttons: .* lost them while open/,
  () =>
    onEffects(({ timers, outbound }) => {
      if (!timers?.[0]?.timer) return;
      const intent = { key: 'k', to: 'x', parts: [JSON.parse(timers[0].timer.payload).removal] };
      outbound!.push({ id: 'early', lane: 'x', payload: JSON.stringify(intent) });
    }),
  answered,
  buttons,
);
