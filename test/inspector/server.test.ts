import { once } from 'node:events';
import { createServer, request, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { serveInspector, type InspectorOptions } from 'hawser/inspector';
import { Subject } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { RateLog, type Sample } from '../../src/inspector/live/rates.ts';
import { streamFrames } from '../../src/inspector/live/stream.ts';
import { root, startHawser, startNode } from '../support/child.ts';
import { readStream, startChat, startChatBot } from './harness.ts';

async function start(options?: InspectorOptions) {
  const bot = await startChatBot();
  const inspect = vi.spyOn(bot.runtime.actor.system, 'inspect');
  const inspector = await serveInspector(bot.runtime, options);
  onTestFinished(() => inspector.close());
  return { ...bot, url: inspector.url, inspect };
}

async function statusOf(url: string, headers = {}, method = 'GET') {
  const [response] = await once(request(url, { method, headers }).end(), 'response');
  response.destroy();
  return response.statusCode;
}

it('answers only with its token, under a loopback name, to its own page', async () => {
  const { url, say, untilSetAside } = await start();
  const { origin, hostname, port } = new URL(url);
  const id = say('help', 'boom');
  await untilSetAside(1);
  const discard = `discard?${new URLSearchParams({ endpoint: 'chat~default', direction: 'in', id })}`;

  expect(hostname).toBe('127.0.0.1');
  for (const [path, method] of [
    [''],
    ['stream'],
    ['chart.svg'],
    [discard.replace('discard', 'letter')],
    [discard, 'POST'],
  ]) {
    expect([
      await statusOf(`${origin}/${path}`, {}, method),
      await statusOf(`${origin}/${'x'.repeat(24)}/${path}`, {}, method),
      await statusOf(url + path, { host: `other.test:${port}` }, method),
      await statusOf(url + path, { origin: 'http://other.test' }, method),
    ]).toEqual([403, 403, 403, 403]);
  }
  expect(await statusOf(url + discard)).toBe(404);
  expect(await statusOf(`${url}discard?id=1`, {}, 'POST')).toBe(400);
  expect(await statusOf(url, { host: 'localhost:9000' })).toBe(200);
  expect(await statusOf(url.slice(0, -1))).toBe(308);
  expect(await statusOf(url + discard, { origin }, 'POST')).toBe(200);
  expect(await statusOf(url + discard, { origin }, 'POST')).toBe(409);
});

it('streams the tree, transitions and rates without inspecting any event', async () => {
  const { url, say, cut, inspect } = await start();
  const stream = await readStream(`${url}stream?at=chat~default&at=ingress&at=pump&at=delivery`);
  say('a', 'hang');
  say('b', 'hang');
  await expect.poll(() => stream.latest.focus?.chart).toBe('delivery');
  await expect.poll(() => stream.latest.focus.active.join()).toContain('handling');
  await expect.poll(() => stream.latest.rates.at(-1)?.backlog).toBe(2);
  expect(stream.latest.rates.some(({ received }: { received: number }) => received > 0)).toBe(true);
  cut();
  await expect
    .poll(() => stream.latest.transitions)
    .toContainEqual(
      expect.objectContaining({
        path: ['chat~default', 'endpoint'],
        from: [expect.stringContaining('link.open')],
      }),
    );
  expect(await statusOf(`${url}stately-stream`)).toBe(404);
  expect(inspect).not.toHaveBeenCalled();
});

it('counts a repeated message once', async () => {
  const { url, server, say, handled } = await start();
  const stream = await readStream(`${url}stream`);
  for (let n = 0; n < 157; n++) {
    const message = { id: `m${n % 100}`, conversation: { id: 'help' }, text: 'hello' };
    server.peers[0]!.socket.send(JSON.stringify(message));
  }
  await expect.poll(() => handled).toHaveLength(100);
  say('other', 'hang');
  const samples = (): Sample[] => stream.latest.rates;
  const sampled = (key: keyof Sample) =>
    samples().reduce((sum, sample) => sum + Math.round(sample[key] * sample.seconds), 0);
  // Once the samples show this message alone waiting, every earlier one has been counted.
  await expect.poll(() => [sampled('handled'), samples().at(-1)?.backlog]).toEqual([100, 1]);
  expect(sampled('received')).toBe(101);
  await expect
    .poll(() => stream.latest.totals)
    .toMatchObject({ received: 101, repeated: 57, handled: 100 });
});

it('divides a rate by all the time that passed, with the time that a sample took', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const events$ = new Subject();
  const status = () => ((now += 500), { endpoints: [] });
  const rates = new RateLog({ events$, status } as never);
  for (const dueAt of [1000, 2000]) {
    events$.next({ type: 'ingress.admitted' });
    now = dueAt;
    vi.advanceTimersByTime(1000);
  }
  rates.stop();
  expect(rates.samples.at(-1)).toMatchObject({ seconds: 1, received: 1 });
});

it('acts only on the failure that was shown, and not on a later one', async () => {
  const { url, say, untilSetAside, log } = await start();
  const id = say('help', 'boom');
  await untilSetAside(1);
  const named = new URLSearchParams({ endpoint: 'chat~default', direction: 'in', id });
  const stream = await readStream(`${url}stream`);
  await expect.poll(() => stream.latest.trouble?.letters).toHaveLength(1);
  const retry = `${url}retry?${named}&failedAt=${stream.latest.trouble.letters[0].failedAt}`;
  expect(await statusOf(retry, {}, 'POST')).toBe(200);
  await expect.poll(() => log.filter((line) => line.includes('dead letter'))).toHaveLength(2);
  expect(await statusOf(retry, {}, 'POST')).toBe(409);
});

