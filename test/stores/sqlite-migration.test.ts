import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { escapeText } from '../../src/core/json.ts';
import { laneOf } from '../../src/core/lanes.ts';
import { Database } from '../../src/stores/sqlite/database.ts';
import { tempFolder } from '../support/folder.ts';

/** A store of format 1, with a connection that has it open as 0.1.0 would. The first call migrates it. */
function openReleased() {
  const path = join(tempFolder(), 'bot.db');
  copyFileSync(new URL('fixtures/sqlite-1.sqlite', import.meta.url), path);
  const [old, store] = [new Database(path), sqliteStore({ path })];
  old.exec('PRAGMA journal_mode = WAL');
  onTestFinished(() => store.close().then(() => old.close()));
  const queueOf = (direction: string) =>
    old.value<number>('SELECT queue FROM queues WHERE direction = ?', direction)!;
  return { old, store, inbox: queueOf('in'), outbox: queueOf('out') };
}

const INSERT_ITEM = `INSERT INTO items VALUES (?, ?, 'id', 'lane', ?, 0, 0, ?)`;
const INSERT_FAILURE = `
  INSERT INTO failures VALUES (?, ?, 'id', 'lane', ?, 0, 1, 0, 'error', 0, 'bad', NULL, ?)`;

const CONVERSATIONS = [
  { id: 'general' },
  { id: 'general', kind: 'channel', threadId: '' },
  { id: '42', kind: 'private' },
  { id: 'a/b:c%2F', kind: 'group', threadId: '7/8' },
  { id: 'é\0"\\😀\ud800\n', threadId: '\u2028\x7f' },
] as const;

const NOT_OURS = [
  'no JSON',
  '0',
  'null',
  '[]',
  '{"conversation":"a","message":{"conversation":{"id":1}}}',
];

test('sends and control rows learn which conversation they are about', async () => {
  const { old, store, inbox, outbox } = openReleased();
  const expected: (string | null)[] = [];
  function add(queue: number, control: number, payload: string, about: string | null) {
    for (const insert of [INSERT_ITEM, INSERT_FAILURE])
      old.run(insert, 1e6 + expected.push(about), queue, control, payload);
  }
  for (const conversation of CONVERSATIONS) {
    const about = escapeText(laneOf(conversation));
    add(outbox, 0, JSON.stringify({ conversation }), about);
    add(inbox, 1, JSON.stringify({ message: { conversation } }), about);
    add(inbox, 0, JSON.stringify({ conversation, message: { conversation } }), null);
  }
  for (const payload of NOT_OURS) {
    add(outbox, 0, payload, null);
    add(inbox, 1, payload, null);
  }
  const rows = await store.query(`SELECT seq, about FROM hawser_items WHERE seq > 1e6
    UNION ALL SELECT seq, about FROM hawser_failures WHERE seq > 1e6 ORDER BY seq`);
  expect(rows.map(({ about }) => about)).toEqual(expected);
});

test("a conversation's sends from 0.1.0 are erased with it", async () => {
  const { store } = openReleased();
  const account = { channel: 'fixture', accountId: 'default' };
  const outbox = store.queue({ ...account, direction: 'out' });
  const unsent = () => outbox.list({ state: 'unfinished', lane: 'long', limit: 9 });
  expect(await unsent()).toHaveLength(2);
  const erasure = { lane: 'long', destination: 'long', includesUnmarked: false };
  await store.queue({ ...account, direction: 'in' }).forget({ now: 0, erasure });
  expect(await unsent()).toEqual([]);
});

test('only a discarded event loses its progress', async () => {
  const { old, store, inbox, outbox } = openReleased();
  const insert = `INSERT INTO tombstones VALUES (?, ?, 'id', 'lane', 0, 1, 0, ?, '{}')`;
  old.run(insert, inbox, 1e6 + 1, 'discarded');
  old.run(insert, inbox, 1e6 + 2, null);
  old.run(insert, outbox, 1e6 + 3, 'discarded');
  const rows = await store.query('SELECT * FROM hawser_tombstones WHERE seq > 1e6 ORDER BY seq');
  expect(rows.map(({ progress }) => progress)).toEqual([null, '{}', '{}']);
});

test('a process of 0.1.0 that only adds rows cannot add one after the migration', async () => {
  const { old, store, inbox } = openReleased();
  old.run(INSERT_ITEM, 1e6, inbox, 0, '0');
  await store.acquire();
  expect(() => old.run(INSERT_ITEM, 1e6 + 1, inbox, 0, '0')).toThrow('no such table: items');
  // Each of its calls begins by looking its queue up.
  expect(() => old.get('SELECT queue FROM queues')).toThrow('no such table: queues');
});
