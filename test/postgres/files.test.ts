import { postgresStore } from 'hawser/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { fileOf, Probe } from '../../src/testing/store-conformance/probe.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';

const FILES = Array.from({ length: 8 }, (_, n) => fileOf(Buffer.alloc(3000, n)));

describeWithPostgres('files on PostgreSQL', (server) => {
  test('hosts that add and free the same files at once lose none, leak none and do not deadlock', async () => {
    const { url, schema } = server.fresh();

    async function run(host: number) {
      const store = postgresStore({ url, schema });
      onTestFinished(() => store.close());
      const outbox = new Probe(store, `${host}`, 'out');
      for (let round = 0; round < 25; round++) {
        // A call for each file, in an order that differs between the hosts.
        const files = host % 2 ? FILES : FILES.toReversed();
        const ids = files.map((_, n) => `${round} ${n}`);
        await Promise.all(
          files.map((file, n) => outbox.append([{ id: ids[n], payload: '0', files: [file] }])),
        );
        const { id, bytes } = FILES[round % FILES.length];
        expect(await outbox.queue.file({ id })).toEqual(bytes);
        await Promise.all(ids.map((each) => outbox.queue.withdraw({ id: each })));
      }
    }

    await Promise.all([0, 1, 2].map(run));
    const left = `SELECT id FROM ${schema}.files UNION ALL SELECT item FROM ${schema}.file_uses`;
    expect(await sql(url, left)).toEqual([]);
  });
});
