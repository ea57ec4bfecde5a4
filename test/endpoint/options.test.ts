import { createEndpoint, createEndpointLifecycle } from 'hawser';
import { expect, it, onTestFinished } from 'vitest';
import { never, scripted, scriptedTransport } from './harness.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const HUGE = 1e12;

const { transport } = scriptedTransport();
const faces = {
  createEndpoint: (options: object) => createEndpoint({ name: 'feed', transport, ...options }),
  createEndpointLifecycle: (options: object) =>
    createEndpointLifecycle({ name: 'own', ...options }),
};

const unset = (keys: string[]) => Object.fromEntries(keys.map((key) => [key, undefined]));

it.each(Object.entries(faces))('%s takes the default for an undefined option', (_, create) => {
  const policyOf = (options: object) => {
    const { actor } = create(options);
    onTestFinished(() => actor.stop());
    return (actor.getSnapshot().context as { policy: { reconnect: object } }).policy;
  };
  const defaults = policyOf({});
  const shared = ['connectTimeoutMs', 'minUptimeMs', 'classify', 'logger', 'clock', 'random'];
  expect(policyOf(unset([...shared, 'reconnect', 'heartbeat', 'redact', 'inspect']))).toEqual(
    defaults,
  );
  expect(
    policyOf({
      reconnect: unset([...Object.keys(defaults.reconnect), 'delay']),
      heartbeat: unset(['intervalMs', 'watchdogMisses']),
    }),
  ).toEqual(defaults);
});

it.each(Object.entries(faces))('%s refuses a negative or NaN reconnect value', (_, create) => {
  const keys = ['initialIntervalMs', 'multiplier', 'maxIntervalMs', 'jitterMs', 'maxAttempts'];
  for (const key of [...keys, 'maxRetryAfterMs']) {
    for (const value of [-1, NaN]) {
      expect(() => create({ reconnect: { [key]: value } })).toThrow(`reconnect.${key}: must be`);
    }
  }
});

// Node would fire a longer timer at once.
it.each([
  ['backoff', { reconnect: { initialIntervalMs: HUGE, maxIntervalMs: HUGE } }],
  ['jitter', { reconnect: { jitterMs: Infinity }, random: () => 1 }],
  ['delay function', { reconnect: { delay: () => Infinity } }],
  ['verdict', { classify: () => ({ kind: 'retry', afterMs: HUGE }) as const }],
  ['Retry-After', { reconnect: { maxRetryAfterMs: Infinity } }],
])('clamps the wait that a huge %s asks for', async (name, options) => {
  const { open, wires, waitMs } = scripted(options);
  await open();
  wires[0]!.closed(name === 'Retry-After' ? { status: 503, retryAfter: HUGE } : undefined);
  expect(waitMs()).toBe(LONGEST_TIMER_MS);
});

it('clamps a huge deadline', async () => {
  const { endpoint, script, clock } = scripted({ connectTimeoutMs: HUGE });
  script.connect = never;
  const started = endpoint.start().catch((error: unknown) => error);
  await clock.advance(LONGEST_TIMER_MS - 1);
  expect(endpoint.state).toBe('connecting');
  await clock.advance(1);
  expect(await started).toMatchObject({ code: 'connect_timeout' });
});
