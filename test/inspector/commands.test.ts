import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOperator } from 'hawser/inspector';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it } from 'vitest';
import { startHawser } from '../support/child.ts';
import { startChat, startChatBot } from './harness.ts';

/** Naming the store spares each command the loading of the config and its adapter. */
const STORE = 'bot.db';

it('says that no bot is running, and creates no store by looking', async () => {
  const { hawser, file, folder } = await startChat();
  const [status, why, dead] = await Promise.all([
    hawser('status', file),
    hawser('why', file, 'help'),
    hawser('dead', 'retry', file, '--all'),
  ]);
  expect(status.stdout, status.all).toMatch(/^No bot is running[^]*chat~default +stopped +0 +0/);
  expect(why.stdout).toMatch(/^No bot is running\.\n {2}to do: Start it/);
  expect(dead.stdout).toContain('Queued 0 messages');
  expect(readdirSync(folder).sort()).toEqual(['bot.mjs', 'hawser.json']);
});

it('shows a running bot, and knows at once when it has been killed', async () => {
  const { hawser, file, cut } = await startChat();
  const bot = startHawser(['run', file]);
  await bot.printed('Running');
  cut();
  const shown = `running: process ${bot.process.pid}[^]*chat~default +reconnecting .*503`;
  await expect.poll(async () => (await hawser('status', STORE)).stdout).toMatch(new RegExp(shown));
  await bot.kill('SIGKILL');
  expect(JSON.parse((await hawser('status', STORE, '--json')).stdout)).toMatchObject({
    bot: 'stopped',
    hosts: [{ pid: bot.process.pid }],
    endpoints: [{ id: 'chat~default', state: 'stopped' }],
  });
});

it('lists both directions, and a running bot takes up a retry', async () => {
  const { hawser, say, untilSetAside, fix, handled, runtime } = await startChatBot();
  const id = say('help', 'boom');
  say('news', 'say status 500');
  await untilSetAside(2);
  // The bot posts its state a moment after each change.
  const operator = createOperator(runtime.store);
  await expect.poll(async () => (await operator.status()).endpoints[0]?.state).toBe('open');
  const [list, status, mistyped, unchosen] = await Promise.all([
    hawser('dead', 'list', 'hawser.json'),
    hawser('status', STORE),
    hawser('dead', 'discard', STORE, id, 'help/404'),
    hawser('dead', 'discard', STORE),
  ]);
  expect(list.stdout).toMatch(/help\/1 +chat~default +in +help .* boom +Cannot handle boom\n/);
  expect(list.stdout).toMatch(/ out +news .* parked +status 500/);
  expect(status.stdout).toMatch(/chat~default +open +0 +0 +1 +1 /);
  expect([mistyped.code, mistyped.stderr]).toEqual([1, expect.stringContaining('"help/404"')]);
  expect(unchosen.stderr).toContain('--all');

  fix();
  expect((await hawser('dead', 'retry', STORE, id)).stdout).toBe('Queued 1 message again.\n');
  await expect.poll(() => handled).toContain('boom');
  const { stdout } = await hawser(
    'dead',
    'discard',
    STORE,
    '--all',
    '--reason',
    'parked',
    '--json',
  );
  expect(JSON.parse(stdout)).toMatchObject([{ direction: 'out' }]);
  await untilSetAside(0);
});

