import { expect, it } from 'vitest';
import { observed } from './harness.ts';

it('warns once when a first attempt fails and is retried', async () => {
  const { endpoint, logs } = observed({
    transport: { connect: () => Promise.reject(new Error('Nobody is listening.')) },
    reconnect: { retryFirstConnect: true, initialIntervalMs: 1, jitterMs: 0 },
  });
  void endpoint.start();
  await expect.poll(() => endpoint.status.retries).toBeGreaterThan(1);
  expect(logs.filter(({ level }) => level === 'warn')).toMatchObject([
    { fields: { error: 'Nobody is listening.' } },
  ]);
});
