import { RequestError, sendCommand } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { websocket } from 'hawser/transports';
import { expect, it, vi } from 'vitest';
import { observed, scripted } from '../endpoint/harness.ts';
import { gate } from '../support/chat-platform.ts';
import { startWsServer } from '../support/ws-server.ts';
import { createFamily } from './family.ts';

const responseId = ({ data }) => JSON.parse(data).id;
const frameOf = (id) => ({ data: JSON.stringify({ id }) });
const failure = (call) =>
  call.catch((error) => (error instanceof RequestError ? `${error.outcome} ${error.code}` : error));

it('matches many responses in any order, reading each frame once', async () => {
  const COUNT = 1000;
  const { url } = await startWsServer({
    onPeer: ({ socket, received }) =>
      socket.on('message', () => {
        if (received.length === COUNT)
          for (const data of ['{}', ...received.toReversed()]) socket.send(data);
      }),
  });
  const rule = vi.fn(responseId);
  const { endpoint, data } = observed({
    transport: websocket({ url }),
    clock: createSteppingClock(),
    responseId: rule,
  });
  await endpoint.start();
  const { signal } = new AbortController();
  const frames = Array.from({ length: COUNT }, (_, id) => frameOf(id));
  const responses = await Promise.all(
    frames.map((frame, id) => endpoint.request(frame.data, { id, signal })),
  );
  expect(responses).toMatchObject(frames);
  expect([data, rule.mock.calls.length]).toEqual([['{}'], COUNT + 1]);
});

it('answers a request from receive while the window is full', async () => {
  const { url } = await startWsServer({
    onPeer({ socket }) {
      for (let count = 0; count < 5; count++) socket.send('{}');
      socket.on('message', (data: Buffer) => socket.send(data.toString()));
    },
  });
  const done = gate();
  const answered = [];
  const { endpoint } = observed({
    transport: websocket({ url }),
    clock: createSteppingClock(),
    inbound: { maxFrames: 1 },
    responseId,
    async receive() {
      // By now the socket is paused.
      await new Promise(setImmediate);
      const id = answered.length;
      if (answered.push(responseId(await endpoint.request(frameOf(id).data, { id }))) === 5)
        done.open();
    },
  });
  await endpoint.start();
  await done.opened;
  expect(answered).toEqual([0, 1, 2, 3, 4]);
});

it('pauses again once no request waits', async () => {
  const { endpoint, open, wires } = scripted({
    responseId,
    inbound: { maxFrames: 1 },
    receive: () => gate().opened,
  });
  await open();
  const [wire] = wires;
  wire.frame({ data: '{}' });
  const paused = [wire.paused];
  const response = endpoint.request('a', { id: 1 });
  paused.push(wire.paused);
  for (const frame of [frameOf(1), { data: '{}' }]) wire.frame(frame);
  await response;
  expect([...paused, wire.paused]).toEqual([true, false, true]);
});

it('times out on the endpoint’s clock, and receives what no request awaits', async () => {
  const { endpoint, open, wires, clock, data, at } = scripted({
    responseId,
    heartbeat: { intervalMs: 0 },
    minUptimeMs: 0,
  });
  await open();
  const ended = [];
  for (const options of [{ id: 1, timeoutMs: 100 }, { id: 2 }, { id: 2 }])
    void failure(endpoint.request('x', options)).then((end) =>
      ended.push(`${clock.monotonic() - began}: ${end}`),
    );
  const began = clock.monotonic();
  await clock.advance(100);
  for (const frame of [frameOf(1), frameOf('2'), { data: 'pong' }]) wires[0].frame(frame);
  await clock.advance(60_000);
  wires[0].frame({ data: 'not parsed' });
  expect(ended).toEqual([
    '0: unsent duplicate_id',
    '100: unknown timeout',
    '30000: unknown timeout',
  ]);
  expect(data).toEqual(['{"id":1}', '{"id":"2"}', 'pong', 'not parsed']);
  expect([at('warn'), clock.armed]).toEqual([[expect.stringContaining('responseId threw')], 0]);
});

it('says whether a request was written, and never sends it again', async () => {
  const { endpoint, open, wires, clock } = scripted({ responseId });
  const ask = (id, signal?) => failure(endpoint.request(id, { id, signal }));
  const calls = [ask('idle')];
  await open();
  const abort = new AbortController();
  calls.push(ask('aborted', abort.signal));
  abort.abort();
  calls.push(ask('too late', abort.signal), ask('cut'));
  wires[0].closed();
  calls.push(ask('down'));
  await clock.advance(10_000);
  calls.push(ask('stopped'));
  await endpoint.stop();
  expect(await Promise.all(calls)).toEqual([
    'unsent not_open',
    'unknown aborted',
    'unsent aborted',
    'unknown connection_closed',
    'unsent not_open',
    'unknown connection_closed',
  ]);
  await clock.advance(0);
  expect([wires.map(({ sent }) => sent), clock.armed]).toEqual([
    [['aborted', 'cut'], ['stopped']],
    0,
  ]);
});

it('refuses a request that could never be answered', async () => {
  const { endpoint, open, wires } = scripted();
  await open();
  await expect(endpoint.request('x', { id: 1 })).rejects.toThrow('responseId: must be a function');
  await expect(endpoint.request('x', {})).rejects.toThrow('id: must be a string or a number');
  await expect(endpoint.request({}, { id: 1 })).rejects.toThrow('data: must be text or bytes');
  await expect(endpoint.request('x', { id: 1, timeout: 5 })).rejects.toThrow('"timeoutMs"');
  expect(wires[0].sent).toEqual([]);
});

it('reports a spawned endpoint’s responses and failures, and answers sendCommand', async () => {
  const { start, wires, clock, heard } = createFamily({ link: { responseId } });
  const { parent, link } = await start();
  heard.length = 0;
  const command = (id) => ({ type: 'request', data: 'x', id, timeoutMs: 100 });
  link.send(command(1));
  link.send(command(2));
  wires[0].frame(frameOf(1));
  await clock.advance(100);
  expect(heard).toMatchObject([
    { type: 'endpoint.response', name: 'link', id: 1, frame: frameOf(1) },
    { type: 'endpoint.unanswered', id: 2, outcome: 'unknown', error: { code: 'timeout' } },
  ]);

  const abort = new AbortController();
  const ask = (id, signal?) => failure(sendCommand(link, command(id), { signal }));
  const calls = [ask(3), ask(4, abort.signal), ask(5)];
  wires[0].frame(frameOf(3));
  abort.abort();
  parent.stop();
  expect(await Promise.all([...calls, ask(6)])).toMatchObject([
    { frame: frameOf(3) },
    'unknown aborted',
    'unknown connection_closed',
    'unsent actor_stopped',
  ]);
});

it('receives a response that comes in the same tick as the abort of its request', async () => {
  const { endpoint, open, wires, data } = scripted({ responseId });
  await open();
  const abort = new AbortController();
  const call = failure(endpoint.request('x', { id: 1, signal: abort.signal }));
  abort.abort();
  wires[0].frame(frameOf(1));
  expect([await call, data]).toEqual(['unknown aborted', ['{"id":1}']]);
});

it.each([Infinity, 2 ** 32])('waits for a response with a timeout of %d', async (timeoutMs) => {
  const { endpoint, open, wires, clock } = scripted({ responseId, heartbeat: { intervalMs: 0 } });
  await open();
  const call = failure(endpoint.request('x', { id: 1, timeoutMs }));
  await clock.advance(86_400_000);
  wires[0].frame(frameOf(1));
  expect(await call).toEqual(frameOf(1));
});
