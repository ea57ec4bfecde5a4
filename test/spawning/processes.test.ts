import { readFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startWsServer } from '../support/ws-server.ts';

it('loses nothing when a parent is killed, and restored in a new process', async () => {
  const { url, requests } = await startWsServer();
  const folder = tempFolder();
  const run = () =>
    startNode(['test/spawning/persisted-parent.mjs', folder, url], { env: { TOKEN: 'hunter2' } });
  const first = run();
  await Promise.all([first.printed('ready'), first.printed('delivering a')]);
  expect((await first.kill()).stdout).not.toMatch(/sent|delivering b/);
  expect(readFileSync(`${folder}/snapshot.json`, 'utf8')).not.toContain('hunter2');

  const second = run();
  await Promise.all([second.printed('sent b'), second.printed('delivering b')]);
  const { stdout } = second.output;
  expect([stdout.match(/delivering \w/g), stdout.match(/sent \w/g)]).toEqual([
    ['delivering a', 'delivering b'],
    ['sent a', 'sent b'],
  ]);
  expect(requests).toMatchObject(
    Array(2).fill({ url: '/prices', headers: { authorization: 'Bearer hunter2' } }),
  );
});

it('brings all three back when React stops and restarts their parent, and leaves nothing running', async () => {
  const { url, peers } = await startWsServer();
  const { code, stdout, stderr } = await startNode(
    ['--no-warnings', 'test/spawning/strict-mode.mjs', url],
    { env: { NODE_ENV: 'development' } },
  ).exited;
  expect([stdout, stderr, code]).toEqual(['mounted\nshown\n', '', 0]);
  await vi.waitFor(
    () => expect(peers.map(({ received }) => received)).toEqual([['mounted'], ['shown']]),
    10_000,
  );
});

it('runs the example that wires all three together, which exits by itself', async () => {
  const { code, all } = await startNode(['examples/spawn-shop.mjs']).exited;
  expect([all, code]).toEqual([
    'market got: tea at 3\nmarket got: rice at 4\nrestoring\nmarket got: salt at 4\n',
    0,
  ]);
});
