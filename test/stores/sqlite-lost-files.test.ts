import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { webhook } from 'hawser/adapters/webhook';
import { sqliteStore } from 'hawser/sqlite';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { describeWith } from '../support/programs.ts';
import { describeDrivers, startStoreProcess } from '../support/store-process.ts';

const SECRET = `whsec_${btoa('a secret of thirty-two letters..')}`;

async function post(port: number, id: string) {
  const [body, now] = [JSON.stringify({ id }), new Date()];
  const headers = {
    'webhook-id': id,
    'webhook-timestamp': `${Math.floor(now.getTime() / 1000)}`,
    'webhook-signature': new Webhook(SECRET).sign(id, now, body),
  };
  return (await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', headers, body })).status;
}

async function idsIn(path: string) {
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  const rows = await store.ingressQueue({ channel: 'test' }).listUnfinished({ limit: 1_000_000 });
  return rows.map(({ id }) => id);
}

/** Stops the worker's timers, so that the store touches its files only during a call. */
const NO_WORKER_TIMERS = `
  const later = setTimeout;
  if (!require('node:worker_threads').isMainThread) setTimeout = (run) => later(run, 2 ** 30);`;

/** An owner with one row in its database, and one in its log. */
async function startOwner(node = process.execPath) {
  const path = join(tempFolder(), 'bot.db');
  const preload = join(tempFolder({ 'preload.cjs': NO_WORKER_TIMERS }), 'preload.cjs');
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
  const owner = startStoreProcess(node, path, env);
  await owner.enqueue('old');
  await owner.run('await store.close(); await store.acquire()');
  await owner.enqueue('new');
  return { owner, path };
}

function replace(file: string) {
  copyFileSync(file, `${file}.copy`);
  renameSync(`${file}.copy`, file);
}

const ACTS = {
  removed: (file: string) => rmSync(file),
  renamed: (file: string) => renameSync(file, `${file}.moved`),
  replaced: replace,
  'cut short': (file: string) => truncateSync(file),
};

describeDrivers((node) => {
  // The last column is where the acknowledged rows are afterwards, unless they were destroyed.
  test.each([
    ['bot.db', 'removed', undefined],
    ['bot.db', 'renamed', 'bot.db.moved'],
    ['bot.db', 'replaced', 'bot.db'],
    ['bot.db', 'cut short', undefined],
    ['bot.db-wal', 'removed', 'bot.db'],
    ['bot.db-wal', 'replaced', 'bot.db'],
    ['bot.db-wal', 'cut short', undefined],
    ['bot.db-shm', 'removed', 'bot.db'],
    ['bot.db-shm', 'cut short', 'bot.db'],
  ] as const)('nothing is acknowledged once %s is %s', async (name, act, survivor) => {
    const { owner, path } = await startOwner(node);
    const file = join(dirname(path), name);
    ACTS[act](file);
    const lost = { code: 'store_lost', message: expect.stringMatching(`${file} was .*${act}`) };
    await expect(owner.enqueue('refused')).rejects.toMatchObject(lost);
    await expect(owner.enqueue('refused too')).rejects.toMatchObject(lost);
    await owner.kill();
    if (survivor) expect(await idsIn(join(dirname(path), survivor))).toEqual(['old', 'new']);
  });

  test('an index that is emptied during commits loses nothing, even if that ends the process', async () => {
    const { owner, path } = await startOwner(node);
    const writing = owner.run(`for (let n = 0; ; n++) {
      await queue.enqueue('row-' + n, {});
      console.log('row-' + n);
    }`);
    const ending = writing.catch(async ({ code }) => code ?? (await owner.exited).signal);
    await owner.printed('row-3\n');
    truncateSync(`${path}-shm`);
    expect(['store_lost', 'SIGBUS']).toContain(await ending);
    const { stdout } = await owner.kill();
    const acknowledged = ['old', 'new', ...stdout.match(/^row-\d+$/gm)!];
    expect((await idsIn(path)).slice(0, acknowledged.length)).toEqual(acknowledged);
  });

  test('a log that is removed just before a kill is still saved', async () => {
    const { owner, path } = await startOwner(node);
    rmSync(`${path}-wal`);
    await owner.kill();
    expect(await idsIn(path)).toEqual(['old', 'new']);
  });

  test('a store that has lost its log leaves alone what others write afterwards', async () => {
    const { owner, path } = await startOwner(node);
    rmSync(`${path}-wal`);
    await expect(owner.enqueue('refused')).rejects.toMatchObject({ code: 'store_lost' });
    const next = startStoreProcess(node, path);
    await next.acquire();
    await next.enqueue('next');
    await next.kill();
    await owner.run('await store.close()');
    expect(await owner.ids()).toEqual(['old', 'new', 'next']);
  });
});

test('an older copy of the log, put in its place, takes nothing back', async () => {
  const { owner, path } = await startOwner();
  copyFileSync(`${path}-wal`, `${path}.copy`);
  await owner.enqueue('newest');
  renameSync(`${path}.copy`, `${path}-wal`);
  await expect(owner.enqueue('refused')).rejects.toMatchObject({ code: 'store_lost' });
  await owner.kill();
  expect(await idsIn(path)).toEqual(['old', 'new', 'newest']);
});

test('a log that was emptied is noticed even if it has grown back', async () => {
  const { owner, path } = await startOwner();
  writeFileSync(`${path}-wal`, Buffer.alloc(statSync(`${path}-wal`).size), { flag: 'r+' });
  await expect(owner.enqueue('refused')).rejects.toMatchObject({ code: 'store_lost' });
});

describeWith('sqlite3', 'beside the sqlite3 shell', () => {
  test('files that another program rightly shrinks are not taken for lost', async () => {
    const { owner, path } = await startOwner();
    const shrink = 'PRAGMA wal_checkpoint(TRUNCATE)';
    const shell = (sql: string) => execFileSync('sqlite3', ['-cmd', '.timeout 5000', path, sql]);
    shell(`CREATE TABLE filler AS SELECT zeroblob(500000); ${shrink}`);
    await owner.enqueue('grown');
    const grown = statSync(path).size;
    shell(`DROP TABLE filler; VACUUM; ${shrink}`);
    expect(statSync(path).size).toBeLessThan(grown);
    await owner.enqueue('shrunk');
    expect(await owner.ids()).toEqual(['old', 'new', 'grown', 'shrunk']);
  });

  test('a process that only adds rows notices that its log has been deleted', async () => {
    const path = join(tempFolder(), 'bot.db');
    const producer = startStoreProcess(process.execPath, path);
    await producer.enqueue('kept');
    await producer.run('fs.readFileSync(path)');
    execFileSync('sqlite3', [path, 'SELECT count(*) FROM hawser_items']);
    await expect(producer.enqueue('refused')).rejects.toMatchObject({ code: 'store_lost' });
    await producer.kill();
    expect(await idsIn(path)).toEqual(['kept']);
  });
});

test('a bot whose handler copies the data folder loses nothing to a command and a kill', async () => {
  const port = await freePort();
  const cwd = tempFolder({
    'data/.keep': '',
    'hawser.yaml': `{ store: data/bot.db, handler: bot.mjs, adapters: { webhook: { port: ${port}, secret: "${SECRET}" } } }`,
    'bot.mjs': `import fs from 'node:fs';
      export default async function (message) {
        console.log('heard', message.id);
        if (process.env.FINISH) return;
        fs.cpSync('data', 'copy', { recursive: true });
        console.log('copied');
        await new Promise(() => {});
      }`,
  });
  const bot = startHawser(['run', 'hawser.yaml'], { cwd });
  await bot.printed('"Running');
  await post(port, 'first');
  await bot.printed('copied');
  const { stdout } = await startHawser(['status', 'hawser.yaml'], { cwd }).exited;

  const ids = Array.from({ length: 10 }, (_, n) => `later-${n}`);
  for (const id of ids) expect(await post(port, id)).toBe(204);
  await bot.kill();
  const next = startHawser(['run', 'hawser.yaml'], { cwd, env: { FINISH: '1' } });
  await next.printed('"Running');
  await post(port, 'last');
  await next.printed('heard last');
  expect(next.output.stdout.match(/(?<=^heard ).*/gm)).toEqual(['first', ...ids, 'last']);
  expect(stdout).toContain(`${bot.process.pid}`);
});

test('an idle bot whose files are removed turns unhealthy, says why, and refuses messages', async () => {
  const port = await freePort();
  const { runtime, folder, log } = await startBot(webhook({ port, secret: SECRET }));
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { force: true });
  await expect.poll(() => runtime.status().healthy, { timeout: 5000 }).toBe(false);
  expect(log.join()).toMatch(/"error".*bot\.db was removed/);
  expect(await post(port, 'refused')).toBeGreaterThanOrEqual(500);
  expect(readdirSync(folder)).toEqual([]);
});

