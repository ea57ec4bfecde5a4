import { getEventListeners } from 'node:events';
import { endpointMachine, type EndpointInput, type EndpointReport } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { silentLogger } from '../../src/core/logger.ts';
import { fail, scriptedTransport } from './harness.ts';

async function invoked(
  input: Partial<EndpointInput> = {},
  logic: typeof endpointMachine = endpointMachine,
) {
  const clock = createSteppingClock();
  const { transport, wires } = scriptedTransport();
  const heard: EndpointReport[] = [];
  const parent = createActor(
    createMachine({
      invoke: {
        id: 'feed',
        src: logic,
        input: ({ self }) => ({
          name: 'feed',
          transport,
          replyTo: self,
          clock,
          logger: silentLogger,
          ...input,
        }),
        onError: {},
      },
      on: {
        'endpoint.*': { actions: ({ event }) => heard.push(event as EndpointReport) },
        crash: { actions: () => fail() },
      },
    }),
    { clock },
  );
  parent.subscribe({ error() {} });
  parent.start();
  await clock.advance(0);
  return { parent, child: parent.getSnapshot().children.feed!, clock, wires, heard };
}

it('connects when invoked, and reports states, batches of frames and gaps in order', async () => {
  const { child, wires, clock, heard } = await invoked();
  const emitted: unknown[] = [];
  child.on('*', (report) => emitted.push(report));
  for (const data of ['a', 'b']) wires[0]!.frame({ data });
  wires[0]!.closed();
  await clock.next();
  expect(heard).toMatchObject([
    { type: 'endpoint.state', name: 'feed', state: 'connecting' },
    { state: 'open' },
    { type: 'endpoint.frames', frames: [{ data: 'a' }, { data: 'b' }] },
    { state: 'reconnecting', error: { code: 'connection_closed' } },
    { state: 'reconnecting' },
    { state: 'open' },
    { type: 'endpoint.gap' },
  ]);
  expect(emitted).toEqual(heard.slice(2));
});

it('takes a hook that is null or switched off as left out, and refuses any other value', async () => {
  const off = {
    handshake: '',
    beat: false,
    intercept: null,
    receive: null,
    skip: null,
    classify: null,
  };
  const { wires, clock, heard } = await invoked(off as never);
  wires[0]!.frame({ data: 'a' });
  await clock.advance(0);
  expect(heard.at(-1)).toMatchObject({ frames: [{ data: 'a' }] });

  const actor = createActor(endpointMachine, {
    input: { name: 'feed', transport: scriptedTransport().transport, beat: 'ping' as never },
  });
  actor.subscribe({ error() {} });
  expect(String(actor.start().getSnapshot().error)).toContain('beat: must be a function');
});

it('waits for a start if told to, and reports a send that it could not make', async () => {
  const { child, wires, clock, heard } = await invoked({ autoStart: false, receive() {} });
  child.send({ type: 'send', data: 'early', id: '1' });
  await clock.advance(0);
  expect(heard).toMatchObject([{ type: 'endpoint.unsent', id: '1', error: { code: 'not_open' } }]);
  child.send({ type: 'start' });
  await clock.advance(0);
  child.send({ type: 'send', data: 'hello' });
  wires[0]!.frame({ data: 'received, so not reported' });
  await clock.advance(0);
  child.send({ type: 'stop' });
  expect(wires[0]!.sent).toEqual(['hello']);
  expect(heard.slice(1)).toMatchObject(
    ['connecting', 'open', 'stopped'].map((state) => ({ state })),
  );
});

it('leaves no socket, timer or abort listener when its parent stops', async () => {
  const { signal } = new AbortController();
  const { parent, wires, clock } = await invoked({ signal });
  parent.stop();
  expect([wires[0]!.signal.aborted, clock.armed]).toEqual([true, 0]);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

it('is released for good by its signal after its parent has crashed', async () => {
  const abort = new AbortController();
  const { parent, child, wires, clock } = await invoked({ signal: abort.signal });
  parent.send({ type: 'crash' });
  abort.abort();
  child.send({ type: 'start' });
  await clock.advance(0);
  expect([wires.map(({ signal }) => signal.aborted), clock.armed]).toEqual([[true], 0]);
});

it('releases its socket when it crashes itself', async () => {
  const broken = endpointMachine.provide({ actions: { beat: () => fail() } });
  const { child, wires, clock } = await invoked({}, broken);
  await clock.advance(30_000);
  expect([child.getSnapshot().status, wires[0]!.signal.aborted, clock.armed]).toEqual([
    'error',
    true,
    0,
  ]);
});

it('ignores facts about an earlier attempt', async () => {
  const { child, clock, heard } = await invoked();
  const { attempt } = child.getSnapshot().context;
  child.send({ type: 'reconnect' });
  child.send({ type: 'link.ready', attempt });
  expect(heard.at(-1)).toMatchObject({ state: 'reconnecting' });
  await clock.advance(0);
  const { value } = child.getSnapshot();
  child.send({ type: 'link.lost', attempt, verdict: 'fatal', error: { code: 'x', message: 'x' } });
  child.send({ type: 'link.retiring', attempt });
  expect(child.getSnapshot().value).toEqual(value);
});

it('sends no report to a parent that has crashed', async () => {
  const warn = vi.spyOn(console, 'warn');
  onTestFinished(() => warn.mockRestore());
  const abort = new AbortController();
  const { parent, child } = await invoked({ signal: abort.signal });
  const emitted: unknown[] = [];
  child.on('*', (report) => emitted.push(report));
  parent.send({ type: 'crash' });
  abort.abort();
  expect([emitted, warn.mock.calls]).toMatchObject([[{ state: 'stopped' }], []]);
});

it('refuses a misspelt key of its input, and dials nothing', async () => {
  const { child, wires } = await invoked({ reconect: false });
  expect(child.getSnapshot().error.message).toContain('Did you mean "reconnect"?');
  expect(wires).toEqual([]);
});
