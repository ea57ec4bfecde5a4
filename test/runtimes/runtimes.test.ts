/** Runs programs on Bun and on Deno, against servers that run here on Node. */
import { copyFileSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root, startChild } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { behindTls, certificates, startProxy } from '../support/network.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith, findProgram } from '../support/programs.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startWsServer } from '../support/ws-server.ts';

type Runtime = 'bun' | 'deno';

const read = (file: string) => readFileSync(join(root, file), 'utf8');

const FIRST_BOT = /```js\n([^]*?)```/.exec(read('README.md'))![1]!;

/** The flags that the manual gives for a bot. */
const PERMISSIONS = /^deno run (.*) bot\.mjs$/m.exec(read('docs/bun-and-deno.md'))![1]!.split(' ');

/** A project with `main.mjs`. The package is copied, since Deno treats only files in node_modules as npm's. */
function project(runtime: Runtime, main: string, files: Record<string, string> = {}) {
  const cwd = tempFolder({ 'package.json': '{}', 'main.mjs': main, ...files });
  const modules = join(cwd, 'node_modules');
  const filter = (file: string) => !file.endsWith('.d.ts');
  cpSync(join(root, 'dist'), join(modules, 'hawser/dist'), { recursive: true, filter });
  copyFileSync(join(root, 'package.json'), join(modules, 'hawser/package.json'));
  for (const name of [...Object.keys(manifest.dependencies), 'xstate']) {
    mkdirSync(join(modules, name, '..'), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), join(modules, name));
  }

  function start(args = ['main.mjs'], { env = {}, without = '' } = {}) {
    const flags = runtime === 'deno' ? PERMISSIONS.filter((flag) => flag !== without) : [];
    return startChild(findProgram(runtime)!, ['run', ...flags, ...args], {
      cwd,
      // Neither runtime is to look for updates, or report a crash.
      env: { DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', NO_COLOR: '1', ...env },
    });
  }

  /** Runs to the end, which must come by itself, and returns the JSON that it printed. */
  async function result(options?: Parameters<typeof start>[1]) {
    const { code, stdout, all } = await start(undefined, options).exited;
    expect(code, all).toBe(0);
    return JSON.parse(stdout);
  }

  return { start, result };
}

const ENDPOINTS = `
  import { createEndpoint, sse, websocket } from 'hawser/endpoint';
  import { firstValueFrom, filter } from 'rxjs';
  const create = (transport, options) =>
    createEndpoint({ name: 'test', transport, reconnect: { initialIntervalMs: 1, jitterMs: 0 }, ...options });
  const reaches = (endpoint, state) => firstValueFrom(endpoint.state$.pipe(filter((each) => each === state)));
  async function take(endpoint, count) {
    const frames = [];
    const taken = new Promise((resolve) =>
      endpoint.messages$.subscribe(({ data }) => {
        if (frames.push(typeof data === 'string' ? data : [...data]) === count) resolve();
      }));
    await endpoint.start();
    await taken;
    await endpoint.stop();
    return frames;
  }
  const print = (value) => console.log(JSON.stringify(value));`;

