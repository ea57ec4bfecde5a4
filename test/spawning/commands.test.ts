import { getEventListeners } from 'node:events';
import { endpointMachine, sendCommand } from 'hawser';
import { expect, it } from 'vitest';
import { createActor, createMachine, fromPromise, toPromise } from 'xstate';
import { gate } from '../support/chat-platform.ts';
import { createFamily, tagsOf } from './family.ts';

const admit = (id, payload: unknown = 1) => ({ type: 'admit', id, payload });
const message = (text) => ({ type: 'send', to: 'x', payloads: [{ text }] });
const outcomes = (calls) => Promise.all(calls.map((call) => call.catch(({ code }) => code)));

it('gives each call its own report, even with the same id or the same event', async () => {
  const { inbox, outbox } = await createFamily().start();
  const again = admit('a');
  const reports = await outcomes([
    sendCommand(inbox, { ...again, lane: 'misspelt' }),
    sendCommand(inbox, again),
    sendCommand(inbox, again),
    sendCommand(outbox, { ...message('one'), to: 'first' }),
    sendCommand(outbox, message('')),
    sendCommand(outbox, { ...message('two'), to: 'second' }),
  ]);
  expect(reports).toMatchObject([
    'invalid_options',
    { type: 'ingress.admitted', duplicate: false },
    { type: 'ingress.admitted', duplicate: true },
    { type: 'sender.queued', to: 'first' },
    'invalid_options',
    { type: 'sender.queued', to: 'second' },
  ]);
});

it('follows an endpoint through its commands', async () => {
  const { start, wires, script } = createFamily({ link: { autoStart: false } });
  const { link } = await start();
  const run = (type, rest?) => sendCommand(link, { type, ...rest }).catch(({ code }) => code);
  expect([
    await run('send', { data: 'early' }),
    await run('reconnect'),
    await run('strat'),
  ]).toEqual(['not_open', 'wrong_state', 'wrong_state']);
  expect([await run('start'), await run('start'), await run('reconnect')]).toMatchObject(
    Array(3).fill({ type: 'endpoint.state', state: 'open' }),
  );
  expect([await run('send', { data: 'hello' }), wires[1].sent]).toEqual([undefined, ['hello']]);
  expect(await Promise.all([run('reconnect'), run('stop')])).toMatchObject([
    'wrong_state',
    { state: 'stopped' },
  ]);
  script.connect = () => Promise.reject(Object.assign(new Error('No.'), { code: 'refused' }));
  expect(await run('start')).toBe('refused');
});

it('waits for a drain and for a stop, and answers what was sent just before it', async () => {
  const { start, sent } = createFamily();
  const { inbox, outbox } = await start();
  await sendCommand(inbox, { type: 'pause' });
  expect(tagsOf(inbox)).toBe('paused');
  expect(await sendCommand(inbox, { type: 'drain' })).toEqual({ type: 'ingress.drained' });
  expect(tagsOf(inbox)).toBe('drained');
  const calls = [
    sendCommand(inbox, { type: 'start' }),
    sendCommand(inbox, admit('a')),
    sendCommand(inbox, { type: 'stop' }),
    sendCommand(outbox, { type: 'link.up' }),
    sendCommand(outbox, message('last')),
    sendCommand(outbox, { type: 'stop' }),
  ];
  expect(await outcomes(calls)).toMatchObject([
    'wrong_state',
    { id: 'a' },
    undefined,
    undefined,
    { to: 'x' },
    undefined,
  ]);
  expect([inbox.getSnapshot().status, outbox.getSnapshot().status, sent]).toEqual([
    'done',
    'done',
    ['last'],
  ]);
  await expect(sendCommand(inbox, admit('b'))).rejects.toThrow('"admit" was not carried out');
});

it('rejects when the actor is stopped, fails, or never starts', async () => {
  const { start, create, script, inputOf, clock } = createFamily();
  script.connect = () => gate().opened;
  const { parent, link, inbox, outbox } = await start();
  const calls = [
    sendCommand(link, { type: 'start' }),
    sendCommand(inbox, admit('a')),
    sendCommand(outbox, message('a')),
  ];
  parent.stop();
  calls.push(sendCommand(link, { type: 'start' }), sendCommand(create().inbox, admit('b')));
  calls.push(sendCommand(createActor(createMachine({})).start(), { type: 'start' }));
  expect(await outcomes(calls)).toEqual(Array(6).fill('actor_stopped'));

  const hangUp = () => {
    throw new Error('Broken.');
  };
  const broken = createActor(endpointMachine.provide({ actions: { hangUp } }), {
    clock,
    input: inputOf('link'),
  }).start();
  const failed = ['start', 'stop', 'start'].map((type) => sendCommand(broken, { type }));
  expect(await outcomes(failed)).toEqual(Array(3).fill('actor_failed'));
});

it('rejects with the reason of its signal, and leaves no listener on it', async () => {
  const { create, delivered, clock } = createFamily();
  const { parent, inbox } = create();
  const abort = new AbortController();
  const { signal } = abort;
  const kept = new AbortController().signal;
  const early = sendCommand(inbox, admit('withdrawn'), { signal });
  const many = Array.from({ length: 20 }, (_, id) =>
    sendCommand(inbox, admit(`${id}`), { signal: kept }),
  );
  expect(getEventListeners(kept, 'abort')).toHaveLength(1);
  abort.abort({ code: 'mine' });
  parent.start();
  expect(await outcomes([early, sendCommand(inbox, admit('late'), { signal })])).toEqual([
    'mine',
    'mine',
  ]);
  await Promise.all(many);
  await clock.advance(0);
  expect([delivered.length, getEventListeners(kept, 'abort')]).toEqual([20, []]);
});

it('works inside fromPromise', async () => {
  const { inbox } = await createFamily().start();
  const logic = fromPromise(({ signal }) => sendCommand(inbox, admit('a'), { signal }));
  expect(await toPromise(createActor(logic).start())).toMatchObject({ id: 'a' });
});
