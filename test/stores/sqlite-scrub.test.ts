import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import type { Store } from '../../src/core/store.ts';
import { Database } from '../../src/stores/sqlite/database.ts';
import { tempFolder } from '../support/folder.ts';
import { describeDrivers, startStoreProcess } from '../support/store-process.ts';

const KINDS =
  'completed dead sent unsent state timer shared result progress step claimed control file name';

/** Stores a secret of each kind for the lane `a`. It runs in another process, so it names nothing outside itself. */
async function fill(store: Store) {
  const secret = (kind: string) => JSON.stringify(`secret-${kind};`.repeat(700));
  const row = (id: string) => ({ id, lane: 'a', about: 'a', payload: secret(id) });
  const [inbox, outbox] = (['in', 'out'] as const).map((direction) =>
    store.queue({ channel: 'test', accountId: 'a', direction }),
  );
  async function settle(queue: typeof inbox, settlement) {
    const claim = { limit: 1, leaseMs: 1e9 };
    const [{ token }] = (await queue.exchange({ now: 0, writes: [], claim })).claims;
    await queue.exchange({ now: 0, writes: [{ token, settlement }] });
  }

  const rows = [
    ...['completed', 'dead', 'claimed'].map(row),
    { ...row('control'), control: true },
    { id: 'other', lane: 'b', payload: secret('kept') },
  ];
  await inbox.append({ now: 0, entries: rows.map((each) => ({ row: each })) });
  const effects = {
    laneState: secret('state'),
    outbound: [
      row('sent'),
      { ...row('unsent'), files: [{ id: 'f', bytes: Buffer.from(secret('file')) }] },
    ],
    timers: [{ kind: 'timer', name: 't', timer: { id: 't', payload: secret('timer') } }],
    shared: { reads: [], writes: [{ key: 'a:secret-key;', value: secret('shared') }] },
    results: [{ value: secret('result'), keepUntil: 1e15 }],
  };
  await settle(inbox, { kind: 'complete', effects });
  await settle(inbox, { kind: 'fail', reason: 'bad', message: secret('error') });
  const steps = [{ name: 's', value: secret('step') }];
  await settle(inbox, { kind: 'hold', progress: secret('progress'), effects: { steps } });
  const result = { id: 'secret-name;', value: '0', keepUntil: 1e15 };
  await settle(outbox, { kind: 'complete', effects: { results: [result] } });
}

const FORGET_AND_SCRUB = `
  const erasure = { lane: 'a', destination: 'a', includesUnmarked: false, sharedPrefix: 'a:' };
  await store.queue({ channel: 'test', accountId: 'a', direction: 'in' }).forget({ now: 0, erasure });
  await store.scrub()`;

function secretsIn(path: string) {
  const bytes = [path, `${path}-wal`].map((file) => readFileSync(file, 'latin1')).join();
  return new Set(Array.from(bytes.matchAll(/secret-([a-z]+);/g), ([, kind]) => kind));
}

describeDrivers((node) => {
  test.each(['the owner', 'another process'])(
    'after %s has scrubbed it, no file holds what was erased or completed',
    async (who) => {
      const path = join(tempFolder(), 'bot.db');
      const owner = startStoreProcess(node, path);
      await owner.run(`await (${String(fill)})(store)`);
      expect([...secretsIn(path)]).toEqual(
        expect.arrayContaining([...KINDS.split(' '), 'key', 'error']),
      );
      await (who === 'the owner' ? owner : startStoreProcess(node, path)).run(FORGET_AND_SCRUB);
      expect([...secretsIn(path)]).toEqual(['kept']);
      await owner.enqueue('after');
      expect(await owner.ids()).toEqual(['after']);
    },
  );

  test('an owner that keeps writing loses nothing while another process shrinks the file', async () => {
    const path = join(tempFolder(), 'bot.db');
    const [owner, other] = [startStoreProcess(node, path), startStoreProcess(node, path)];
    await owner.acquire();
    await owner.run(`globalThis.writing = (async () => {
      let count = 0;
      while (!globalThis.isDone) {
        await queue.enqueue('e' + count, 'x'.repeat(5000)).then(() => count++, (error) => {
          if (error.code !== 'store_locked') throw error;
        });
        await new Promise((resolve) => setTimeout(resolve));
      }
      return count;
    })()`);
    await other.run(`for (let n = 0; n < 8; n++) {
      await store.query('CREATE TABLE filler AS SELECT randomblob(3000000)');
      await store.scrub();
      await store.query('DROP TABLE filler');
      await store.scrub();
    }`);
    const count = await owner.run('globalThis.isDone = true; return writing');
    expect(await owner.run('return queue.rows.count({})')).toMatchObject({ backlog: count });
    expect(await owner.run(`return store.query('PRAGMA integrity_check')`)).toEqual([
      { integrity_check: 'ok' },
    ]);
  });

  test('a store that grows right after a scrub has shrunk it is not taken for lost', async () => {
    const { run } = startStoreProcess(node, join(tempFolder(), 'bot.db'));
    const fill = `store.query('CREATE TABLE filler AS SELECT randomblob(500000)')`;
    await run(`await ${fill}; await store.scrub(); await store.query('DROP TABLE filler')`);
    await run(`await Promise.all([store.scrub(), ${fill}])`);
    expect(await run(`return store.query('SELECT count(*) AS n FROM filler')`)).toEqual([{ n: 1 }]);
  });
});

test('a scrub that a reader keeps from finishing says so', async () => {
  const path = join(tempFolder(), 'bot.db');
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  await store.acquire();
  const reader = new Database(path);
  onTestFinished(() => reader.close());
  reader.exec('BEGIN; SELECT * FROM hawser_store');
  const message = expect.stringContaining('deleted content is still in its files');
  await expect(store.scrub()).rejects.toMatchObject({ code: 'store_locked', message });
  reader.exec('COMMIT');
  await store.scrub();
});

test('a scrub creates no store', async () => {
  const path = join(tempFolder(), 'bot.db');
  const store = sqliteStore({ path });
  await store.scrub().finally(() => store.close());
  expect(existsSync(path)).toBe(false);
});
