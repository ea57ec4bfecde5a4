import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root, startChild, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';

async function npm(cwd: string, ...args: string[]) {
  const { code, all } = await startChild('npm', args, { cwd }).exited;
  expect(code, all).toBe(0);
}

it('keeps download addresses out of the lock file', () => {
  expect(readFileSync(`${root}package-lock.json`, 'utf8')).not.toContain('"resolved"');
});

it('packs a tarball that runs a bot elsewhere, installed without scripts', async () => {
  const { url } = await serve((_, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: hello\n\n');
  });
  const cwd = tempFolder({
    'package.json': '{ "type": "module" }',
    'bot.ts': 'export default (message: { text: string }) => console.log("heard", message.text);',
    'hawser.yaml': `{ store: bot.db, handler: bot.ts, adapters: { feed: { url: "${url}" } } }`,
  });
  await npm(root, 'pack', '--ignore-scripts', '--pack-destination', cwd);
  const tarball = `./hawser-${manifest.version}.tgz`;
  await npm(cwd, 'install', tarball, '--ignore-scripts', '--prefer-offline', '--no-audit');

  await startChild(join(cwd, 'node_modules/.bin/hawser'), ['run', 'hawser.yaml'], { cwd }).printed(
    'heard hello',
  );
  const entries = Object.keys(manifest.exports).map(
    (path) => `hawser${path.slice(1).replace('*', 'ntfy')}`,
  );
  const script = `for (const entry of ${JSON.stringify(entries)}) require.resolve(entry); import('hawser')`;
  const { code, all } = await startNode(['--input-type=commonjs', '-e', script], { cwd }).exited;
  expect(code, all).toBe(0);
}, 240_000);