it('says so when the store stops answering, in place of its last reading', async () => {
  const { url, runtime } = await start();
  const stream = await readStream(`${url}stream`);
  await expect.poll(() => stream.latest.trouble?.blocked).toEqual([]);
  let answer!: (accounts: []) => void;
  const accounts = vi.spyOn(runtime.store, 'accounts');
  accounts.mockReturnValueOnce(new Promise((resolve) => (answer = resolve)));
  onTestFinished(() => answer([]));
  await expect.poll(() => accounts).toHaveBeenCalled();
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + 5000);
  onTestFinished(() => later.mockRestore());
  await expect.poll(() => stream.latest.trouble).toEqual({ error: 'The store is not answering.' });
});

it('makes no frame for a client that has stopped reading', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const client = connect((server.address() as AddressInfo).port, '127.0.0.1').pause();
  client.on('error', () => {}).write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n');
  const [, response] = (await once(server, 'request')) as [unknown, ServerResponse];

  let frames = 0;
  streamFrames(response, () => ({ big: String(++frames).padEnd(1_000_000) }));
  for (let tick = 0; tick < 200; tick++) {
    vi.advanceTimersByTime(250);
    await new Promise(setImmediate);
  }
  // The kernel's own buffers take the first few.
  const stalledAt = frames;
  expect(stalledAt).toBeLessThan(50);
  expect(response.writableLength).toBeLessThan(2_000_000);
  client.resume();
  await once(response, 'drain');
  vi.advanceTimersByTime(250);
  expect(frames).toBe(stalledAt + 1);
});

it('gives Stately names, charts, states and event types, and only while it watches', async () => {
  const { url, say, posts, inspect } = await start({ stately: true });
  expect(inspect).not.toHaveBeenCalled();
  const stream = await readStream(`${url}stately-stream`);
  const unsubscribe = vi.spyOn(inspect.mock.results[0]!.value, 'unsubscribe');
  await expect.poll(() => stream.text).toContain('"name":"endpoint"');
  say('lounge', 'say private words');
  await expect.poll(() => posts).toHaveLength(1);
  await expect.poll(() => stream.text).toContain('"name":"send"');

  expect(stream.text).not.toMatch(/lounge|private words|127\.0\.0\.1/);
  const events = [...stream.text.matchAll(/^data: (\[.*)$/gm)].flatMap(([, data]) =>
    JSON.parse(data!),
  );
  const keysOf = (values: object[]) =>
    [...new Set(values.flatMap((value) => Object.keys(value ?? {})))].sort().join();
  expect(keysOf(events)).toMatch(
    /^_version,createdAt,definition,event,id,name,parentId,rootId,sessionId,snapshot,(sourceId,)?type$/,
  );
  expect(keysOf(events.map(({ event }) => event))).toBe('type');
  expect(keysOf(events.map(({ snapshot }) => snapshot))).toBe('context,status,value');
  expect(keysOf(events.map(({ snapshot }) => snapshot?.context))).toBe('');
  const named = (name: string) => events.find((event) => event.name === name);
  expect(named('endpoint').parentId).toBe(named('chat~default').sessionId);

  stream.leave();
  await expect.poll(() => unsubscribe.mock.calls).toHaveLength(1);
});

describe('hawser run', () => {
  const HOOKS = `
    import { writeSync } from 'node:fs';
    export function load(url, context, next) {
      if (/dist\\/(inspector|charts)\\/|prom-client|statelyai|elkjs/.test(url)) writeSync(1, 'loaded ' + url + '\\n');
      return next(url, context);
    }`;
  const PRELOAD = `
    import { register } from 'node:module';
    register('./hooks.mjs', import.meta.url);
    const { Actor } = await import('${root}node_modules/xstate/dist/xstate.cjs.mjs');
    const { start } = Actor.prototype;
    Actor.prototype.start = function () {
      if (this.id === 'runtime') {
        console.log('inspect option:', this.options.inspect);
        this.system.inspect = () => console.log('inspect called');
      }
      return start.call(this);
    };`;

  async function run(...flags: string[]) {
    const { folder, file, say } = await startChat();
    writeFileSync(join(folder, 'hooks.mjs'), HOOKS);
    writeFileSync(join(folder, 'preload.mjs'), PRELOAD);
    const main = `${root}dist/cli/main.js`;
    const bot = startNode(['--import', join(folder, 'preload.mjs'), main, 'run', ...flags, file]);
    await bot.printed('Running');
    say('help', 'hello');
    await bot.printed('heard hello');
    return bot;
  }

  it('loads no inspector module and sets no inspect callback unless asked', async () => {
    const { stdout } = await (await run()).kill('SIGTERM');
    expect(stdout).toBe('inspect option: undefined\nheard hello\n');
  });

  it('refuses a weak token in the environment, without printing it', async () => {
    const env = { HAWSER_INSPECT_TOKEN: 'too-short' };
    const bot = startHawser(['run', '--inspect', (await startChat()).file], { env });
    await bot.printed(/HAWSER_INSPECT_TOKEN must be 16 or more|Running/);
    expect(bot.output.all).not.toMatch(/too-short|Running/);
    expect((await bot.exited).code).toBe(1);
  });

  it('serves the page and the health routes when asked, and still stops', async () => {
    const bot = await run('--health', '0', '--inspect');
    const [health, page] = [...bot.output.stderr.matchAll(/"url":"(.*?)"/g)].map(([, url]) => url);
    expect(await (await fetch(page!)).text()).toContain('<title>Hawser');
    expect(await (await fetch(`${health}/metrics`)).text()).toMatch(/hawser_ready 1[^]*nodejs_/);
    expect(bot.output.stdout).toContain('dist/inspector/index.js');
    expect(bot.output.stdout).not.toMatch(/statelyai|elkjs/);
    expect((await bot.kill('SIGTERM')).code).toBe(0);
  });
});
