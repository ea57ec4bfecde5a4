import { readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { nameOf } from '../../src/cli/open-store.ts';
import { COMPLETE, FAILURE, Probe } from '../../src/testing/store-conformance/probe.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { describeWithPostgres } from '../support/postgres.ts';

function project(store: unknown, feed = 'http://127.0.0.1:1/') {
  const config = {
    store,
    handler: 'bot.mjs',
    retryPolicy: { maxAttempts: 1 },
    adapters: { feed: { url: feed } },
  };
  const cwd = tempFolder({
    'bot.mjs': 'export default () => { throw new Error("No luck."); }',
    'hawser.json': JSON.stringify(config),
  });
  const start = (command: string, ...args: string[]) =>
    startHawser([...command.split(' '), 'hawser.json', ...args], { cwd });
  return { cwd, start, run: (...args: Parameters<typeof start>) => start(...args).exited };
}

function closing(store) {
  onTestFinished(() => store.close());
  return store;
}

describeWithPostgres('the commands on PostgreSQL', (server) => {
  test('migrate copies a stopped SQLite store whole, and only into an empty one', async () => {
    const options = server.fresh();
    const { cwd, run } = project(options);
    const source = closing(sqliteStore({ path: join(cwd, 'bot.db') }));
    const probe = new Probe(source);
    const odd = ['x\0', 'y\ud800', 'z'.repeat(9000)];
    await probe.add('a1', 'b1', 'c1', 'd1', 'a2', 'c2', ...odd);
    const [a, b, c] = await probe.claim({ limit: 3 });
    const effects = { laneState: '{"n":1}', outbound: [{ id: 'r', lane: 'a', payload: '"é"' }] };
    await probe.settle(a, { ...COMPLETE, effects, progress: '[1]' });
    await probe.settle(b, FAILURE);
    await probe.settle(c, { kind: 'release', dueAt: 2 * Date.now(), error: 'not\0now' });
    const bulk = Array.from({ length: 4500 }, (_, n) => ({ row: { id: `n${n}`, payload: '0' } }));
    await new Probe(source, 'b c').queue.append({ now: 5, entries: bulk });
    const cursor = { key: odd[2], value: odd[0] };
    for (const table of ['orders', 'items']) await source.query(`CREATE TABLE ${table} (n)`);
    await probe.queue.append({ now: 0, entries: [{ cursor }] });

    expect((await run('migrate', '--from', 'bot.db')).stderr).toContain(
      'A bot is running on bot.db, so nothing was copied. Stop it',
    );
    await source.close();
    const { code, all } = await run('migrate', '--from', 'bot.db');
    expect(all).toContain('Endpoints: 2. Rows: 4510.');
    expect(all).toContain('Your own tables were not copied: items, orders.');
    expect(code).toBe(0);
    expect((await run('migrate', '--from', 'bot.db')).stderr).toMatch(
      /nothing was copied.*copied before, start the hosts/,
    );

    async function everything(store) {
      const own = new Probe(store);
      const ids = ['a1', 'b1', 'c1', 'd1', 'a2', 'c2', ...odd];
      const found = {
        accounts: await store.accounts(),
        rows: await Promise.all(ids.map((id) => own.queue.find({ id }))),
        bulk: await new Probe(store, 'b c').queue.list({ state: 'unfinished', limit: 9000 }),
        reply: await new Probe(store, 'a', 'out').queue.find({ id: 'r' }),
        cursor: await own.queue.cursor(cursor),
        state: await own.queue.laneState({ lane: 'a' }),
      };
      await own.add('a1', 'a3');
      return { ...found, order: await own.drain() };
    }
    const copied = await everything(closing(postgresStore(options)));
    expect(copied.order).toEqual(['d1', 'a2', ...odd, 'a3']);
    expect(copied).toEqual(await everything(source));
  });

  test.each(['gone.db', '.', 'bot.mjs', 'bot.mjs/bot.db'])(
    'migrate says what --from wants, given %s',
    async (from) => {
      const { code, stderr } = await project(server.fresh()).run('migrate', '--from', from);
      expect([code, stderr]).toEqual([1, expect.stringContaining('Give --from the file that')]);
    },
  );

  test('migrate blames the file, not the server, for damage that it meets midway', async () => {
    const { cwd, run } = project(server.fresh());
    const path = join(cwd, 'bot.db');
    const source = sqliteStore({ path });
    const row = { id: 'big', payload: JSON.stringify('x'.repeat(200_000)) };
    await new Probe(source).queue.append({ now: 0, entries: [{ row }] });
    await source.close();
    const bytes = readFileSync(path);
    writeFileSync(path, bytes.fill(0xff, bytes.length - 100_000));
    expect((await run('migrate', '--from', 'bot.db')).stderr).toMatch(/bot\.db.*from a backup/);
  });

  test('status and the live page show which host holds what, and a dead letter is retried', async () => {
    const { url } = await serve((_, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write('id: 1\ndata: hi\n\n');
    });
    const options = server.fresh();
    const { start, run } = project(options, url);
    const holder = start('run');
    await holder.printed('dead letter');
    const other = start('run', '--inspect');
    await other.printed('"Running');
    const { pid } = holder.process;
    // A host posts a change of state a moment after it.
    const onlooker = closing(postgresStore(options));
    const posted = async () => (await onlooker.holders()).find(({ holds }) => holds)?.notice.status;
    await expect.poll(posted).toContain('"state":"open"');

    const { stdout } = await run('status');
    expect(stdout).toContain('2 hosts are running');
    expect(stdout.replace(/ +/g, ' ')).toContain(`feed~default open ${hostname()} (${pid})`);

    const page = new URL(/http:\/\/127\.0\.0\.1:\d+\/[^\s"]*/.exec(other.output.all)[0]);
    const stream = await fetch(new URL(`stream${page.search}`, page));
    let text = '';
    for await (const chunk of stream.body.pipeThrough(new TextDecoderStream()))
      if (/"hosts".*\n/.test((text += chunk))) break;
    expect(text).toContain(`"pid":${pid},"holds":["feed~default"]`);

    expect((await run('dead retry', '--all')).code).toBe(0);
    const deaths = () => (holder.output.all + other.output.all).match(/dead letter/g).length;
    await expect.poll(deaths).toBe(2);
    expect(other.output.all).not.toContain(new URL(server.url).password);
  });

  test('a wrong password in a config is named at once, and hidden', async () => {
    const url = Object.assign(new URL(server.url), { password: 'wrong-password' });
    const { code, all } = await project(url.href).run('run');
    expect(all).toContain('Check the user and the password');
    expect([code, all.includes(url.password)]).toEqual([1, false]);
  });
});

test('a mistake under "store" is located', async () => {
  const { run } = project({ url: 'postgres://127.0.0.1:1/bots', leaseMS: 5000 });
  expect((await run('migrate')).stderr).toMatch(/hawser.json:1: store.*Did you mean "leaseMs"/);
});

test.each([
  'postgres://bot:p@ss@127.0.0.1/bots?sslmode=verify-full',
  'postgres://127.0.0.1/bots?user=bot&password=p@ss',
])('the log names %s without any of its password', (url) => {
  expect(nameOf({ url })).toBe('postgres://127.0.0.1/bots');
});

test.each([
  'host=127.0.0.1 user=bot password=secret',
  'Host=127.0.0.1;Username=bot;Password=secret',
  'postgres:bot:secret@127.0.0.1',
])('the store "%s" is refused, not taken for a SQLite file', async (store) => {
  const { code, all } = await project(store).run('status');
  expect(all).toContain('store: must be the path of a SQLite file');
  expect([code, all.includes('secret')]).toEqual([1, false]);
});
