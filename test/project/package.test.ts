import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, parse, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root, startChild } from '../support/child.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith, findNode, findProgram, skipWithout } from '../support/programs.ts';
import { startSseServer } from '../support/sse-server.ts';

const INSTALL_MS = 600_000;
const MAJORS = new Set([20, 24, parseInt(process.versions.node)]);
const COMMANDS = readdirSync(`${root}src/cli/commands`).map((file) => parse(file).name);
const ADAPTERS = readdirSync(`${root}src/adapters`).map((name) => `./adapters/${name}`);
const SUBPATHS = Object.keys(manifest.exports)
  .flatMap((path) => (path === './adapters/*' ? ADAPTERS : path))
  .filter((path) => !path.endsWith('.json'));

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hawser-package-')));
const source = join(scratch, 'source');
const tarball = join(scratch, `hawser-${manifest.version}.tgz`);

/** Resolves to what the program printed, and rejects with that if it fails. */
async function run(cwd: string, [program, ...args]: string[], env = {}) {
  const options = { cwd, env: { ...process.env, ...env } };
  const { stdout, stderr } = await promisify(execFile)(program!, args, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout + stderr;
}

// Packing rebuilds, which in the checkout would pull dist from under the other tests.
beforeAll(async () => {
  const isSource = (path: string) =>
    !/^(\.git|\.tools|dist)$|node_modules$/.test(relative(root, path));
  cpSync(root, source, { recursive: true, filter: isSource });
  symlinkSync(`${root}node_modules`, join(source, 'node_modules'));
  mkdirSync(join(source, 'dist'));
  writeFileSync(join(source, 'dist/stale.js'), '');
  await run(source, ['npm', 'pack', '--pack-destination', scratch]);
}, INSTALL_MS);

afterAll(() => rmSync(scratch, { recursive: true, force: true }), INSTALL_MS);

it('keeps download addresses out of the lock file', () => {
  expect(readFileSync(`${root}package-lock.json`, 'utf8')).not.toContain('"resolved"');
});

it('passes publint', async () => {
  const args = ['run', tarball, '--strict'];
  expect(await run(root, ['node_modules/.bin/publint', ...args])).toContain('All good');
});

it('passes Are the Types Wrong, as a package of ES modules', async () => {
  const flags = ['--profile', 'esm-only', '--no-definitely-typed', '--entrypoints', ...SUBPATHS];
  const report = await run(root, ['node_modules/.bin/attw', tarball, ...flags]);
  expect(report).toContain('hawser/adapters/ntfy');
}, 120_000);

/** What must hold in an empty project once `install` has run there. */
function installed(PATH: string, install: () => Promise<string[]> | string[]) {
  const env = { PATH };
  let cwd: string;
  let hawser: string;

  beforeAll(async () => {
    cwd = mkdtempSync(join(scratch, 'project-'));
    hawser = join(cwd, 'node_modules/.bin/hawser');
    writeFileSync(join(cwd, 'package.json'), '{}');
    const flags = ['--prefer-offline', '--no-audit', '--no-fund', '--engine-strict'];
    await run(cwd, ['npm', 'install', ...(await install()), ...flags], env);
    const imports = SUBPATHS.map((path, n) => `export * as m${n} from 'hawser${path.slice(1)}';`);
    for (const name of ['all.mjs', 'typed.mts']) writeFileSync(join(cwd, name), imports.join('\n'));
  }, INSTALL_MS);

  async function init(...args: string[]) {
    const folder = mkdtempSync(join(cwd, 'bot-'));
    await run(folder, [hawser, 'init', ...args], env);
    return (variables: object, ...flags: string[]) =>
      startChild(hawser, ['run', 'hawser.yaml', ...flags], {
        cwd: folder,
        env: { ...env, ...variables },
      });
  }

  it('imports every subpath, and prints no warning', async () => {
    expect(await run(cwd, ['node', 'all.mjs'], env)).toBe('');
  });

  it('has types for every subpath, which hold without skipLibCheck', async () => {
    const flags = '--noEmit --strict --module nodenext --types node typed.mts'.split(' ');
    expect(await run(cwd, [`${root}node_modules/.bin/tsc`, ...flags])).toBe('');
  });

  it('lists every command', async () => {
    const help = await run(cwd, [hawser, '--help'], env);
    expect(help.match(/(?<=^ {2})[a-z]+/gm)!.toSorted()).toEqual([...COMMANDS, 'help'].toSorted());
  });

  describeWith('ntfy', 'the first bot', () => {
    it('keeps its count through a SIGKILL, and answers what it missed', async () => {
      const ntfy = await startNtfy();
      const texts = async () => (await ntfy.history('help')).map(({ message }) => message);
      const start = await init('ntfy', '--typescript');
      const first = start({ NTFY_URL: ntfy.url });
      await first.printed('"Running');
      await ntfy.publish('help', 'a');
      await expect.poll(texts).toEqual(['a', '#1: a']);
      await first.kill();
      await ntfy.publish('help', 'b');
      start({ NTFY_URL: ntfy.url });
      await expect.poll(texts).toEqual(['a', '#1: a', 'b', '#2: b']);
    });
  });

  return { init, list: (folder: string) => readdirSync(join(cwd, 'node_modules/hawser', folder)) };
}

async function fromGit() {
  const git = (...args: string[]) => run(source, ['git', ...args]);
  await git('init');
  await git('add', '--all');
  const config = ['user.name=test', 'user.email=test@example.org', 'commit.gpgsign=false'];
  await git(...config.flatMap((pair) => ['-c', pair]), 'commit', '--allow-empty', '-m', 'Test');
  return [`git+${pathToFileURL(source).href}`];
}

/** A PATH with nothing but this Node and npm: no compiler, no Python, not even a shell. */
function barePath(node: string) {
  const folder = mkdtempSync(join(scratch, 'bin-'));
  symlinkSync(node, join(folder, 'node'));
  symlinkSync(findProgram('npm')!, join(folder, 'npm'));
  return folder;
}

for (const major of MAJORS) {
  const title = `on Node ${major}`;
  const node = findNode(major);
  if (!node) {
    const install = `micromamba create -y -p .tools/node${major} -c conda-forge nodejs=${major}`;
    skipWithout(`Node ${major}`, title, install);
    continue;
  }
  const PATH = [dirname(node), process.env.PATH].join(delimiter);

  describe(title, () => {
    describe('from the tarball', () => void installed(PATH, () => [tarball]));

    // It takes minutes, and adds only a build by a native compiler, so the oldest Node stands for all.
    if (major === Math.min(...MAJORS))
      describeWith('git', 'from a git URL', () => void installed(PATH, fromGit));

    describe('from the tarball, without scripts or a compiler', () => {
      const { init, list } = installed(barePath(node), () => [tarball, '--ignore-scripts']);

      it('stores a feed, and serves the live page', async () => {
        const { url } = await startSseServer((feed) => feed.open().write('data: hello\n\n'));
        const bot = (await init('feed'))({ FEED_URL: url }, '--inspect');
        await bot.printed("{ count: 1, text: 'hello' }");
        const page = await fetch(/live page\.","url":"(.+?)"/.exec(bot.output.stderr)![1]!);
        expect(await page.text()).toContain('page.js');
      });

      it('holds nothing that an earlier build left', () => {
        expect(list('dist')).not.toContain('stale.js');
      });

      it("leaves out what only the project's own tests and scripts import", () => {
        expect(list('dist/testing')).not.toContain('store-conformance');
        expect(list('dist/charts')).not.toContain('actor-tree.js');
        expect(list('dist/cli/config')).not.toContain('json-schema.js');
      });
    });
  });
}
