import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, linkSync, readFileSync, renameSync } from 'node:fs';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { startChild } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWith } from '../support/programs.ts';
import { describeDrivers, startStoreProcess } from '../support/store-process.ts';

const READ_EVERY_FILE = `for (const end of ['', '-wal', '-shm', '-lock']) fs.readFileSync(path + end)`;
const BUSY = { code: 'store_busy' };

const newPath = () => join(tempFolder(), 'bot.db');

function open(path: string) {
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  return store;
}

async function idsIn(path: string) {
  const rows = await open(path).ingressQueue({ channel: 'test' }).listUnfinished();
  return rows.map(({ id }) => id);
}

async function startOwner(command: string | string[] = process.execPath) {
  const path = newPath();
  const owner = startStoreProcess(command, path);
  await owner.acquire();
  await owner.enqueue('before');
  return { owner, path };
}

/** Takes the lock as Hawser 0.1.0 does. Without it, the shell ends with an error. */
function startReleasedOwner(path: string) {
  const shell = startChild('sqlite3', ['-bail', `${path}-lock`]);
  shell.process.stdin.write(`PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE; SELECT 'owning';\n`);
  return shell;
}

function childrenOf(pid: number) {
  return String(execFileSync('pgrep', ['-P', `${pid}`]))
    .trim()
    .split('\n')
    .map(Number);
}

describeWith('sqlite3', "the owner's lock", () => {
  describeDrivers((node) => {
    test("outlasts the owner's reading its own files, and so does the log", async () => {
      const { owner, path } = await startOwner(node);
      await owner.run(READ_EVERY_FILE);

      execFileSync('sqlite3', [path, 'SELECT count(*) FROM hawser_items']);
      await owner.enqueue('after');
      const rival = open(path);
      expect(await rival.holders()).toMatchObject([{ running: true }]);
      await expect(rival.acquire()).rejects.toMatchObject(BUSY);
      await expect(startReleasedOwner(path).printed('owning')).rejects.toThrow('is locked');
      await rival.close();

      await owner.kill();
      await rival.acquire();
      expect(await idsIn(path)).toEqual(['before', 'after']);
    });

    test('is taken again when its file is removed, before a process that waits gets it', async () => {
      const { owner, path } = await startOwner(node);
      const rival = open(path);
      await expect(rival.acquire()).rejects.toMatchObject(BUSY);
      rmSync(`${path}-lock`);
      await expect(rival.acquire()).rejects.toMatchObject(BUSY);
      await owner.enqueue('after');
      await owner.printed('was lost, and has been taken again');
    });
  });

  test('is taken again for an owner that is frozen', async () => {
    const { owner, path } = await startOwner();
    owner.process.kill('SIGSTOP');
    rmSync(`${path}-lock`);
    await expect(open(path).acquire()).rejects.toMatchObject(BUSY);
    owner.process.kill('SIGCONT');
    await owner.enqueue('after');
  });

  test('is taken again when its file is replaced by a copy', async () => {
    const { owner, path } = await startOwner();
    function replace() {
      copyFileSync(`${path}-lock`, `${path}.copy`);
      renameSync(`${path}.copy`, `${path}-lock`);
    }
    replace();
    await owner.enqueue('after');
    const waiting = open(path);
    await expect(waiting.acquire()).rejects.toMatchObject(BUSY);
    replace();
    await expect(waiting.acquire()).rejects.toMatchObject(BUSY);
  });

  test('once another process has it, the first owner claims and acknowledges nothing', async () => {
    const { owner, path } = await startOwner();
    await startReleasedOwner(`${path}.other`).printed('owning');
    renameSync(`${path}.other-lock`, `${path}-lock`);
    const lost = { code: 'store_lost', message: expect.stringContaining('another process') };
    await expect(owner.run('await queue.claimNext()')).rejects.toMatchObject(lost);
    await expect(owner.enqueue('after')).rejects.toMatchObject(lost);
    expect(await idsIn(path)).toEqual(['before']);
  });

  test('is refused while a process of the first release has it', async () => {
    const path = newPath();
    await idsIn(path);
    await startReleasedOwner(path).printed('owning');
    await expect(open(path).acquire()).rejects.toMatchObject(BUSY);
  });

  test('is held in the process itself, with a warning, where no other can be started', async () => {
    const path = newPath();
    const gone = `data:text/javascript,process.execPath = '${path}.missing'`;
    const owner = startStoreProcess(
      ['env', `NODE_OPTIONS=--import "${gone}"`, process.execPath],
      path,
    );
    await owner.acquire();
    await owner.printed(/could not be started.*ENOENT/);
    await expect(open(path).acquire()).rejects.toMatchObject(BUSY);
  });

  test('a store is not migrated under the bot that runs on it', async () => {
    const path = newPath();
    copyFileSync(new URL('fixtures/sqlite-1.sqlite', import.meta.url), path);
    const format = () => Number(execFileSync('sqlite3', [path, 'PRAGMA user_version']));
    const older = startReleasedOwner(path);
    await older.printed('owning');
    const store = open(path);
    const refusal = { ...BUSY, message: expect.stringContaining('an older Hawser is running') };
    await expect(store.accounts()).rejects.toMatchObject(refusal);
    await expect(store.acquire()).rejects.toMatchObject(refusal);
    expect(format()).toBe(1);

    await older.kill();
    await store.acquire();
    expect(format()).toBeGreaterThan(1);
  });

  test('a process that waited does not take a store that has been migrated past it', async () => {
    const { owner, path } = await startOwner();
    const waiting = open(path);
    await expect(waiting.acquire()).rejects.toMatchObject(BUSY);
    await owner.kill();
    execFileSync('sqlite3', [path, 'PRAGMA user_version = 999']);
    await expect(waiting.acquire()).rejects.toMatchObject({ code: 'store_too_new' });
  });
});

