import { readFileSync } from 'node:fs';
import { postgresStore } from 'hawser/postgres';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { escapeText } from '../../src/core/json.ts';
import { laneOf } from '../../src/core/lanes.ts';
import { keyOf, ownLaneKey } from '../../src/stores/postgres/keys.ts';
import { SCHEMA } from '../stores/fixture-bot.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';

const FORMAT_1 = new URL('../stores/fixtures/postgres-1.sql', import.meta.url);
const INBOX = { channel: 'fixture', accountId: 'default', direction: 'in' } as const;
const ACCOUNT = '["fixture","default"]';

const CONVERSATIONS = [
  { id: 'general' },
  { id: 'general', kind: 'channel', threadId: '' },
  { id: '42', kind: 'private' },
  { id: 'a/b:c%2F', kind: 'group', threadId: '7/8' },
  { id: 'é\0"\\😀\ud800\n\\', threadId: '\\u0000\u2028\x7f' },
] as const;

const NOT_OURS = [
  'no JSON but "conversation"',
  '"conversation"',
  '["conversation"]',
  '{"conversation":"a"}',
  `${'['.repeat(100_000)}"conversation"`,
];

describeWithPostgres('a store of release 0.1.0', (server) => {
  /** The fixture has that release's own functions. The first call of `store` migrates it. */
  async function openReleased() {
    const { url, schema } = server.fresh();
    await sql(url, readFileSync(FORMAT_1, 'utf8').replaceAll(SCHEMA, schema));
    const old = new pg.Pool({ connectionString: url });
    const store = postgresStore({ url, schema });
    onTestFinished(() => store.close().then(() => old.end()));
    let batch = 0;

    /** Admits a row with the statement that a host of 0.1.0 sends. */
    function admit(id: string, { out = 0, lane = 'lane', payload = '0', ...more } = {}) {
      const queue = { account: ACCOUNT, out };
      const row = { n: 1, key: id, lane, lane_key: lane && keyOf(lane), payload, ...more };
      const request = {
        accounts: [],
        locks: [{ ...queue, lanes: [row.lane_key], ids: [] }],
        calls: [{ ...queue, name: 'append', now: 0, rows: [row] }],
      };
      const values = ['old host', ++batch, 10_000, JSON.stringify(request)];
      return old.query(`CALL ${schema}.committed(${schema}.run($1, $2, $3, $4))`, values);
    }
    const query = async (text) => (await old.query(text.replaceAll('~.', `${schema}.`))).rows;
    return { store, inbox: store.queue(INBOX), old, schema, admit, query };
  }

  test('its sends learn which conversation they are about', async () => {
    const { store, admit, query } = await openReleased();
    const payloads = [
      ...CONVERSATIONS.map((conversation) => JSON.stringify({ text: '\0', conversation })),
      ...NOT_OURS,
    ];
    for (const [n, payload] of payloads.entries()) await admit(`new ${n}`, { out: 1, payload });
    await store.acquire();
    const rows = await query(`SELECT about FROM ~.items WHERE key LIKE 'new %' ORDER BY seq`);
    expect(rows.map(({ about }) => about)).toEqual([
      ...CONVERSATIONS.map((conversation) => escapeText(laneOf(conversation))),
      ...NOT_OURS.map(() => null),
    ]);
  });

  test('a long lane gets its name back, and is erased with its control rows', async () => {
    const { inbox, admit, query } = await openReleased();
    const lane = `room/${'x'.repeat(300)}`;
    await admit('long', { lane });
    for (const [id, target] of Object.entries({ 'stop long': keyOf(lane), 'stop short': 'room/1' }))
      await admit(id, { lane: null, lane_key: ownLaneKey(id), control: true, target });
    await query(`INSERT INTO ~.lane_states VALUES ('${keyOf(lane)}', 2, '0')`);
    expect((await inbox.lanesWithState({ limit: 99 })).lanes).toContain(lane);

    const erasure = { lane: 'room', destination: 'room', includesUnmarked: false };
    await inbox.forget({ now: 0, erasure });
    expect(await inbox.laneState({ lane })).toBeUndefined();
    for (const id of ['long', 'stop long', 'stop short'])
      expect(await inbox.find({ id })).toMatchObject({ state: 'completed' });
  });

  test('only a discarded event loses its progress', async () => {
    const { store, query } = await openReleased();
    await query(`UPDATE ~.items SET progress = '{}' WHERE state = 'completed'`);
    await query(`UPDATE ~.items SET reason = 'discarded' WHERE state = 'completed' AND queue = 3`);
    await store.acquire();
    expect(
      await query(`SELECT id FROM ~.items WHERE state = 'completed' AND progress IS NULL`),
    ).toEqual([{ id: 'discarded/discarded' }]);
  });

  test('a host that still runs is told to upgrade, even in a write that waited for the migration', async () => {
    const { store, inbox, old, schema, admit, query } = await openReleased();
    await admit('before');
    const waiting = async () =>
      (
        await query(`SELECT FROM pg_stat_activity WHERE wait_event = 'relation' AND (
        query LIKE '%${schema}.run(%' OR query LIKE '%LOCK TABLE hosts%')`)
      ).length;
    const reader = await old.connect();
    await reader.query(`BEGIN; SELECT FROM ${schema}.items`);
    const migrating = store.acquire();
    await expect.poll(waiting).toBe(1);
    const during = admit('during').catch((error) => error.message);
    await expect.poll(waiting).toBe(2);
    await reader.query('COMMIT').finally(() => reader.release());
    await migrating;

    expect(await during).toContain('Upgrade Hawser');
    await expect(admit('after')).rejects.toThrow('Upgrade Hawser');
    const found = await Promise.all(['before', 'during', 'after'].map((id) => inbox.find({ id })));
    expect(found.map((row) => row?.state)).toEqual(['pending', undefined, undefined]);
  });
});