function endpoints(runtime: Runtime) {
  it('reads a WebSocket through a proxy, TLS and a cut, and resumes an event stream', async () => {
    const sockets = await startWsServer({
      onPeer: ({ socket }, index) =>
        index === 0
          ? socket.send('é', () => socket.terminate())
          : socket.send(Uint8Array.of(0, 255)),
    });
    const events = await startSseServer((exchange, index) =>
      index === 0
        ? exchange.open().end('retry: 1\nid: 7\ndata: first\n\n')
        : exchange
            .open()
            .write(`data: after ${String(exchange.request.headers['last-event-id'])}\n\n`),
    );
    const [url, proxy] = [await behindTls(sockets.url), await startProxy()];
    const options = {
      url,
      headers: { 'x-key': 'k' },
      protocols: 'chat',
      tls: { ca: certificates.ca },
    };
    const { result } = project(
      runtime,
      `${ENDPOINTS}
      print([
        await take(create(websocket(${JSON.stringify(options)})), 2),
        await take(create(sse({ url: '${events.url}' })), 2),
      ]);`,
    );
    const env = { https_proxy: proxy.url, no_proxy: '', NO_PROXY: '' };
    expect(await result({ env })).toEqual([
      ['é', [0, 255]],
      ['first', 'after 7'],
    ]);
    expect(sockets.requests[1]!.headers).toMatchObject({
      'x-key': 'k',
      'sec-websocket-protocol': 'chat',
    });
    expect(proxy.tunnels).toEqual(Array(2).fill(new URL(url).host));
  });

  it('notices a refusal, a frozen peer and too large a frame, and hears pongs', async () => {
    const { url } = await startWsServer({
      admit: (request) =>
        request.url === '/busy' ? { status: 429, headers: { 'retry-after': '7' } } : undefined,
      onPeer({ request, socket }) {
        if (request.url === '/frozen') socket.pause();
        socket.on('message', () => socket.send('x'.repeat(101)));
      },
    });
    const { result } = project(
      runtime,
      `${ENDPOINTS}
      const { status, retryAfter } = await create(websocket({ url: '${url}/busy' })).start().catch((error) => error);
      async function lose(path, options, act) {
        const endpoint = create(websocket({ url: '${url}' + path, maxFrameBytes: 100 }), options);
        await endpoint.start();
        // The error is gone again once the endpoint has reconnected.
        const lost = reaches(endpoint, 'reconnecting').then(() => endpoint.status.error);
        await act?.(endpoint);
        const { code } = await lost;
        await endpoint.stop();
        return code;
      }
      const stop = new AbortController();
      const heard = Promise.withResolvers();
      const dial = { signal: stop.signal, alive: () => heard.resolve('pong'), closed() {} };
      (await websocket({ url: '${url}' }).connect(dial)).ping();
      print([
        status,
        retryAfter,
        await heard.promise,
        await lose('/frozen', { heartbeat: { intervalMs: 20 } }),
        await lose('/', {}, (endpoint) => endpoint.send('more')),
      ]);
      stop.abort();`,
    );
    expect(await result()).toEqual([429, '7', 'pong', 'peer_silent', 'frame_too_large']);
  });

  it('passes a long poll on to a webhook, and knows that a refused call never left', async () => {
    const feed = await startSseServer(({ response }, index) => index === 0 && response.end('news'));
    const [port, closed] = [await freePort(), await freePort()];
    const { result } = project(
      runtime,
      `${ENDPOINTS}
      import { longPoll, webhook } from 'hawser/transports';
      import { createFetch } from './node_modules/hawser/dist/transports/network/fetch.js';
      const parse = (body) => ({ events: [body], cursor: '1' });
      const [body] = await take(create(longPoll({ url: '${feed.url}', parse })), 1);
      const post = (port) => createFetch({})('http://127.0.0.1:' + port, { method: 'POST', body });
      let received;
      const hook = create(webhook({ port: ${port}, verify: false }), { receive: ({ data }) => void (received = data) });
      await hook.start();
      const { status } = await post(${port});
      await hook.stop();
      print([received, status, await post(${closed}).catch(({ name }) => name)]);`,
    );
    expect(await result()).toEqual(['news', 204, 'PlatformMessageNotDispatchedError']);
  });

  it('does not repeat a call whose answer is lost, directly or over TLS', async () => {
    const { url, exchanges } = await startSseServer(({ request, response }) =>
      request
        .resume()
        .on('end', () => (request.url === '/lost' ? request.socket.destroy() : response.end())),
    );
    const { result } = project(
      runtime,
      `import { createFetch } from './node_modules/hawser/dist/transports/network/fetch.js';
      const fetch = createFetch({ tls: { ca: ${JSON.stringify(certificates.ca)} } });
      const post = (url) => fetch(url, { method: 'POST', body: 'hello' });
      const errors = [];
      for (const url of ['${url}', '${await behindTls(url)}']) {
        await (await post(url)).text();
        await new Promise(setImmediate);
        errors.push(await post(url + '/lost').catch(({ code }) => code));
      }
      console.log(JSON.stringify(errors));`,
    );
    expect(await result()).toEqual(['ECONNRESET', 'ECONNRESET']);
    expect(exchanges.map(({ request }) => request.url)).toEqual(['/', '/lost', '/', '/lost']);
  });
}

function firstBot(runtime: Runtime) {
  it("keeps the README's count through a SIGKILL, with a second bot waiting to take over", async () => {
    const ntfy = await startNtfy();
    const texts = async () => (await ntfy.history('help')).map(({ message }) => message);
    const { start } = project(
      runtime,
      `${FIRST_BOT.replace('http://127.0.0.1:8080', ntfy.url)}
      // Only a lock that another process holds outlasts this.
      (await import('node:fs')).readFileSync('bot.db-lock');
      process.once('SIGTERM', () => runtime.stop());
      console.log('started');`,
    );
    const first = start();
    await first.printed('started');
    await ntfy.publish('help', 'a');
    await expect.poll(texts).toEqual(['a', '#1: a']);

    const second = start();
    await second.printed('Another process is running on the store');
    // ntfy loses a message that is half published as a client subscribes, so the second bot waits.
    second.process.kill('SIGSTOP');
    expect((await first.kill()).stderr).toBe('');
    await ntfy.publish('help', 'b');
    second.process.kill('SIGCONT');
    await second.printed('started');
    await expect.poll(texts).toEqual(['a', '#1: a', 'b', '#2: b']);

    const cli = ['node_modules/hawser/dist/cli/main.js', 'status', 'bot.db'];
    expect((await start(cli).exited).all).toContain('ntfy~default');
    const { code, stderr } = await second.kill('SIGTERM');
    expect([code, /error/i.test(stderr)], stderr).toEqual([0, false]);
  });
}

for (const runtime of ['bun', 'deno'] as const) {
  describeWith(runtime, `on ${runtime}`, () => {
    endpoints(runtime);
    describeWith('ntfy', 'the first bot', () => firstBot(runtime));
  });
}

describeWith('deno', 'a permission that Deno lacks', () => {
  it('is named at once', async () => {
    const { url } = await startWsServer();
    const { start } = project(
      'deno',
      `${ENDPOINTS}
      import { sqliteStore } from 'hawser/sqlite';
      const store = sqliteStore({ path: 'bot.db' });
      await store.acquire().finally(() => store.close());
      const endpoint = create(websocket({ url: '${url}' }));
      await endpoint.start().then(() => endpoint.stop(), ({ verdict, message }) => console.log(verdict.kind, message));`,
    );
    const without = (flag: string) => start(undefined, { without: flag }).exited;
    expect((await without('--allow-net')).stdout).toMatch(/^fatal .*--allow-net flag\.$/m);
    expect(await without('--allow-run')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/--allow-run flag\. This process holds them itself/),
    });
  });
});