describeWith('pgrep', "the owner's lock", () => {
  test('outlasts the killing of the process that keeps it', async () => {
    const { owner, path } = await startOwner();
    process.kill(childrenOf(owner.process.pid!)[0], 'SIGKILL');
    await owner.printed('has been taken again');
    await owner.run(READ_EVERY_FILE);
    await expect(open(path).acquire()).rejects.toMatchObject(BUSY);
  });
});

test("another process's writes keep clear of commits whose locks the owner has dropped", async () => {
  const { owner, path } = await startOwner();
  const producer = startStoreProcess(process.execPath, path);
  await producer.ids();
  const added = Array.from({ length: 100 }, (_, n) => `added${n}`);
  // The owner refuses its rows if one of the other's commits is slow. Those must not be stored.
  const [owned]: string[][] = await Promise.all([
    owner.run(`
      const timer = setInterval(() => fs.closeSync(fs.openSync(path + '-shm')), 1);
      const accepted = [];
      const add = (id) => queue.enqueue(id, {}).then(() => accepted.push(id), (error) => {
        if (error.code !== 'store_locked') throw error;
      });
      for (let n = 0; accepted.length < 3000; n += 100)
        await Promise.all(Array.from({ length: 100 }, (_, k) => add('owned' + (n + k))));
      clearInterval(timer);
      return accepted;`),
    producer.run(`for (let n = 0; n < 100; n++) await queue.enqueue('added' + n, {})`),
  ]);
  await Promise.all([owner.kill(), producer.kill()]);
  const rows = await open(path).ingressQueue({ channel: 'test' }).listUnfinished({ limit: 5000 });
  expect(rows.map(({ id }) => id).sort()).toEqual(['before', ...owned, ...added].sort());
});

test('an owner that was killed during a commit does not keep others from writing', async () => {
  const { owner, path } = await startOwner();
  await owner.kill();
  writeFileSync(`${path}-busy`, Uint32Array.of(7));
  await open(path).ingressQueue({ channel: 'test' }).enqueue('after', {});
  expect(await idsIn(path)).toEqual(['before', 'after']);
});

test('a store has one owner through a linked folder, and is refused under a hard link', async () => {
  const { path } = await startOwner();
  const elsewhere = tempFolder();
  symlinkSync(dirname(path), join(elsewhere, 'data'));
  await expect(open(`${elsewhere}/data/./bot.db`).acquire()).rejects.toMatchObject(BUSY);

  const link = join(elsewhere, 'bot.db');
  linkSync(path, link);
  await expect(open(link).acquire()).rejects.toMatchObject({ code: 'store_linked' });
  expect(existsSync(`${link}-wal`)).toBe(false);
  expect(await idsIn(path)).toEqual(['before']);
});

test('a store that is created through a link keeps its files beside the target', async () => {
  const [path, link] = [newPath(), newPath()];
  symlinkSync(path, link);
  await open(link).acquire();
  await expect(open(path).acquire()).rejects.toMatchObject(BUSY);
  expect(readFileSync(`${path}-lock`)).toHaveLength(0);
});
