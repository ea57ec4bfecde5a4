import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const configOf = (local = '{}') =>
  `store: bot.db\nhandler: ./bot.mjs\nadapters: { local: ${local} }`;

const importRouter = `import { createRouter } from '${pathToFileURL(`${root}dist/index.js`).href}';`;

function project(handler: string) {
  const cwd = tempFolder({ 'hawser.yaml': configOf(), 'bot.mjs': handler });
  const start = (name: string, ...args: string[]) =>
    startHawser([name, 'hawser.yaml', ...args], { cwd });
  return { cwd, start, hawser: (name: string, ...args: string[]) => start(name, ...args).exited };
}

it('runs a handler that takes only events, also on an endpoint that a reload adds', async () => {
  const { cwd, start, hawser } = project(`
    export const onStart = () => console.log('onStart');
    export const onEvent = (event, turn) => turn.reply(event.endpoint.id);`);
  const bot = start('run');
  await bot.printed('Running');
  writeFileSync(join(cwd, 'hawser.yaml'), configOf('{ name: added }'));
  bot.process.kill('SIGHUP');
  await bot.printed('Reloaded');
  const { all } = await hawser('dispatch', 'a', 'ping', '--wait-ms', '20000');
  expect(all).toContain('replies:\n  local~added');
  expect(await bot.kill('SIGTERM')).toMatchObject({ code: 0, stdout: 'onStart\n' });
});

it('runs a router, also on an endpoint that a watched config adds', async () => {
  const { cwd, start, hawser } = project(`${importRouter}
    export const onStart = () => console.log('onStart');
    export default createRouter().on('app', 'ping', (event, turn) => turn.reply(event.endpoint.id));`);
  const bot = start('run', '--watch');
  await bot.printed('Running');
  writeFileSync(join(cwd, 'hawser.yaml'), configOf('{ name: added }'));
  await bot.printed('Reloaded');
  const { all } = await hawser('dispatch', 'a', 'ping', '--wait-ms', '20000');
  expect(all).toContain('replies:\n  local~added');
  expect(await bot.kill('SIGTERM')).toMatchObject({ code: 0, stdout: 'onStart\n' });
});

it('refuses an onEvent beside a router', async () => {
  const handler = `${importRouter} export default createRouter(); export function onEvent() {}`;
  const { code, stderr } = await project(handler).hawser('run');
  expect([code, stderr]).toEqual([1, expect.stringContaining("Use the router's .on()")]);
});

it('awaits onStart before any turn, and keeps its table and its cron over a restart', async () => {
  const { start, hawser } = project(`
    export async function onStart(runtime, store) {
      await runtime.schedule({ endpoint: 'local~default', id: 'jobs' }, 'digest', { cron: '0 9 29 2 *' });
      await store.query('CREATE TABLE IF NOT EXISTS orders (name TEXT)');
      console.log('found', JSON.stringify(await store.query('SELECT name FROM orders')));
    }
    export function onEvent(event, turn) {
      turn.sql('INSERT INTO orders VALUES (?)', [event.name]);
      console.log('handled', event.name);
    }`);
  await hawser('dispatch', 'shop', 'first');
  const bot = start('run');
  await bot.printed('handled first');
  expect((await bot.kill('SIGTERM')).stdout).toBe('found []\nhandled first\n');
  await start('run').printed('found [{"name":"first"}]');
  expect(JSON.parse((await hawser('show', 'jobs', '--json')).stdout)).toMatchObject([
    { timers: [{ name: 'digest', cron: '0 9 29 2 *' }] },
  ]);
});

it('runs no turn if onStart fails, and says where it did', async () => {
  const { hawser } = project(`export const onEvent = () => console.log('handled');
    export const onStart = (runtime) => runtime.no.such;`);
  await hawser('dispatch', 'shop', 'first');
  const { code, stdout, stderr } = await hawser('run');
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(
    /^hawser: onStart in \.\/bot\.mjs failed.*'such'.*\n {2}where: .*bot\.mjs:2:/,
  );
});

it('stops at a signal during onStart, and then starts nothing', async () => {
  const { start, hawser } = project(`
    export const onEvent = () => console.log('handled');
    export const onStart = () => new Promise((resolve) => {
      setInterval(() => {}, 1000);
      process.once('SIGTERM', resolve);
      console.log('began');
    });`);
  await hawser('dispatch', 'shop', 'first');
  const bot = start('run');
  await bot.printed('began');
  const { code, stdout, stderr } = await bot.kill('SIGTERM');
  expect([code, stdout]).toEqual([0, 'began\n']);
  expect(stderr).not.toContain('Running');
});

it.each([
  ['export function onStart() {}', /no default function.*or export an onEvent/],
  ['export const onEvent = 5;', /"onEvent", which must be a function/],
  ['export default () => {}; export function onstart() {}', /Did you mean "onStart"/],
])('explains the handler "%s"', async (handler, message) => {
  const { code, stderr } = await project(handler).hawser('run');
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
