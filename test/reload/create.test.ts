import { inspect } from 'node:util';
import { defineAdapter, type AdapterContext, type AdapterEndpoint } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, test } from 'vitest';
import { fail, hooked, latch, prepare, start, until } from './harness.ts';

const returning = (created: unknown, ...capabilities: ('inbound' | 'outbound')[]) => [
  defineAdapter({ id: 'x', capabilities, create: () => created as AdapterEndpoint })(),
];

test('create gets its id, name and frozen config, and a signal that ends with it', async () => {
  const { adapters, contexts } = hooked();
  const { runtime } = await start({ adapters: adapters('a1') });
  const { id, name, config, signal } = contexts.a1!;
  expect([id, name, config]).toEqual(['chat~a', 'a', { name: 'a', label: 'a1' }]);
  expect([Object.isFrozen(config), signal.aborted]).toEqual([true, false]);
  await runtime.stop();
  expect(signal.aborted).toBe(true);
});

test("an adapter's time and deadlines run on the runtime's clock", async () => {
  const clock = createSteppingClock();
  const { adapters, contexts } = hooked();
  await start({ adapters: adapters('a1'), clock });
  const context: AdapterContext = contexts.a1!;
  const outcome = context.within(500, () => new Promise(() => {})).catch(({ code }) => code);
  await clock.advance(500);
  expect([await outcome, context.now()]).toEqual(['timeout', clock.now()]);
});

test("a deadline gives its work's own outcome, and ends with the endpoint", async () => {
  const { adapters, contexts } = hooked();
  const { runtime } = await start({ adapters: adapters('a1') });
  const context = contexts.a1!;
  const boom = new Error('boom');
  expect(await context.within(60_000, async () => 'answer')).toBe('answer');
  await expect(context.within(60_000, fail(boom))).rejects.toBe(boom);
  const unlimited = context.within(Infinity, () => new Promise(() => {})).catch(({ name }) => name);
  await runtime.stop();
  expect(await unlimited).toBe('AbortError');
});

test("an adapter's undefined reconnect options take the runtime's defaults", async () => {
  const clock = createSteppingClock();
  const reconnect = { initialIntervalMs: undefined, retryFirstConnect: undefined, jitterMs: 0 };
  const { adapters } = hooked({ a1: { reconnect, start: fail(new Error('down')) } });
  const { runtime } = await start({ adapters: adapters('a1'), clock });
  expect(runtime.status().endpoints).toMatchObject([
    { state: 'reconnecting', nextRetryAt: clock.now() + 500 },
  ]);
});

const TOKEN = 'token-5f3a9c1e';
const failure = (fields: object) => Object.assign(new Error('It failed.'), fields);

test.each([
  ['a field', failure({ input: `/bot${TOKEN}/getMe` })],
  ['a nested field', failure({ config: { headers: [{ authorization: TOKEN }] } })],
  ['an object of a class', failure({ headers: new Headers({ authorization: TOKEN }) })],
  ['its stack', failure({ stack: `Error: ${TOKEN} was refused` })],
  ['its cause', failure({ cause: new Error(TOKEN) })],
  ['its list of errors', new AggregateError([new Error(TOKEN)], 'It failed.')],
])('start and reload hide a credential that an error holds in %s', async (_, error) => {
  const broken = defineAdapter({ id: 'x', capabilities: ['inbound'], create: fail(error) });
  const adapters = [broken({ token: TOKEN })];
  const { runtime } = await start({});
  for (const attempt of [
    () => prepare({ adapters }).runtime.start(),
    () => runtime.reload({ adapters }),
  ]) {
    const printed = inspect(await attempt().catch((thrown) => thrown), { depth: null });
    expect(printed).toContain('It failed.');
    expect(printed).not.toContain(TOKEN);
  }
});

test('an error that holds only harmless data reaches the caller itself', async () => {
  const error = failure({ status: 400, details: [{ field: 'topic' }] });
  const broken = defineAdapter({ id: 'x', capabilities: ['inbound'], create: fail(error) });
  const { runtime } = prepare({ adapters: [broken({ token: TOKEN })] });
  await expect(runtime.start()).rejects.toBe(error);
});

test.each([[undefined], [null], ['endpoint']])('create may not return %s', async (created) => {
  const { runtime } = prepare({ adapters: returning(created, 'inbound') });
  await expect(runtime.start()).rejects.toThrow('must return an object');
});

test('an outbound endpoint with no way to send fails creation, and is stopped', async () => {
  let stops = 0;
  const { runtime } = prepare({ adapters: returning({ stop: () => (stops += 1) }, 'outbound') });
  await expect(runtime.start()).rejects.toThrow('must return "send" or "message"');
  expect(stops).toBe(1);
});

test('an endpoint that is created after the stop is stopped, and never started', async () => {
  const created = latch<AdapterEndpoint>();
  const { adapters, calls } = hooked({ a1: () => created.opened });
  const { runtime } = prepare({ adapters: adapters('a1') });
  const started = runtime.start();
  await until(() => expect(calls).toEqual(['create a1']));
  await Promise.all([runtime.stop(), started]);
  created.open({});
  await until(() => expect(calls).toEqual(['create a1', 'stop a1']));
});

test('the send hook gets the conversation, the payload, a key and a signal', async () => {
  const requests: unknown[] = [];
  const { adapters, say } = hooked({ a1: { send: (request) => `${requests.push(request)}` } });
  await start({ adapters: adapters('a1'), onMessage: (_, turn) => turn.reply('hi') });
  await say('a1', 'hello');
  await until(() => expect(requests).toHaveLength(1));
  expect(requests[0]).toMatchObject({
    conversation: { endpoint: { id: 'chat~a' }, id: 'room' },
    payload: { text: 'hi' },
    idempotencyKey: expect.any(String),
    signal: expect.any(AbortSignal),
  });
});

test.each([[' '], [7]])('a send hook that returns %j has not sent', async (id) => {
  const { adapters, say } = hooked({ a1: { send: () => id as string } });
  const bot = await start({ adapters: adapters('a1'), onMessage: (_, turn) => turn.reply('hi') });
  await say('a1', 'hello');
  await until(() => expect(bot.events.map(({ type }) => type)).toContain('sender.parked'));
  expect(bot.log.join()).toContain('returned no message id');
});

test('an endpoint that only receives cannot be replied through', async () => {
  const errors: unknown[] = [];
  const adapter = defineAdapter({
    id: 'feed',
    capabilities: ['inbound'],
    create: ({ ingress }) => ({
      open: () => void ingress.admit({ id: '1', text: 'hi', conversation: { id: 'room' } }),
      send: () => 'id',
    }),
  });
  await start({
    adapters: [adapter()],
    onMessage: (_, turn) => (async () => turn.reply('no'))().catch(({ code }) => errors.push(code)),
  });
  await until(() => expect(errors).toEqual(['inbound_only']));
});
