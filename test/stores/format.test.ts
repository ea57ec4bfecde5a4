import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOperator } from 'hawser/inspector';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import type { Store } from '../../src/core/store.ts';
import { copyFromSqlite } from '../../src/stores/postgres/copy.ts';
import { createDatabase } from '../../src/stores/postgres/database.ts';
import { toSettings } from '../../src/stores/postgres/options.ts';
import { migrate, MIGRATIONS as POSTGRES } from '../../src/stores/postgres/schema.ts';
import { MIGRATIONS as SQLITE } from '../../src/stores/sqlite/schema.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';
import { ODD_ID, OLD_IDS, SCHEMA, startFixtureBot } from './fixture-bot.ts';
import { finishEffects } from './fixture-effects.ts';

/** The SHA-256 of each released migration. A change of format adds a line, and edits none. */
const RELEASED = {
  sqlite: [
    '9a4ab49a9aa7c0e0177897d9d2332a236e95ba86c8d44e011145155df572c889',
    '726cec473d066d57fb01aaa0dc2dd8d7abe48de88ef52b3dab8edf56454cd236',
  ],
  postgres: [
    'f509585ad8bcae31b7742390f2e1e0c42cdd39870774999202814e854b53b7e8',
    '13e4169110651f081e96835a2018569584d0924f8a74a72011d9e093d1afb06c',
  ],
};

const formats = (migrations: readonly string[]) => migrations.map((_, index) => index + 1);
const fixture = (name: string) => new URL(`fixtures/${name}`, import.meta.url);

function copyOfSqlite(format: number) {
  const path = join(tempFolder(), 'bot.db');
  copyFileSync(fixture(`sqlite-${format}.sqlite`), path);
  return path;
}

async function finishWork(store: Store) {
  const accounts = async () => (await store.accounts()).filter((a) => a.channel === 'fixture');
  const operator = createOperator(store);
  async function letters() {
    const found = [];
    for await (const letter of operator.letters()) found.push(letter);
    return found;
  }
  const setAside = async () =>
    (await letters()).map((l) => `${l.direction} ${l.conversation}: ${l.reason}`).sort();
  async function backlog() {
    const [{ inbox, outbox }] = await accounts();
    return inbox.backlog + outbox.backlog;
  }

  expect(await accounts()).toMatchObject([
    { inbox: { backlog: 4, failed: 1 }, outbox: { backlog: 3, failed: 2 } },
  ]);
  const bot = await startFixtureBot({ store });
  onTestFinished(() => bot.runtime.stop());
  expect([await bot.cursor(), await bot.cursor('other')]).toEqual(['in flight', '42']);

  await expect.poll(backlog).toBe(0);
  expect(bot.sent).toEqual({
    busy: ['#2 claimed', '#3 pending'],
    retrying: ['#1 waiting', '#2 behind'],
    long: ['second part', 'third part', '#2 unsent'],
  });
  expect(await setAside()).toEqual([
    'in dead: retry-limit-exceeded',
    'out flight: parked',
    'out parked: parked',
    'out refused: rejected',
  ]);

  await Promise.all(OLD_IDS.map((id) => bot.say('old', 'repeat', id)));
  await bot.say('done', 'repeat', ODD_ID);
  for (const id of ['dead', 'discarded']) await bot.say(id, 'repeat', id);
  await bot.say('done', 'new');
  for (const letter of await letters()) await operator.retry(letter);
  await expect.poll(backlog).toBe(0);
  expect(bot.heard.sort()).toEqual(['behind', 'claimed', 'dead', 'new', 'pending', 'waiting']);
  expect(bot.sent).toMatchObject({
    done: ['#2 new'],
    dead: ['#1 dead'],
    parked: ['#1 parked'],
    refused: ['#1 refused'],
    flight: ['#1 in flight'],
  });
  const finished = { backlogBytes: 0, failed: 0 };
  expect(await accounts()).toMatchObject([{ inbox: finished, outbox: finished }]);
}

async function finishAllWork(store: Store, format: number) {
  if (format > 1) await finishEffects(store);
  await finishWork(store);
}

test('a released migration is never edited', () => {
  const digest = (text: string) => createHash('sha256').update(text).digest('hex');
  expect(
    { sqlite: SQLITE.map(digest), postgres: POSTGRES.map(digest) },
    'Stores that exist will not run it again. See "Adding a migration" in CONTRIBUTING.md',
  ).toEqual(RELEASED);
});

test.each(formats(SQLITE))('a bot finishes the work in a SQLite store of format %i', (format) =>
  finishAllWork(sqliteStore({ path: copyOfSqlite(format) }), format),
);

describeWithPostgres('on PostgreSQL', (server) => {
  test.each(formats(POSTGRES))(
    'a bot finishes the work in a store of format %i',
    async (format) => {
      const { url, schema } = server.fresh();
      const dump = readFileSync(fixture(`postgres-${format}.sql`), 'utf8');
      await sql(url, dump.replaceAll(SCHEMA, schema));
      await finishAllWork(postgresStore({ url, schema }), format);
    },
  );

  test.each(formats(SQLITE))('and in the copy of a SQLite store of format %i', async (format) => {
    const options = server.fresh();
    const db = createDatabase(toSettings(options));
    await migrate(db);
    await copyFromSqlite(db, copyOfSqlite(format)).finally(() => db.end());
    await finishAllWork(postgresStore(options), format);
  });
});
