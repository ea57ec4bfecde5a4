import { ingressMachine, senderMachine } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, test } from 'vitest';
import { createActor } from 'xstate';
import { faultyStore, gate, receipt } from '../support/chat-platform.ts';

function start(machine, input) {
  const clock = createSteppingClock();
  const actor = createActor(machine, { clock, input: { ...input, clock } });
  const reports = [];
  actor.on('*', (report) => reports.push(report));
  return { actor: actor.start(), clock, reports };
}

test('an ingress actor answers each admit, delivers only while started, and is done after a stop', async () => {
  const delivered = [];
  const queue = faultyStore().ingressQueue({ channel: 'c' });
  const { actor, clock, reports } = start(ingressMachine, {
    queue,
    autoStart: false,
    deliver: ({ payload }) => void delivered.push(payload),
  });
  for (const id of ['a', 'a', ' ']) actor.send({ type: 'admit', id, payload: { id } });
  await clock.advance(0);
  expect(delivered).toEqual([]);
  actor.send({ type: 'start' });
  await clock.advance(0);
  actor.send({ type: 'stop' });
  await clock.advance(0);
  expect(reports).toMatchObject([
    { type: 'ingress.refused', id: ' ' },
    { type: 'ingress.admitted', duplicate: false },
    { type: 'ingress.admitted', duplicate: true },
    { type: 'ingress.completed', id: 'a' },
  ]);
  expect([delivered, actor.getSnapshot().status, clock.armed]).toEqual([[{ id: 'a' }], 'done', 0]);
});

test('an ingress actor refuses an admit that names its lane otherwise', async () => {
  const queue = faultyStore().ingressQueue({ channel: 'c' });
  const { actor, clock, reports } = start(ingressMachine, { queue, deliver() {} });
  actor.send({ type: 'admit', id: 'a', payload: 1, lane: 'l' });
  await clock.advance(0);
  const message = expect.stringMatching(/unknown key "lane".*laneKey/);
  expect(reports).toMatchObject([{ type: 'ingress.refused', error: { message } }]);
});

test('a sender actor refuses a send with a misspelt id, which would not be deduplicated', async () => {
  const adapter = { id: 'chat', send: { text: async () => ({}) } };
  const { actor, clock, reports } = start(senderMachine, { store: faultyStore(), adapter });
  actor.send({ type: 'send', to: 'room', payloads: [{ text: 'hi' }], deliveryIntentID: 'a' });
  await clock.advance(0);
  const message = expect.stringContaining('Did you mean "deliveryIntentId"?');
  expect(reports).toMatchObject([{ type: 'sender.refused', error: { message } }]);
});

test('an ingress actor that is simply stopped signals its deliveries and gives their events back', async () => {
  let signal;
  const queue = faultyStore().ingressQueue({ channel: 'c' });
  const deliver = (_, lifecycle) => ((signal = lifecycle.abortSignal), gate().opened);
  const { actor, clock } = start(ingressMachine, { queue, deliver });
  actor.send({ type: 'admit', id: 'a', payload: 1 });
  await clock.advance(0);
  actor.stop();
  await clock.advance(0);
  expect([signal.aborted, clock.armed, await queue.listUnfinished()]).toMatchObject([
    true,
    0,
    [{ state: 'pending', attempts: 0 }],
  ]);
});

test('a sender actor waits for its link, sends an id once, and flushes at a stop', async () => {
  const sent = [];
  const adapter = { id: 'c', send: { text: async ({ text }) => receipt(`m${sent.push(text)}`) } };
  const { actor, clock, reports } = start(senderMachine, {
    store: faultyStore(),
    adapter,
    online: false,
  });
  for (const text of ['first', 'reworded'])
    actor.send({ type: 'send', to: 'x', payloads: [{ text }], deliveryIntentId: 'i' });
  await clock.advance(60_000);
  expect(sent).toEqual([]);
  actor.send({ type: 'link.up' });
  actor.send({ type: 'send', to: 'x', payloads: [{ text: 'last' }] });
  actor.send({ type: 'stop' });
  await clock.advance(0);
  expect([sent, actor.getSnapshot().status, clock.armed]).toEqual([['first', 'last'], 'done', 0]);
  expect(reports).toContainEqual(
    expect.objectContaining({
      type: 'sender.sent',
      id: 'i',
      receipt: expect.objectContaining({ primaryPlatformMessageId: 'm1' }),
    }),
  );
});
