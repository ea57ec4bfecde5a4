import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgresStore } from 'hawser/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';
import { startScriptedBot } from '../support/scripted-bot.ts';

const PATIENT = { timeout: 60_000, interval: 100 };
const HOUR_MS = 3_600_000;

describeWithPostgres('time that jumps on PostgreSQL', (server) => {
  function open(options) {
    const store = postgresStore(options);
    onTestFinished(() => store.close());
    return store;
  }

  test('a handler that blocks past leaseMs is named in the log, and soon set aside', async () => {
    const store = { ...server.fresh(), leaseMs: 1000 };
    const folder = tempFolder();
    // It blocks until the other host has taken its message over.
    const options = `onMessage(message, { attempt }) {
      const file = (name) => ${JSON.stringify(folder)} + '/' + name;
      fs.writeFileSync(file(attempt), '');
      while (!fs.existsSync(file(attempt + 1)) && !fs.existsSync(file('done')))
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }`;
    const first = startScriptedBot({ store, options });
    await first.printed('started');
    const second = startScriptedBot({ store, options, main: `await say('blocker');` });

    const queue = open(store).ingressQueue({ channel: 'source' });
    await expect.poll(() => queue.listFailed(), PATIENT).toHaveLength(1);
    writeFileSync(join(folder, 'done'), '');
    const [dead] = await queue.listFailed();
    expect(dead.attempts).toBeLessThanOrEqual(4);
    expect(dead.message).toMatch(/stalling for longer than leaseMs/);
    for (const host of [first, second])
      await host.printed(/stalled for longer than leaseMs.*blocker/);
  }, 120_000);

  test("a dead host's claim and lease end in time after the database's clock steps back", async () => {
    const options = { ...server.fresh(), leaseMs: 200 };
    const address = { channel: 'test', accountId: 'default' };
    const [dead, heir] = [open(options), open(options)];
    await dead.ingressQueue(address).enqueue('a', 0);
    await dead.ingressQueue(address).claimNext({ leaseMs: 200 });
    await dead.sharing!.lease(address).bid();
    const ahead = (...columns: string[]) =>
      columns.map((name) => `${name} = ${name} + ${HOUR_MS}`).join();
    await sql(
      options.url,
      `SET search_path = ${options.schema};
       UPDATE lanes SET ${ahead('due_at', 'renewed_at')};
       UPDATE leases SET ${ahead('ends_at', 'renewed_at')};
       UPDATE bids SET ${ahead('ends_at', 'renewed_at')}`,
    );

    const lease = heir.sharing!.lease(address);
    await expect.poll(() => lease.bid(), PATIENT).toBe('held');
    await expect
      .poll(() => heir.ingressQueue(address).claimNext(), PATIENT)
      .toMatchObject({ id: 'a' });
  });
});
