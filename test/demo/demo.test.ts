import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { tally } from '../../demo/tally.mjs';
import { root, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

// A loaded machine may need longer than a person is asked to wait.
const env = { DEMO_DEADLINE_MS: '170000' };
vi.setConfig({ testTimeout: 180_000 });

it('loses, repeats and reorders nothing through cuts, freezes and kills', async () => {
  const { code, stdout, all } = await startNode(['demo/main.mjs'], { env }).exited;
  expect(stdout, all).toMatch(/cut the link[^]*SIGKILL[^]*freeze[^]*sent 2000, answered 2000/);
  expect(stdout).toContain('lost 0, duplicated 0, out of order 0');
  expect(code).toBe(0);
});

it('fails a bot that keeps its counts in memory', async () => {
  const forgetful = readFileSync(`${root}demo/bot.mjs`, 'utf8')
    .replace("'hawser'", `'${root}dist/index.js'`)
    .replace("'hawser/sqlite'", `'${root}dist/stores/sqlite/index.js'`)
    .replace("'./", `'${root}demo/`)
    .replace(
      /const count = .*/,
      'const count = ((globalThis[message.conversation.id] ??= []).push(0));',
    );
  const bot = join(tempFolder({ 'bot.mjs': forgetful }), 'bot.mjs');
  const { code, stdout } = await startNode(['demo/main.mjs', bot], { env }).exited;
  expect(stdout).toMatch(/lost 0, duplicated 0, out of order [1-9]/);
  expect(code).toBe(1);
});

it('fails a run that is cut short, and calls its missing replies unanswered', async () => {
  const mute = `
    import WebSocket from '${root}node_modules/ws/wrapper.mjs';
    const socket = new WebSocket(process.argv[2]);
    socket.on('open', () => socket.send(JSON.stringify({ after: 0 })));
    socket.on('message', (data) => /message 1/.test(data) && process.exit());`;
  const bot = join(tempFolder({ 'bot.mjs': mute }), 'bot.mjs');
  const { code, stdout } = await startNode(['demo/main.mjs', bot], { env }).exited;
  expect(stdout).toMatch(/exited by itself[^]*unanswered 200, duplicated 0/);
  expect(code).toBe(1);
});

it('calls replies unanswered, and not lost, when it runs out of time', async () => {
  const slow = `
    import WebSocket from '${root}node_modules/ws/wrapper.mjs';
    const socket = new WebSocket(process.argv[2]);
    socket.on('open', () => socket.send(JSON.stringify({ after: 0 })));`;
  const bot = join(tempFolder({ 'bot.mjs': slow }), 'bot.mjs');
  const demo = startNode(['demo/main.mjs', bot], { env: { DEMO_DEADLINE_MS: '1500' } });
  const { code, stdout } = await demo.exited;
  expect(stdout).toMatch(/Out of time[^]*unanswered \d+, duplicated 0/);
  expect([code, stdout.includes('lost')]).toEqual([1, false]);
});

it.each([
  [['#1: a', '#2: b', '#3: c'], 0, 0, 0],
  [['#1: a', '#3: c'], 1, 0, 0],
  [['#1: a', '#2: b', '#2: b', '#3: c'], 0, 1, 0],
  [['#1: a', '#2: a', '#3: b', '#4: c'], 0, 1, 2],
  [['#1: a', '#3: c', '#2: b'], 0, 0, 1],
])('counts the replies %j', (texts, lost, duplicated, outOfOrder) => {
  const inRoom = (text: string) => ({ room: 'r', text });
  const counts = tally(['a', 'b', 'c'].map(inRoom), texts.map(inRoom));
  expect(counts).toEqual({ lost, duplicated, outOfOrder });
});
