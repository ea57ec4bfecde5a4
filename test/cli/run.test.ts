import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, it } from 'vitest';
import { WebSocketServer } from 'ws';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';

const PRINTER = 'export default (message) => console.log("heard", message.text);';

function project(adapter: string, { store = 'bot.db', handler = './bot.mjs', files = {} } = {}) {
  const config = `store: ${store}\nhandler: ${handler}\nadapters:\n  ${adapter}\n`;
  const folder = tempFolder({ 'hawser.yaml': config, 'bot.mjs': PRINTER, ...files });
  return { folder, run: (env = {}) => startHawser(['run', join(folder, 'hawser.yaml')], { env }) };
}

/** A feed that gives each connection the same frames, in one write with its upgrade. */
async function feedOf(...frames: string[]) {
  const { server, wsUrl } = await serve();
  server.on('upgrade', (_, wire) => wire.cork());
  new WebSocketServer({ server }).on('connection', (socket, request) => {
    socket.on('error', () => {});
    for (const frame of frames) socket.send(frame);
    request.socket.uncork();
  });
  return `feed: { url: "${wsUrl}" }`;
}

/** The command's last words, which must be short and come with a failing exit code. */
async function lastWords(child: ReturnType<typeof startHawser>) {
  const { code, stderr, all } = await child.exited;
  expect(code, all).toBe(1);
  expect(all).not.toMatch(/\n\s+at /);
  const words = stderr.slice(stderr.lastIndexOf('hawser: '));
  expect(words.length).toBeLessThan(400);
  return words;
}

