import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, startChild } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { findNode } from '../support/programs.ts';

/** Runs a script beside a copy of the stores, with every package installed but one. */
async function runWithout(missing, script, node = process.execPath, NODE_OPTIONS = '') {
  const cwd = tempFolder({ 'package.json': '{ "type": "module" }', 'main.js': script });
  for (const part of ['core', 'stores'])
    cpSync(join(root, 'dist', part), join(cwd, 'dist', part), { recursive: true });
  mkdirSync(join(cwd, 'node_modules'));
  for (const name of readdirSync(join(root, 'node_modules')).filter((each) => each !== missing))
    symlinkSync(join(root, 'node_modules', name), join(cwd, 'node_modules', name));
  return startChild(node, ['main.js'], { cwd, env: { NODE_PATH: '', NODE_OPTIONS } }).exited;
}

test('without the package pg, the store says to install it', async () => {
  const { stderr } = await runWithout(
    'pg',
    `import { postgresStore } from './dist/stores/postgres/index.js';
    postgresStore({ url: 'postgres://127.0.0.1:1/bots' });`,
  );
  expect(stderr).toContain('needs the package pg. Run "npm install pg".');
});

test('without its optional driver, SQLite works on Node 24, and else says what to install', async () => {
  const { stdout } = await runWithout(
    '@photostructure',
    `import { sqliteStore } from './dist/stores/sqlite/index.js';
    const store = sqliteStore({ path: 'bot.db' });
    console.log(await store.acquire().then(() => 'opened', (error) => error.code + ': ' + error.message));
    await store.close();`,
  );
  expect(stdout).toMatch(
    Number.parseInt(process.versions.node) >= 24
      ? 'opened'
      : /^driver_missing: .*npm install @photostructure\/sqlite/,
  );
});

const node24 = findNode(24);

test.runIf(node24)(
  "a Node whose SQLite can corrupt a store uses the package's, or warns",
  async () => {
    const script = `import { sqliteStore } from './dist/stores/sqlite/index.js';
    const store = sqliteStore({ path: 'bot.db' });
    await store.acquire();
    const { sharedObjects } = process.report.getReport();
    console.log(sharedObjects.some((file) => file.includes('photostructure')) ? 'package' : 'own');
    await store.close();`;
    const early = `--import "data:text/javascript,Object.defineProperty(process.versions, 'sqlite', { value: '3.51.2' })"`;
    const [current, replaced, warned] = await Promise.all([
      runWithout('', script, node24),
      runWithout('', script, node24, early),
      runWithout('@photostructure', script, node24, early),
    ]);
    expect([current.all, replaced.all, warned.stdout]).toEqual(['own\n', 'package\n', 'own\n']);
    expect(warned.stderr).toMatch(/SQLite 3.51.2, which can corrupt.*npm install @photostructure/);
  },
);