it("keeps users' control characters from the terminal, and whole in JSON", async () => {
  const { hawser, say, untilSetAside } = await startChatBot();
  const text = 'boom\u001b[2J\u009b1m\r\nforged\u202e%s';
  const room = 'a\u0007\u001b]0;b';
  const id = say(room, text);
  await untilSetAside(1);
  const [json, ...others] = await Promise.all([
    hawser('dead', 'show', STORE, id, '--json'),
    hawser('dead', 'show', STORE, id),
    hawser('dead', 'list', STORE),
    hawser('why', STORE, room),
  ]);
  expect(JSON.parse(json.stdout)).toMatchObject({ text, payload: { message: { text } } });
  for (const { all } of [json, ...others]) {
    expect(all).toContain('boom\\u001b[2J\\u009b');
    expect(all.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(all).not.toMatch(/^forged/m);
  }
});

it('names the conversations that are held up, when it is given none', async () => {
  const { hawser, say, log } = await startChatBot({
    retryPolicy: { baseMs: 600_000, maxMs: 600_000 },
  });
  say('help', 'boom');
  await expect.poll(() => log.join()).toContain('Cannot handle boom');
  await expect
    .poll(async () => (await hawser('why', STORE)).all)
    .toMatch(/^Message help\/1 has failed 1 time.*\n {2}where: chat~default, inbox, help\n/);
});

it('calls a frozen bot not answering within seconds, and running again once it wakes', async () => {
  const { hawser, file } = await startChat();
  const bot = startHawser(['run', file]);
  await bot.printed('Running');
  const status = async () => (await hawser('status', STORE)).stdout;
  await expect.poll(status).toMatch(/^A bot is running[^]* open /);
  bot.process.kill('SIGSTOP');
  await expect
    .poll(status, { interval: 1000, timeout: 25_000 })
    .toMatch(/^Not answering[^]* unknown /);
  bot.process.kill('SIGCONT');
  await expect.poll(status).toMatch(/^A bot is running/);
});

it('counts the letters that it leaves out, and reaches them by paging or search', async () => {
  const { hawser, say, untilSetAside } = await startChatBot();
  const ids = Array.from({ length: 65 }, (_, n) => say('help', `boom ${n}`));
  const long = say('help', 'boom'.padEnd(4994, '😀') + 'Needle');
  await untilSetAside(66);
  const list = (...flags: string[]) => hawser('dead', 'list', STORE, ...flags);
  const idsOf = ({ stdout }: { stdout: string }) => stdout.match(/^help\/\d+/gm);
  const [first, last, newest, found, why] = await Promise.all([
    list('--limit', '2'),
    list('--skip', '64'),
    list('--newest', '--skip', '1', '--limit', '2'),
    list('--search', 'needle'),
    hawser('why', STORE, 'help'),
  ]);
  expect(first.stderr).toBe('These are 1 to 2 of 66. Raise --limit for more, or give --skip 2.\n');
  expect([first, last, newest, found].map(idsOf)).toEqual([
    ids.slice(0, 2),
    [ids[64], long],
    [ids[64], ids[63]],
    [long],
  ]);
  expect(found.stdout).toContain(`boom${'😀'.repeat(36)}… (+2465)`);
  expect(found.stderr).toContain('hawser dead show');
  expect(why.stdout).toContain('56 more set aside');
});

it('counts the conversations that it leaves out, and reaches them by paging', async () => {
  const { hawser, say, log } = await startChatBot({ retryPolicy: { baseMs: 600_000 } });
  for (let n = 0; n < 53; n++) say(`room${n}`, 'boom');
  await expect.poll(() => log.filter((line) => line.includes('will be retried'))).toHaveLength(53);
  const [first, rest] = await Promise.all([
    hawser('why', STORE),
    hawser('why', STORE, '--skip', '50', '--json'),
  ]);
  expect(first.stderr).toContain('1 to 50 of 53');
  expect(JSON.parse(rest.stdout)).toMatchObject(
    [50, 51, 52].map((n) => ({ conversation: `room${n}` })),
  );
});

it('lists letters that together are larger than its memory', async () => {
  const { folder } = await startChat();
  const store = sqliteStore({ path: join(folder, STORE) });
  const queue = store.queue({ channel: 'chat', accountId: 'default', direction: 'in' });
  const payload = JSON.stringify({ message: { text: 'x'.repeat(2_000_000) } });
  const settlement = { kind: 'fail', reason: 'bad', message: 'no' } as const;
  for (let n = 0; n < 40; n++) {
    await queue.append({ now: 0, entries: [{ row: { id: `big${n}`, payload } }] });
    const { claims } = await queue.exchange({
      now: 0,
      writes: [],
      claim: { limit: 1, leaseMs: 1 },
    });
    await queue.exchange({ now: 0, writes: [{ token: claims[0]!.token, settlement }] });
  }
  await store.close();
  const env = { NODE_OPTIONS: '--max-old-space-size=64' };
  const { stdout, stderr } = await startHawser(['dead', 'list', STORE], { cwd: folder, env })
    .exited;
  expect(stdout.match(/^big/gm), stderr).toHaveLength(40);
  const json = await startHawser(['dead', 'list', STORE, '--json'], { cwd: folder, env }).exited;
  expect(JSON.parse(json.stdout || '[]'), json.stderr).toHaveLength(40);
});

it('refuses a send on an endpoint that only receives, and stores nothing', async () => {
  const { hawser, folder } = await startChat();
  const adapters = {
    webhook: { port: 1, scheme: 'github', secret: 'a secret of the test' },
    feed: { url: 'http://127.0.0.1:1/' },
  };
  writeFileSync(
    join(folder, 'in.json'),
    JSON.stringify({ store: STORE, handler: 'bot.mjs', adapters }),
  );
  for (const flags of [[], ['-e', 'feed~default']]) {
    const { code, stdout, stderr } = await hawser('send', 'in.json', 'help', 'hi', ...flags);
    expect([stdout, code, stderr]).toEqual(['', 1, expect.stringContaining('only receives')]);
  }
  expect(readdirSync(folder)).not.toContain(STORE);
});

it('says why a send that it has queued cannot leave yet', async () => {
  const { hawser, cut } = await startChatBot();
  cut();
  await expect
    .poll(async () => (await hawser('send', 'hawser.json', 'help', 'hi')).stdout)
    .toMatch(/^Queued .* The link is reconnecting/);
});

it('stores a send while no bot runs, once for each id, split as the platform needs', async () => {
  const { hawser, file, posts, server } = await startChat();
  const words = ['private:42', 'The first part is these words.', 'The second is the rest.'];
  const first = await hawser('send', file, ...words, '--id', 'once');
  expect(first.stdout, first.all).toMatch(/^Queued once for 42 .* No bot is running/);
  const again = await hawser('send', file, '42', 'other words', '--id', 'once', '--json');
  expect(JSON.parse(again.stdout)).toMatchObject({ duplicate: true, state: 'pending' });
  expect(server.requests).toEqual([]);

  await startHawser(['run', file]).printed('Running');
  await expect.poll(() => posts).toHaveLength(2);
  expect(posts.map(({ text }) => text.trim()).join(' ')).toBe(words.slice(1).join(' '));
  expect(posts[0]).toMatchObject({ to: '42', kind: 'private' });

  startHawser(['send', file, 'help']).process.stdin.end('from a pipe\n');
  await expect.poll(() => posts[2]).toEqual({ to: 'help', text: 'from a pipe', kind: 'channel' });
});

it('takes the kind of a send from its adapter, so that forget erases it', async () => {
  const { hawser, folder, config } = await startChat();
  const adapters = { telegram: { baseUrl: config.api, token: `123456:${'a'.repeat(35)}` } };
  writeFileSync(
    join(folder, 'tg.json'),
    JSON.stringify({ store: STORE, handler: 'bot.mjs', adapters }),
  );
  const backlog = async () =>
    JSON.parse((await hawser('status', STORE, '--json')).stdout).endpoints[0].outbox.backlog;
  expect((await hawser('send', 'tg.json', '42', 'hi')).stderr).toBe('');
  expect(await backlog()).toBe(1);
  expect((await hawser('forget', 'tg.json', '42')).stdout).toMatch(/^Forgot private:42 on/);
  expect(await backlog()).toBe(0);
});

it.each([
  [['send', 'hawser.json', 'help', 'hi', '-e', 'chat~defualt'], 'Did you mean "chat~default"?'],
  [['send', 'hawser.json', 'help', ' '], 'no text'],
  [['status', 'gone.db'], 'no file gone.db'],
])('explains %j', async (args, message) => {
  const { code, stderr } = await (await startChat()).hawser(...args);
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});
