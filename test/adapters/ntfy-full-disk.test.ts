import { expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { root, startChild } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';

describeWith('ntfy', 'a bot whose files cannot grow', () => {
  // Only Linux can lift a limit on a process that is running.
  it.runIf(process.platform === 'linux')(
    'says so, and answers everything once and in order when they can again',
    async () => {
      const server = await startNtfy();
      const cwd = tempFolder({
        'bot.mjs': COUNTING_HANDLER,
        'hawser.yaml': `{ store: bot.db, handler: bot.mjs, adapters: { ntfy: { url: "${server.url}", topics: [a] } } }`,
      });
      const hawser = [process.execPath, `${root}dist/cli/main.js`, 'run', 'hawser.yaml'];
      const bot = startChild('prlimit', ['--fsize=300000:', ...hawser], { cwd });
      await bot.printed('"Running');

      // Together these are larger than a file may be.
      const texts = Array.from({ length: 100 }, (_, index) => `${index} ${'x'.repeat(3500)}`);
      for (const text of texts) await server.publish('a', text);
      await bot.printed(/The store is failing.*Check the disk/);
      const lifted = startChild('prlimit', ['--fsize=unlimited:', `--pid=${bot.process.pid}`]);
      expect((await lifted.exited).code).toBe(0);

      const replies = async () =>
        (await server.history('a')).filter(({ tags }) => tags).map(({ message }) => message);
      await expect
        .poll(async () => (await replies()).length, { timeout: 90_000, interval: 250 })
        .toBeGreaterThanOrEqual(texts.length);
      const { code, stderr } = await bot.kill('SIGTERM');
      expect(await replies()).toEqual(texts.map((text, index) => `#${index + 1}: ${text}`));
      expect(code).toBe(0);
      expect(stderr).toContain('The store works again');
      expect(stderr).not.toContain('aborted');
      expect(stderr).not.toMatch(/works again.*\n.*works again/);
    },
    120_000,
  );
});
