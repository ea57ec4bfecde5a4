import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

function open(path: string) {
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  return store;
}

test('looking at a store that does not exist creates nothing', async () => {
  const folder = tempFolder();
  const store = open(join(folder, 'bot.db'));
  expect([await store.accounts(), await store.holders()]).toEqual([[], []]);
  expect(readdirSync(folder)).toEqual([]);
});

test('a holder in another process is seen to run, until the moment it is killed', async () => {
  const path = join(tempFolder(), 'bot.db');
  const owner = startNode([
    '--input-type=module',
    '--eval',
    `import { sqliteStore } from 'hawser/sqlite';
     const store = sqliteStore({ path: process.argv[1] });
     await store.acquire();
     await store.post({ host: 'here', pid: process.pid, at: Date.now(), status: '{}' });
     console.log('owning');
     process.stdin.resume();`,
    path,
  ]);
  await owner.printed('owning');
  const store = open(path);
  expect(await store.holders()).toMatchObject([{ running: true, notice: { host: 'here' } }]);
  await expect(store.acquire()).rejects.toMatchObject({ code: 'store_busy' });
  await owner.kill('SIGKILL');
  expect(await store.holders()).toMatchObject([{ running: false, notice: { host: 'here' } }]);
});

test("a look from the holder's own process leaves its lock in force for others", async () => {
  const path = join(tempFolder(), 'bot.db');
  await open(path).acquire();
  const onlooker = open(path);
  expect(await onlooker.holders()).toMatchObject([{ running: true }]);
  await onlooker.close();
  const rival = startNode([
    '--input-type=module',
    '--eval',
    `import { sqliteStore } from 'hawser/sqlite';
     await sqliteStore({ path: process.argv[1] }).acquire().catch(({ code }) => console.log(code));`,
    path,
  ]);
  await expect(rival.printed('store_busy')).resolves.not.toThrow();
});