describe('hawser run', () => {
  it.each([
    ['bot.mjs', '// A bot.'],
    ['bot.mts', 'interface Erased {}'],
  ])('logs the line of %s that threw, and still retries the turn', async (name, first) => {
    const files = { [name]: `${first}\n\nexport default (message) => message.no.such;` };
    const child = project(await feedOf('a'), { handler: name, files }).run();
    await child.printed('will be retried');
    const { at } = JSON.parse(/.*The handler threw.*/.exec(child.output.stderr)![0]);
    expect(at).toEqual([expect.stringContaining(`${name}:3:`)]);
  });

  it('warns of a variable without braces, and runs', async () => {
    const feed = (await feedOf('a')).replace(' }', ', headers: { key: $FEED_KEY } }');
    const child = project(feed).run();
    await child.printed('heard a');
    await child.printed('adapters.feed.headers.key: is taken as text');
  });

  it.each(['SIGINT', 'SIGTERM'] as const)('finishes the running turn at %s', async (signal) => {
    const handler = `
      setInterval(() => {}, 1000);
      export default async function (message: { text: string }): Promise<void> {
        const signalled = new Promise((resolve) => process.once('${signal}', resolve));
        console.log('began');
        await signalled;
        await new Promise(setImmediate);
        console.log('finished', message.text);
      }`;
    const files = { 'bot.ts': handler };
    const child = project(await feedOf('hi'), { handler: 'bot.ts', files }).run();
    await child.printed('began');
    const { code, stdout, stderr } = await child.kill(signal);
    expect([code, stdout]).toEqual([0, 'began\nfinished hi\n']);
    const records = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(records.at(-1)).toEqual({
      time: expect.any(String),
      level: 'info',
      message: 'Stopped.',
    });
  });

  it('exits at once at a second signal', async () => {
    const files = { 'bot.mjs': 'export default () => new Promise(() => console.log("stuck"));' };
    const child = project(await feedOf('hi'), { files }).run();
    await child.printed('stuck');
    child.process.kill('SIGINT');
    await child.printed('Stopping');
    expect((await child.kill('SIGINT')).code).toBe(130);
  });

  it('takes a signal that npm repeats for one', async () => {
    // The handler plays npm, so that the repeat follows at once however busy the machine is.
    const handler = `export default () => new Promise((resolve) => {
      process.once('SIGINT', () => resolve(process.emit('SIGINT')));
      console.log('began');
    });`;
    const { run } = project(await feedOf('hi'), { files: { 'bot.mjs': handler } });
    const child = run({ npm_lifecycle_script: 'hawser' });
    await child.printed('began');
    expect((await child.kill('SIGINT')).code).toBe(0);
  });

  it('says that it waits for a store in use, and can be stopped meanwhile', async () => {
    const { run } = project(await feedOf('hi'));
    await run().printed('heard hi');
    const second = run();
    await second.printed(/wait/i);
    expect((await second.kill('SIGTERM')).code).toBe(0);
  });

  it('reports an address where nothing listens, and keeps trying', async () => {
    const port = await freePort();
    const child = project(`ntfy: { url: "http://127.0.0.1:${port}", topics: [a] }`).run();
    await child.printed(/ECONNREFUSED.*Check/);
    expect((await child.kill('SIGTERM')).code).toBe(0);
  });

  it('ends when the address is not a stream, showing the placeholder for it', async () => {
    const { url } = await serve((_, response) => response.writeHead(404).end());
    const child = project('feed: { url: "${FEED_URL}" }').run({ FEED_URL: `${url}/private-path` });
    expect(await lastWords(child)).toMatch(/feed~default: .*404.*Check/);
    expect(child.output.all).not.toContain('private-path');
  });

  it.each([
    ['feed: { url: "${NO_SUCH_URL}" }', {}, /yaml:4: adapters\.feed\.url: .*NO_SUCH_URL.*Set it/],
    ['feed: { url: "ws://127.0.0.1", lanes: a }', {}, /yaml:4: .*Did you mean "lane"/],
    ['feed: { url: "ws://127.0.0.1" }', { handler: './gone.mjs' }, /no file .*gone\.mjs\. Create/],
  ])('explains %s with %j', async (adapter, options, message) => {
    expect(await lastWords(project(adapter, options).run())).toMatch(message);
  });

  it('explains a missing config', async () => {
    expect(await lastWords(startHawser(['run', 'gone.yaml']))).toContain('no file gone.yaml');
  });

  it('explains a store that cannot be written', async () => {
    // Nobody, not even root, can make a file inside another file.
    const { run } = project(await feedOf(), { store: 'bot.mjs/bot.db' });
    expect(await lastWords(run())).toMatch(/bot\.mjs\/bot\.db.*(writable|write)/);
  });

  it.each(['text', 'database'])("leaves someone else's %s file as it was", async (kind) => {
    const files = kind === 'text' ? { 'bot.db': 'Dear diary, '.repeat(20) } : {};
    const { folder, run } = project(await feedOf(), { files });
    const file = join(folder, 'bot.db');
    if (kind === 'database') {
      const database = new DatabaseSync(file);
      database.exec('CREATE TABLE recipes (name)');
      database.close();
    }
    const before = readFileSync(file);
    expect(await lastWords(run())).toMatch(/bot\.db.*Point the store at a new file/);
    expect(readFileSync(file)).toEqual(before);
  });

  it('explains an oversized frame, and still handles what came before it', async () => {
    const adapter = await feedOf('small', 'x'.repeat(70_000));
    const { run } = project(adapter.replace(' }', ', maxFrameBytes: 65536 }'));
    const child = run();
    await child.printed(/65536.*maxFrameBytes/);
    await child.printed('heard small');
  });
});

describeWith('ntfy', 'hawser run against a server that wants a token', () => {
  it('ends with the reason when the token is refused, and never shows it', async () => {
    const { url } = await startNtfy({ auth: true });
    const token = `tk_${'w'.repeat(29)}`;
    const child = project(`ntfy: { url: "${url}", topics: [a], token: ${token} }`).run();
    expect(await lastWords(child)).toMatch(/ntfy~default: .*401.*Check/);
    expect(child.output.all).not.toContain(token);
  });

  it('serves the other accounts when only one is refused', async () => {
    const server = await startNtfy({ auth: true });
    const endpoints = '[{ name: bad }, { name: good, token: "${TOKEN}" }]';
    const child = project(`ntfy: { url: "${server.url}", topics: [a], endpoints: ${endpoints} }`, {
      files: { 'bot.mjs': COUNTING_HANDLER },
    }).run({ TOKEN: server.token });
    await child.printed('"Running');
    await server.publish('a', 'hi');
    await expect.poll(() => server.history('a')).toMatchObject([{}, { message: '#1: hi' }]);
    expect(child.output.stderr).toMatch(/403.*ntfy~bad|ntfy~bad.*403/);
  });
});
