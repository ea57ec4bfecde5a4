import { createRuntime, defineAdapter } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { gate } from '../support/chat-platform.ts';
import { describeWithPostgres, startRelay } from '../support/postgres.ts';

/** A host whose sends are never answered. */
async function startHost(options: object) {
  const called = gate();
  const events = [];
  let ingress;
  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create(context) {
      ({ ingress } = context);
      // An endpoint with its own socket is replaced when it loses the lease, in mid-call if need be.
      return { start() {}, send: () => (called.open(), new Promise(() => {})) };
    },
  });
  const runtime = createRuntime({
    store: postgresStore({ ...options, leaseMs: 2000, timeoutMs: 2000, pollMs: 100 }),
    adapters: [chat({})],
    onMessage: (_, turn) => turn.reply('hello'),
    logger: silentLogger,
    stopTimeoutMs: 500,
  });
  runtime.events$.subscribe((event) => events.push(event));
  onTestFinished(() => runtime.stop());
  await runtime.start();
  return {
    say: () => ingress.admit({ id: 'm1', conversation: { id: 'room' }, text: 'hi' }),
    called: called.opened,
    status: () => runtime.status().endpoints[0],
    parked: () => events.find(({ type }) => type === 'sender.parked')?.error.message,
  };
}

describeWithPostgres('a send that an outage leaves unknown', (server) => {
  async function cutOffInMidSend() {
    const options = server.fresh();
    const relay = await startRelay(options.url);
    const host = await startHost({ ...options, url: relay.url });
    await host.say();
    await host.called;
    relay.set('refusing');
    return { options, relay, host };
  }

  test("is parked with the store's failure as its cause", async () => {
    const { relay, host } = await cutOffInMidSend();
    await expect.poll(() => host.status().state).toBe('standby');
    relay.set('open');
    await expect.poll(host.parked).toMatch(/^The store failed during the send.*: The database at/);
  });

  test('is not blamed on a process that has ended by the host that takes over', async () => {
    const { options } = await cutOffInMidSend();
    const other = await startHost(options);
    await expect.poll(other.parked).toContain('stopped, stalled or lost the database');
  });
});
