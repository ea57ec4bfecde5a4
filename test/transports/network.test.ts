import { writeFileSync } from 'node:fs';
import type { ServerOptions } from 'node:https';
import { join } from 'node:path';
import { build } from 'esbuild';
import { createSteppingClock } from 'hawser/testing';
import { longPoll, sse, webhook, websocket, type NetworkOptions } from 'hawser/transports';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { createFetch } from '../../src/transports/network/fetch.ts';
import { proxyFor } from '../../src/transports/network/proxy.ts';
import { observed, until } from '../endpoint/harness.ts';
import { root, startChild, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { certificates, mutual, serveSecurely, startProxy } from '../support/network.ts';
import { describeWith, findNode, skipWithout } from '../support/programs.ts';

const { ca, client } = certificates;
const transports = { websocket, sse, longPoll };
const kinds = ['websocket', 'sse', 'longPoll'] as const;

/** Says "hello" in the manner of each transport. With `tls`, it serves HTTPS. */
async function greeter(tls?: ServerOptions) {
  const { server, url } = await (tls ? serveSecurely(undefined, tls) : serve());
  const headers: object[] = [];
  server.on('request', (request, response) => {
    headers.push(request.headers);
    if (request.headers.accept !== 'text/event-stream') return void response.end('hello');
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: hello\n\n');
  });
  new WebSocketServer({ server })
    .on('error', () => {})
    .on('connection', (socket, request) => {
      headers.push(request.headers);
      socket.on('error', () => {}).send('hello');
    });
  return { url, host: new URL(url).host, headers };
}

afterEach(() => void vi.unstubAllEnvs());

describe.each(kinds)('%s', (kind) => {
  const dial = (url: string, options: NetworkOptions, settings = {}) =>
    observed({ transport: transports[kind]({ url, ...options }), ...settings });

  async function hears(url: string, options: NetworkOptions) {
    const { endpoint, data } = dial(url, options);
    await endpoint.start();
    await until(() => data.includes('hello'));
    await endpoint.stop();
  }

  it('goes through a proxy, whose credentials the server never sees', async () => {
    const [proxy, server] = [await startProxy(), await greeter()];
    await hears(server.url, { proxy: proxy.url });
    expect(proxy.tunnels).toEqual([server.host]);
    expect(JSON.stringify(server.headers)).not.toMatch(/authorization/);
  });

  it('trusts a private authority and shows a certificate, directly and through either proxy', async () => {
    const server = await greeter(mutual);
    const folder = tempFolder({ 'ca.pem': ca });
    const tls = { ca: join(folder, 'ca.pem'), cert: client.cert, key: Buffer.from(client.key) };
    await hears(server.url, { tls });
    for (const isSecure of [false, true]) {
      const proxy = await startProxy({ isSecure });
      await hears(server.url, { proxy: proxy.url, tls });
      expect(proxy.tunnels).toEqual([server.host]);
    }
  });

  it('reads the environment only when asked, and heeds NO_PROXY', async () => {
    const [proxy, server] = [await startProxy(), await greeter()];
    vi.stubEnv('http_proxy', proxy.url);
    await hears(server.url, {});
    vi.stubEnv('no_proxy', '127.0.0.1');
    await hears(server.url, { proxy: 'env' });
    expect(proxy.tunnels).toEqual([]);
    vi.stubEnv('no_proxy', 'localhost');
    await hears(server.url, { proxy: 'env' });
    expect(proxy.tunnels).toEqual([server.host]);
  });

  it('names the remedy for each failure of TLS', async () => {
    const { url } = await greeter(mutual);
    const start = (address: string, options = {}) => dial(address, options).endpoint.start();
    await expect(start(url)).rejects.toThrow(/not trusted.*tls\.ca/);
    await expect(start(url, { tls: { ca } })).rejects.toThrow('tls.cert and tls.key');
    await expect(
      start(url.replace('127.0.0.1', 'localhost'), { tls: { ca, ...client } }),
    ).rejects.toThrow('for another name');
  });

  it('blames the proxy for its own failures, and shows no password', async () => {
    const [proxy, server] = [await startProxy(), await greeter()];
    for (const [refusal, remedy] of [
      [407, 'user and password'],
      [403, 'allow CONNECT'],
      [502, 'can reach it'],
    ] as const) {
      proxy.refusal = refusal;
      const { endpoint, logs, reports } = dial(server.url, { proxy: proxy.url });
      await expect(endpoint.start()).rejects.toMatchObject({
        code: 'proxy_refused',
        message: expect.stringMatching(`The proxy ${proxy.host} .*HTTP ${refusal}.*${remedy}`),
      });
      expect(JSON.stringify([logs, reports, endpoint.actor.getSnapshot()])).not.toContain('pr0xy');
    }
    const absent = `127.0.0.1:${await freePort()}`;
    await expect(dial(server.url, { proxy: `http://${absent}` }).endpoint.start()).rejects.toThrow(
      `Cannot connect to the proxy ${absent} (ECONNREFUSED). Check the proxy's host`,
    );
    expect(server.headers).toEqual([]);
  });

  it('lets go of a proxy that never answers', async () => {
    const [proxy, server] = [await startProxy(), await greeter()];
    proxy.refusal = 'silence';
    const clock = createSteppingClock();
    const { endpoint } = dial(server.url, { proxy: proxy.url }, { clock, connectTimeoutMs: 1000 });
    const failure = endpoint.start().catch((error: unknown) => error);
    await until(() => proxy.sockets.size === 1);
    await clock.advance(1000);
    expect(await failure).toMatchObject({ code: 'connect_timeout' });
    await until(() => proxy.sockets.size === 0);
  });
});

it.each([
  [{ proxy: 'proxy.example:3128' }, 'proxy: must be "env", or http://host:port'],
  [{ proxy: 'socks5://u:hunter2@proxy.example' }, 'proxy: must be "env"'],
  [{ tls: { ca: '/no/such/hunter2' } }, 'the file that "ca" names cannot be read (ENOENT)'],
  [{ tls: { ca: client.key } }, '"ca" holds no certificate'],
  [{ tls: { cert: client.cert } }, 'give "cert" and "key" together'],
  [{ tls: { cert: client.cert, key: certificates.server.key } }, 'and its own key'],
  [{ tls: { cA: ca } }, 'Did you mean "ca"?'],
  [{ proxy: 'env', fetch }, 'give either it, or "proxy" and "tls"'],
])('refuses bad settings at once, without quoting them (%#)', (options, message) => {
  const create = () => sse({ url: 'http://127.0.0.1', ...(options as NetworkOptions) });
  expect(create).toThrow(message);
  expect(create).not.toThrow(/hunter2|BEGIN/);
});

it.each([
  [{ HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'wss://a.test', 's:1'],
  [{ HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'ws://a.test', 'p:1'],
  [{ https_proxy: 'lower:1', HTTPS_PROXY: 'http://s:1' }, 'https://a.test', 'lower:1'],
  [{ HTTP_PROXY: 'http://p:1' }, 'https://a.test', 'p:1'],
  [{ HTTPS_PROXY: 'http://s:1' }, 'http://a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'x, A.test' }, 'http://api.a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '*.a.test' }, 'http://api.a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'a.test' }, 'http://nota.test', 'p:1'],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'a.test:443' }, 'wss://a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'a.test:443' }, 'ws://a.test', 'p:1'],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '::1' }, 'http://[::1]:8080', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '*' }, 'http://a.test', undefined],
])('with %j chooses for %s the proxy %s', (variables, url, host) => {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) {
    vi.stubEnv(name, undefined).stubEnv(name.toUpperCase(), undefined);
  }
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  expect(proxyFor(new URL(url), 'env')?.host).toBe(host);
});

it('names a variable that holds no HTTP proxy', async () => {
  vi.stubEnv('http_proxy', 'socks5://127.0.0.1:1').stubEnv('no_proxy', 'x');
  const { url } = await greeter();
  const { endpoint } = observed({ transport: websocket({ url, proxy: 'env' }) });
  await expect(endpoint.start()).rejects.toThrow('http_proxy is not the address of an HTTP proxy');
});

it('takes up a renewed certificate at the next connection', async () => {
  const { url } = await greeter({});
  const file = join(tempFolder({ 'ca.pem': client.cert }), 'ca.pem');
  const { endpoint } = observed({ transport: sse({ url, tls: { ca: file } }) });
  await expect(endpoint.start()).rejects.toThrow('not trusted');
  writeFileSync(file, ca);
  await endpoint.start();
});

describe("an adapter's calls", () => {
  const neverLeft = (text: string) => ({
    name: 'PlatformMessageNotDispatchedError',
    message: expect.stringContaining(text),
  });

  it('carry any body through one tunnel, and follow no redirect', async () => {
    const proxy = await startProxy();
    const { url } = await serveSecurely(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const { 'content-type': type, 'content-length': length } = request.headers;
      response.writeHead(request.url === '/moved' ? 302 : 200, { location: '/' });
      response.end(JSON.stringify({ method: request.method, type, length, body }));
    }, mutual);
    const call = createFetch({ proxy: proxy.url, tls: { ca, ...client } });
    const form = new FormData();
    form.set('file', new File(['bytes'], 'a.txt'));
    expect(await (await call(url, { method: 'POST', body: form })).json()).toMatchObject({
      type: expect.stringContaining('multipart/form-data; boundary='),
      body: expect.stringContaining('filename="a.txt"'),
    });
    const moved = await call(`${url}/moved`, { method: 'DELETE', body: 'é' });
    expect([moved.status, await moved.json()]).toMatchObject([302, { length: '2', body: 'é' }]);
    expect(proxy.tunnels).toHaveLength(1);
  });

  it('prove that nothing left when a proxy or TLS refuses', async () => {
    const [proxy, { url, headers }] = [await startProxy(), await greeter(mutual)];
    const post = (options: NetworkOptions) => createFetch(options)(url, { method: 'POST' });
    await expect(post({})).rejects.toMatchObject(neverLeft('tls.ca'));
    await expect(post({ proxy: proxy.url })).rejects.toMatchObject(neverLeft('tls.ca'));
    await expect(post({ tls: { ca } })).rejects.toMatchObject(neverLeft('tls.cert'));
    proxy.refusal = 503;
    await expect(post({ proxy: proxy.url })).rejects.toMatchObject(neverLeft('HTTP 503'));
    expect(headers).toEqual([]);
  });

  it('prove it too when a proxy does not answer in time', async () => {
    const [proxy, { url }] = [await startProxy(), await greeter()];
    proxy.refusal = 'silence';
    const deadline = new AbortController();
    const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(deadline.signal);
    onTestFinished(() => timeout.mockRestore());
    const failure = createFetch({ proxy: proxy.url })(url).catch((error: unknown) => error);
    await until(() => proxy.sockets.size === 1);
    deadline.abort();
    expect(await failure).toMatchObject(neverLeft(`the proxy ${proxy.host} (no answer in time)`));
  });

  it('end with their signal, while connecting and while reading', async () => {
    const proxy = await startProxy();
    const { url } = await serve((_, response) => response.write('part'));
    const call = createFetch({ proxy: proxy.url });
    const [reading, connecting] = [new AbortController(), new AbortController()];
    const text = (await call(url, { signal: reading.signal })).text();
    reading.abort();
    await expect(text).rejects.toThrow('aborted');
    await until(() => proxy.sockets.size === 0);

    proxy.refusal = 'silence';
    const answer = call(url, { signal: connecting.signal });
    await until(() => proxy.sockets.size === 1);
    connecting.abort(new Error('stopped'));
    await expect(answer).rejects.toThrow('stopped');
    await until(() => proxy.sockets.size === 0);
  });

  it('prove nothing once the server has had the request', async () => {
    const proxy = await startProxy();
    for (const start of [serve, serveSecurely]) {
      const { url } = await start((request) => request.socket.destroy());
      await expect(
        createFetch({ proxy: proxy.url, tls: { ca } })(url, { method: 'POST' }),
      ).rejects.toMatchObject({ code: 'ECONNRESET' });
    }
  });
});

it('serves a webhook over HTTPS, to callers with a certificate', async () => {
  const port = await freePort();
  const tls = { ca, ...certificates.server };
  const { endpoint, data } = observed({ transport: webhook({ port, tls, verify: false }) });
  await endpoint.start();
  const post = (own: NetworkOptions['tls'], body: string) =>
    createFetch({ tls: own })(`https://127.0.0.1:${port}`, { method: 'POST', body });
  await expect(post({ ca }, 'stranger')).rejects.toThrow('tls.cert');
  expect((await post({ ca, ...client }, 'known')).status).toBe(204);
  expect(data).toEqual(['known']);

  const plain = observed({ transport: webhook({ port, path: '/other', verify: false }) });
  await expect(plain.endpoint.start()).rejects.toThrow('with other "tls" settings');
});

it("serves a webhook's renewed certificate, and the old one while its files do not match", async () => {
  const port = await freePort();
  const folder = tempFolder({ cert: client.cert, key: client.key });
  const tls = { cert: join(folder, 'cert'), key: join(folder, 'key') };
  await observed({ transport: webhook({ port, tls, verify: false }) }).endpoint.start();
  const post = () => createFetch({ tls: { ca } })(`https://127.0.0.1:${port}`, { method: 'POST' });
  writeFileSync(tls.cert, certificates.server.cert);
  await expect(post()).rejects.toThrow('for another name');
  writeFileSync(tls.key, certificates.server.key);
  expect((await post()).status).toBe(204);
});

it('loads the proxy library only when it is used, also in a bundle', async () => {
  const [proxy, { url, host }] = [await startProxy(), await greeter()];
  const contents = `
    import { createEndpoint } from 'hawser';
    import { websocket } from 'hawser/transports';
    const transport = websocket({ url: '${url}', proxy: process.argv[2] });
    const endpoint = createEndpoint({ name: 'feed', transport });
    endpoint.start().then(endpoint.stop);`;
  // The library's logger, and nothing else here, reads DEBUG as it loads.
  const js = `process.env = new Proxy(process.env, {
    get: (env, name) => (name === 'DEBUG' && console.log('loaded'), env[name]),
  });`;
  const outfile = join(tempFolder(), 'bot.cjs');
  const stdin = { contents, resolveDir: root };
  await build({
    stdin,
    banner: { js },
    outfile,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  });
  expect(await startNode([outfile]).exited).toMatchObject({ code: 0, stdout: '' });
  expect(await startNode([outfile, proxy.url]).exited).toMatchObject({
    code: 0,
    stdout: 'loaded\n',
  });
  expect(proxy.tunnels).toEqual([host]);
});

const node24 = findNode(24);
const FOLLOWS = 'follows the proxy that Node is told to use, on every transport';
if (!node24) skipWithout('Node 24', FOLLOWS, 'bash .ci/run');
else {
  it(FOLLOWS, async () => {
    const [proxy, plain, secure] = [await startProxy(), await greeter(), await greeter({})];
    const program = `
      import { createEndpoint } from 'hawser';
      import { longPoll, sse, websocket } from 'hawser/transports';
      for (const url of process.argv.slice(1)) {
        for (const transport of [websocket, sse, longPoll]) {
          const endpoint = createEndpoint({ name: 'feed', transport: transport({ url }) });
          await endpoint.start();
          await endpoint.stop();
        }
      }`;
    const env = {
      NODE_USE_ENV_PROXY: '1',
      NODE_EXTRA_CA_CERTS: join(tempFolder({ ca }), 'ca'),
      http_proxy: proxy.url,
      https_proxy: proxy.url,
      no_proxy: 'none.test',
    };
    const args = ['--input-type=module', '-e', program, plain.url, secure.url];
    expect(await startChild(node24, args, { env }).exited).toMatchObject({ code: 0 });
    expect(proxy.tunnels).toEqual([plain, secure].flatMap(({ host }) => Array(3).fill(host)));
  });
}

describeWith('tinyproxy', 'with a real proxy', () => {
  it('carries every transport, and tells a wrong password', async () => {
    const [port, server] = [await freePort(), await greeter({})];
    const settings = [`Port ${port}`, 'Listen 127.0.0.1', 'Allow 127.0.0.1', 'BasicAuth bot pw'];
    const cwd = tempFolder({ 'proxy.conf': `${settings.join('\n')}\n` });
    await startChild('tinyproxy', ['-d', '-c', 'proxy.conf'], { cwd }).printed(/Accepting conn/);
    const dial = (kind: (typeof kinds)[number], login: string) => {
      const proxy = `http://${login}@127.0.0.1:${port}`;
      return observed({ transport: transports[kind]({ url: server.url, proxy, tls: { ca } }) });
    };
    for (const kind of kinds) {
      const { endpoint, data } = dial(kind, 'bot:pw');
      await endpoint.start();
      await until(() => data.includes('hello'));
    }
    await expect(dial('sse', 'bot:wrong').endpoint.start()).rejects.toThrow('user and password');
  });
});
