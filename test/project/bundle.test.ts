import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root, startChild, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { describeWithPostgres } from '../support/postgres.ts';
import { describeDrivers } from '../support/store-process.ts';

const ADAPTERS = ['discord', 'feed', 'ntfy', 'onebot', 'slack', 'telegram', 'webhook'];
/** What the manual gives, since an ESM bundle has no `require` for the CommonJS packages in it. */
const BANNER =
  "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

const FORMATS: [string, BuildOptions][] = [
  ['bot.mjs', { format: 'esm', banner: { js: BANNER } }],
  ['bot.min.mjs', { format: 'esm', banner: { js: BANNER }, minify: true, keepNames: true }],
  ['bot.cjs', { format: 'cjs' }],
  ['bot.min.cjs', { format: 'cjs', minify: true }],
];

/** It sends itself a webhook, and counts them across runs. Its handler reads the store's files. */
const BOT = `
  import { createHmac, randomUUID } from 'node:crypto';
  import { cpSync } from 'node:fs';
  import { createRuntime } from 'hawser';
  import { webhook } from 'hawser/adapters/webhook';
  import { postgresStore } from 'hawser/postgres';
  import { sqliteStore } from 'hawser/sqlite';

  const [port, postgres] = process.argv.slice(2);
  const runtime = createRuntime({
    store: postgres ? postgresStore(JSON.parse(postgres)) : sqliteStore({ path: 'data/bot.db' }),
    adapters: [webhook({ port: Number(port), scheme: 'github', secret: 'a secret' })],
    onMessage(message, turn) {
      cpSync('data', 'copy', { recursive: true });
      turn.state = (turn.state ?? 0) + 1;
      console.log('count ' + turn.state);
    },
  });
  process.stdin.on('end', () => runtime.stop()).resume();
  runtime.start().then(() => {
    const headers = {
      'content-type': 'application/json',
      'x-github-delivery': randomUUID(),
      'x-github-event': 'push',
      'x-hub-signature-256': 'sha256=' + createHmac('sha256', 'a secret').update('{}').digest('hex'),
    };
    return fetch('http://127.0.0.1:' + port, { method: 'POST', headers, body: '{}' });
  });`;

/** Bundles a program into a folder where only `installed` is installed. */
async function bundle(contents: string, name: string, options: BuildOptions, installed?: string) {
  const cwd = tempFolder({ 'data/.keep': '' });
  await build({
    stdin: { contents, resolveDir: root },
    outfile: join(cwd, name),
    bundle: true,
    platform: 'node',
    logLevel: 'error',
    ...options,
  });
  if (installed) {
    const link = join(cwd, 'node_modules', installed);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, 'node_modules', installed), link);
  }
  return { cwd, env: { NODE_PATH: '' } };
}

describeDrivers((node, driver) => {
  test.each(FORMATS)('%s runs on a SQLite file, one process at a time', async (name, options) => {
    const place = await bundle(BOT, name, options, driver);
    const first = startChild(node, [name, `${await freePort()}`], place);
    await first.printed('count 1');
    const second = startChild(node, [name, `${await freePort()}`], place);
    await second.printed('Waiting for the store');

    first.process.stdin.end();
    expect((await first.exited).code).toBe(0);
    await second.printed('count 2');
    second.process.stdin.end();
    expect((await second.exited).code).toBe(0);
    expect(existsSync(join(place.cwd, 'data/bot.db-wal'))).toBe(false);
  });
});

describeWithPostgres('on PostgreSQL', (server) => {
  test('a CommonJS bundle runs with only pg beside it', async () => {
    const place = await bundle(BOT, 'bot.cjs', { format: 'cjs' }, 'pg');
    const args = ['bot.cjs', `${await freePort()}`, JSON.stringify(server.fresh())];
    await expect(startNode(args, place).printed('count 1')).resolves.not.toThrow();
  });
});

test.each([FORMATS[0], FORMATS[2]])(
  'every export loads in %s, and the live page says what it needs',
  async (name, options) => {
    const subpaths = Object.keys(manifest.exports)
      .filter((subpath) => subpath !== './package.json')
      .flatMap((subpath) =>
        subpath.endsWith('*') ? ADAPTERS.map((each) => subpath.replace('*', each)) : subpath,
      );
    const imports = subpaths.map(
      (subpath, n) => `import * as m${n} from 'hawser${subpath.slice(1)}';`,
    );
    const program = `${imports.join('\n')}
    const all = Object.assign({}, ${subpaths.map((_, n) => `m${n}`).join()});
    const adapters = [all.webhook({ port: ${await freePort()}, scheme: 'github', secret: 'a secret' })];
    const store = all.sqliteStore({ path: ':memory:' });
    const runtime = all.createRuntime({ store, adapters, onMessage() {} });
    all.serveInspector(runtime).catch(({ message }) => console.log(message));`;
    const place = await bundle(program, name, options);
    await expect(startNode([name], place).printed('--external:hawser')).resolves.not.toThrow();
  },
);
