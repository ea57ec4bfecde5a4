import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { findProgram } from '../support/programs.ts';
import { describeDrivers, startStoreProcess } from '../support/store-process.ts';

/** Each commit adds several pages to the log, so these would make 12 MB of it and more. */
const SMALL_COMMITS = `
  for (let n = 0; n < 400; n++) {
    await queue.enqueue('e' + n, 'x'.repeat(300));
    await queue.complete(await queue.claimNext());
  }
  return (await store.accounts())[0].inbox.completed`;

/** Runs a command with a volume that only it can see. */
function onVolume(folder: string, size: string, ...command: string[]) {
  const mount = `mount -t tmpfs -o size=${size} volume "$0" && exec "$@"`;
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', mount, folder, ...command];
}

// Only Linux has mount namespaces, and some systems let no user make one.
const canMount = spawnSync('unshare', ['--map-root-user', '--mount', 'true']).status === 0;

describeDrivers((node) => {
  test.runIf(findProgram('prlimit'))(
    'a log that cannot grow is checkpointed, and the commit made',
    async () => {
      const limited = ['prlimit', '--fsize=2000000', node];
      const owner = startStoreProcess(limited, join(tempFolder(), 'bot.db'));
      expect(await owner.run(SMALL_COMMITS)).toBe(400);
    },
  );

  test.runIf(canMount)('a small volume fills with rows, and not with the log', async () => {
    const folder = tempFolder();
    const owner = startStoreProcess(onVolume(folder, '12m', node), join(folder, 'bot.db'));
    expect(await owner.run(SMALL_COMMITS)).toBe(400);

    await owner.run(`fs.writeFileSync(path + '.other', Buffer.alloc(2e6))`);
    const fill = `for (let n = 0; ; n++) await queue.enqueue('large' + n, 'x'.repeat(20_000))`;
    await expect(owner.run(fill)).rejects.toMatchObject({ code: 'store_full' });
    const [{ inbox }] = await owner.run('return store.accounts()');
    expect(inbox.backlogBytes).toBeGreaterThan(8e6);

    await owner.run(`fs.rmSync(path + '.other')`);
    await owner.enqueue('resumed');
  });
});