async function warningsAtStart(folder: string) {
  const { log } = await startBot(webhook({ port: await freePort(), secret: SECRET }), { folder });
  return log.filter((line) => line.startsWith('["warn"'));
}

test.each(['cut short', 'removed'] as const)(
  'a database that was %s beside its log draws a warning, and the log is kept',
  async (act) => {
    const { owner, path } = await startOwner();
    await owner.kill();
    const log = readFileSync(`${path}-wal`);
    ACTS[act](path);
    const folder = tempFolder();
    symlinkSync(path, join(folder, 'bot.db'));
    expect(await warningsAtStart(folder)).toEqual([expect.stringContaining('beside its log')]);
    expect(readFileSync(`${path}-wal.orphaned`).equals(log)).toBe(true);
  },
);

test('a log that was removed after a kill draws a warning, and a kill alone none', async () => {
  const [whole, damaged] = await Promise.all([startOwner(), startOwner()]);
  await Promise.all([whole.owner.kill(), damaged.owner.kill()]);
  rmSync(`${damaged.path}-wal`);
  expect(await warningsAtStart(dirname(whole.path))).toEqual([]);
  expect(await warningsAtStart(dirname(damaged.path))).toEqual([
    expect.stringContaining('bot.db-wal is missing'),
  ]);
});
