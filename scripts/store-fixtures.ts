// Makes the fixtures of the current store formats: backups of a real bot, taken in the midst of its
// work. A fixture that exists is left alone, since it stands for stores that users have.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { PlatformMessageRejectedError } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import type { Store } from '../src/core/store.ts';
import { MIGRATIONS as POSTGRES } from '../src/stores/postgres/schema.ts';
import { Database } from '../src/stores/sqlite/database.ts';
import { MIGRATIONS as SQLITE } from '../src/stores/sqlite/schema.ts';
import { ODD_ID, OLD_IDS, SCHEMA, startFixtureBot } from '../test/stores/fixture-bot.ts';
import { addEffects } from '../test/stores/fixture-effects.ts';
import { findBin, startCluster } from '../test/support/postgres-cluster.ts';

const FOLDER = fileURLToPath(new URL('../test/stores/fixtures', import.meta.url));
const DEADLINE_MS = 60_000;

/** Time stands still, so no wait ends while a fixture is made, and all have ended when it is opened. */
const clock = { now: () => Date.UTC(2025, 0, 1), setTimeout, clearTimeout };

async function until(isDone: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + DEADLINE_MS; !(await isDone()); await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`The bot never got as far as: ${String(isDone)}`);
  }
}

/** Leaves a bot running, with a turn and a send that never end. */
async function fill(store: Store): Promise<void> {
  const account = { channel: 'fixture', accountId: 'default' };
  const inbox = store.queue({ ...account, direction: 'in' });
  const outbox = store.queue({ ...account, direction: 'out' });
  const hanging: string[] = [];
  const hang = (text: string) => new Promise(() => hanging.push(text));

  function beforeTurn(text: string): unknown {
    if (['dead', 'discarded', 'waiting'].includes(text)) throw new Error('The handler failed.');
    return text === 'claimed' && hang(text);
  }

  function beforeSend(text: string): unknown {
    if (text === '#1 parked') throw new Error('The link broke.');
    if (text === '#1 refused') throw new PlatformMessageRejectedError('Not allowed.');
    if (text === 'second part')
      throw new PlatformMessageRejectedError('Busy.', { retryable: true });
    return text === '#1 in flight' && hang(text);
  }

  const script = { store, clock, beforeTurn, beforeSend };
  const first = await startFixtureBot({ ...script, retryPolicy: { maxAttempts: 1 } });
  await Promise.all(OLD_IDS.map((id) => first.say('old', '', id)));
  await first.say('done', 'done', ODD_ID);
  for (const text of ['dead', 'discarded', 'parked', 'refused']) await first.say(text, text);
  await until(async () => (await inbox.count({})).backlog + (await outbox.count({})).backlog === 0);
  await inbox.discard({ now: clock.now(), id: 'discarded/discarded' });
  await first.runtime.stop();

  const second = await startFixtureBot(script);
  for (const text of ['answered', 'claimed', 'pending']) await second.say('busy', text);
  for (const text of ['waiting', 'behind']) await second.say('retrying', text);
  for (const text of ['one part second part third part', 'unsent']) await second.say('long', text);
  await second.say('flight', 'in flight');
  await second.advance('other', '42');
  await until(async () => {
    const held = [...(await inbox.lanes({ limit: 9 })), ...(await outbox.lanes({ limit: 9 }))];
    const depths = held.map(({ state, depth }) => `${state} ${depth}`).sort();
    return hanging.length === 2 && depths.join() === 'claimed 1,claimed 2,waiting 2,waiting 2';
  });
  await until(async () => (await outbox.count({})).backlog === 3);
}

async function makeSqlite(target: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'hawser-fixture-'));
  const path = join(folder, 'bot.db');
  const store = sqliteStore({ path });
  await addEffects(store);
  await fill(store);
  new Database(path).run('VACUUM INTO ?', target);
  rmSync(folder, { recursive: true });
}

async function makePostgres(target: string): Promise<void> {
  const cluster = await startCluster();
  try {
    const store = postgresStore({ url: cluster.url, schema: SCHEMA });
    await addEffects(store);
    // Its claims can then be recovered at once, whatever the database's clock says.
    await store.close();
    await fill(store);
    const options = ['--schema', SCHEMA, '--no-owner', '--rows-per-insert=1000', cluster.url];
    const dump = execFileSync(join(findBin()!, 'pg_dump'), options, { encoding: 'utf8' });
    // Without psql's own commands, any client can load it.
    writeFileSync(target, dump.replace(/^\\(un)?restrict .*\n/gm, ''));
  } finally {
    await cluster.remove();
  }
}

for (const [name, make] of [
  [`sqlite-${SQLITE.length}.sqlite`, makeSqlite],
  [`postgres-${POSTGRES.length}.sql`, makePostgres],
] as const) {
  const target = join(FOLDER, name);
  const isNew = !existsSync(target);
  if (isNew) await make(target);
  console.log(`${name} ${isNew ? 'was made' : 'exists'}.`);
}
process.exit();
