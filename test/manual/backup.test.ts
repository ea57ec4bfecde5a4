import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it, onTestFinished } from 'vitest';
import type { Store } from '../../src/core/store.ts';
import { startFixtureBot } from '../stores/fixture-bot.ts';
import { root, startChild, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { findBin } from '../support/postgres-cluster.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';
import { readSnippets } from './pages.ts';

const ACCOUNT = { channel: 'fixture', accountId: 'default' };
const snippets = readSnippets(root, 'docs/store.md');

/** Backs up a running bot, kills it once it has gone further, and restores, all by the page. */
async function backUpAndRestore(engine: string, cwd: string, open: () => Store, DATABASE_URL = '') {
  const env = { DATABASE_URL, PATH: [findBin(), process.env.PATH].filter(Boolean).join(delimiter) };
  async function follow(step: string) {
    const { code: script } = snippets.find(({ name }) => name === `${step}-${engine}.sh`)!;
    const { code, all } = await startChild('sh', ['-ec', script], { cwd, env }).exited;
    expect({ code, all }).toEqual({ code: 0, all: '' });
  }

  const jiti = `${root}node_modules/jiti/lib/jiti-cli.mjs`;
  const bot = startNode([jiti, `${root}test/manual/stuck-bot.ts`], { cwd, env });
  await Promise.all([bot.printed('handling claimed'), bot.printed('handling unsent')]);
  const store = open();
  const outbox = store.queue({ ...ACCOUNT, direction: 'out' });
  await expect
    .poll(() => outbox.lanes({ limit: 9 }))
    .toMatchObject([{ state: 'waiting' }])
    .finally(() => store.close());

  await follow('backup');
  bot.process.stdin.end();
  await bot.printed('stored later');
  await bot.kill();
  await follow('restore');
}

async function expectFinishedWork(store: Store) {
  const bot = await startFixtureBot({ store });
  onTestFinished(() => bot.runtime.stop());
  expect(await bot.cursor()).toBe('unsent');
  await expect
    .poll(() => store.accounts())
    .toMatchObject([{ inbox: { backlog: 0, failed: 0 }, outbox: { backlog: 0, failed: 0 } }]);
  expect(bot.heard).toEqual(['claimed', 'pending']);
  expect(bot.sent).toEqual({ busy: ['#2 claimed', '#3 pending'], slow: ['#1 unsent'] });
}

describeWith('sqlite3', "the manual's commands for SQLite", () => {
  it('restore a bot to the moment of its backup, and keep the old store', async () => {
    const cwd = tempFolder();
    const open = () => sqliteStore({ path: join(cwd, 'bot.db') });
    await backUpAndRestore('sqlite', cwd, open);
    expect(existsSync(join(cwd, 'old/bot.db-wal'))).toBe(true);
    await expectFinishedWork(open());
  });
});

describeWithPostgres(
  "the manual's commands for PostgreSQL",
  (server) => {
    it('restore a bot to the moment of its backup, and keep the old store', async () => {
      const open = () => postgresStore({ url: server.url });
      await backUpAndRestore('postgres', tempFolder(), open, server.url);
      const kept = await sql(server.url, 'SELECT id FROM hawser_old.items');
      expect(kept).toContainEqual({ id: 'other/later' });
      await expectFinishedWork(open());
    });
  },
  // The page names the default schema, which a shared server cannot lend.
  { ownCluster: true },
);
