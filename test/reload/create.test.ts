import { defineAdapter, type AdapterContext, type AdapterEndpoint } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, test } from 'vitest';
import { hooked, latch, prepare, start, until } from './harness.ts';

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
