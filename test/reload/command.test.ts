import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startWsServer } from '../support/ws-server.ts';
import { until } from './harness.ts';

const HANDLER = 'export default ({ endpoint, text }) => console.log(endpoint.id, text);';
const OWN_ADAPTER = `
  import { defineAdapter } from '${new URL('../../dist/index.js', import.meta.url).pathname}';
  export default defineAdapter({ id: 'own' as string, capabilities: ['inbound'], create: () => ({}) });`;

async function run(first: string, ...flags: string[]) {
  const server = await startWsServer({
    admit: ({ url }) => (url === '/refused' ? { status: 401 } : undefined),
  });
  const config = (names: string[], more = '') =>
    `store: bot.db\nhandler: ./bot.mjs\n${more}adapters:\n  feed:\n    endpoints:\n` +
    names.map((name) => `      - { name: ${name}, url: "${server.url}/${name}" }\n`).join('');
  const folder = tempFolder({
    'hawser.yaml': config([first]),
    'bot.mjs': HANDLER,
    'own.ts': OWN_ADAPTER,
  });
  const file = join(folder, 'hawser.yaml');
  const child = startHawser(['run', file, ...flags]);
  await child.printed('Running.');

  async function hears(name: string, text: string) {
    server.peers.findLast(({ request }) => request.url === `/${name}`)!.socket.send(text);
    await child.printed(`feed~${name} ${text}`);
  }
  return { server, config, file, child, hears };
}

test('SIGHUP applies a good config, reports a bad one, and names what needs a restart', async () => {
  const { server, config, file, child, hears } = await run('a');
  async function hangUp(text: string, expected: string | RegExp) {
    writeFileSync(file, text);
    child.process.kill('SIGHUP');
    await child.printed(expected);
  }

  await hangUp(config(['a', 'b']), '"generation":2,"added":["feed~b"],"changed":[]');
  await hears('b', 'one');
  await hangUp(config(['a'], 'stroe: x\n'), /keeps serving.*hawser.yaml:3: stroe/);
  await hangUp(config(['refused']), /keeps serving.*feed~refused could not connect.*401/);
  await hears('b', 'two');
  expect(child.output.all).not.toContain('Restart');

  const own = '  own: { module: ./own.ts }\n';
  await hangUp(config(['a'], 'concurrency: 2\n') + own, /Restart.*"keys":\["concurrency"\]/);
  await hangUp(config(['a']) + own, '"generation":4,"added":[],"changed":[],"removed":[]');
  await hears('a', 'three');
  expect(server.requests.filter(({ url }) => url === '/a')).toHaveLength(1);
  expect((await child.kill('SIGTERM')).code).toBe(0);
});

test('--watch follows saves by rename, in place and after a deletion', async () => {
  const { server, config, file, child, hears } = await run('refused', '--watch');
  for (const name of ['a', 'b']) {
    writeFileSync(`${file}.tmp`, config([name]));
    renameSync(`${file}.tmp`, file);
    await child.printed(`"added":["feed~${name}"]`);
  }
  rmSync(file);
  await child.printed(/keeps serving.*There is no file/);
  for (const name of ['c', 'd']) {
    writeFileSync(file, config([name]));
    await child.printed(`"added":["feed~${name}"]`);
  }
  await hears('d', 'hello');
  await until(() => expect(server.sockets.size).toBe(1));
  expect((await child.kill('SIGTERM')).code).toBe(0);
});
