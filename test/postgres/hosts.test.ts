import { createRuntime, defineAdapter, PlatformMessageRejectedError } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { gate, receipt } from '../support/chat-platform.ts';
import { describeWithPostgres, sql, startRelay } from '../support/postgres.ts';

/** Several runtimes in this process, on one store and one platform. */
function createFleet(options, { listens = false, endpoint = () => ({}), send, message } = {}) {
  const sockets = new Set<{ host: string; name: string }>();
  const posts = [];
  let said = 0;

  async function start(host: string, { store = {}, names = ['default'], ...more } = {}) {
    const contexts = new Map();
    const chat = defineAdapter({
      id: 'chat',
      capabilities: ['inbound', 'outbound'],
      create(context) {
        contexts.set(context.name, context);
        async function connect({ signal }) {
          const socket = { host, name: context.name };
          sockets.add(socket);
          signal.addEventListener('abort', () => sockets.delete(socket));
          return {};
        }
        async function text(request) {
          await send?.(host, request);
          return receipt(`p${posts.push({ host, at: Date.now(), ...request })}`);
        }
        return {
          transport: { connect, listens },
          heartbeat: { intervalMs: 0 },
          message: { id: 'chat', send: { text, lifecycle: message?.lifecycle }, ...message?.rest },
          ...endpoint(host),
        };
      },
    });
    const runtime = createRuntime({
      store: postgresStore({ ...options, leaseMs: 30_000, pollMs: 100, ...store }),
      adapters: [chat({ endpoints: names.map((name) => ({ name })) })],
      onMessage: ({ text }, turn) => turn.reply(`${text} by ${host}`),
      logger: silentLogger,
      stopTimeoutMs: 500,
      ...more,
    });
    onTestFinished(() => runtime.stop());
    await runtime.start();
    const ingress = () => contexts.get(names[0]).ingress;
    return {
      runtime,
      chat,
      ingress,
      status: () => runtime.status().endpoints[0],
      say: (text, to = 'room', extra = {}) =>
        ingress().admit({ id: `m${++said}`, conversation: { id: to }, text, ...extra }),
    };
  }

  const connected = () => [...sockets].map(({ host }) => host).sort();
  return { start, posts, connected, texts: () => posts.map(({ text }) => text) };
}

const BRIEF = { leaseMs: 2000, timeoutMs: 2000 };

describeWithPostgres('several hosts on PostgreSQL', (server) => {
  /** Host a has the lease and its only turn is busy, so host b runs every other turn. */
  async function withBusyHolder(fleet, options) {
    const busy = gate();
    const onMessage = () => (busy.open(), new Promise(() => {}));
    const a = await fleet.start('a', { ...options, concurrency: 1, onMessage });
    await a.say('wait', 'elsewhere');
    await busy.opened;
    return { a, b: await fleet.start('b', options) };
  }

  test('one host connects and sends, any runs turns, and a stop hands over', async () => {
    const fleet = createFleet(server.fresh());
    const { a, b } = await withBusyHolder(fleet, {});
    expect([a.status(), b.status()]).toMatchObject([
      { state: 'open', healthy: true },
      { state: 'standby', healthy: true },
    ]);
    expect(fleet.connected()).toEqual(['a']);
    await a.say('hello');
    await expect.poll(() => fleet.posts).toMatchObject([{ host: 'a', text: 'hello by b' }]);

    await a.runtime.stop();
    await expect.poll(() => fleet.posts[1]).toMatchObject({ host: 'b', text: 'wait by b' });
    expect(fleet.connected()).toEqual(['b']);
  });

  test('endpoints spread over the hosts as they join', async () => {
    const fleet = createFleet(server.fresh());
    const options = { names: ['n1', 'n2', 'n3', 'n4', 'n5', 'n6'], store: BRIEF };
    await fleet.start('a', options);
    await Promise.all([fleet.start('b', options), fleet.start('c', options)]);
    await expect.poll(fleet.connected).toEqual(['a', 'a', 'b', 'b', 'c', 'c']);
  });

  test('a reload keeps the lease on its host, and succeeds on standby', async () => {
    const fleet = createFleet(server.fresh());
    const [a, b] = [await fleet.start('a'), await fleet.start('b')];
    for (const { runtime, chat } of [b, a])
      expect((await runtime.reload({ adapters: [chat({ n: 2 })] })).changed).toHaveLength(1);
    await expect.poll(fleet.connected).toEqual(['a']);
    await a.say('hello');
    await expect.poll(() => fleet.posts).toMatchObject([{ host: 'a' }]);
  });

  test('a host that is cut off hangs up, acknowledges nothing, says so, and recovers', async () => {
    const options = server.fresh();
    const relay = await startRelay(options.url);
    const fleet = createFleet(options);
    const a = await fleet.start('a', { store: { ...BRIEF, url: relay.url, timeoutMs: 1000 } });
    const b = await fleet.start('b');
    relay.set('silent');
    await expect.poll(fleet.connected).toEqual(['b']);
    await expect
      .poll(a.status)
      .toMatchObject({ healthy: false, storeError: { code: 'store_unreachable' } });
    relay.set('refusing');
    await expect(a.say('unheard')).rejects.toMatchObject({ code: 'store_unreachable' });

    relay.set('open');
    await expect.poll(a.status).toMatchObject({ state: 'standby', healthy: true });
    await b.ingress().advance({ cursor: 'new' });
    await a.ingress().cursor();
    await a.ingress().advance({ cursor: 'stale' });
    expect([await b.ingress().cursor(), fleet.posts]).toEqual(['new', []]);
  });

  test('a host that was cut off while claiming a send is healthy again on standby', async () => {
    const options = server.fresh();
    const relay = await startRelay(options.url);
    const fleet = createFleet(options);
    const a = await fleet.start('a', { store: { ...BRIEF, url: relay.url } });
    await fleet.start('b');
    relay.lose('request', '"out":1,"name":"exchange"', 'refusing');
    await a.say('hello').catch(() => {});
    await expect.poll(fleet.connected).toEqual(['b']);
    expect([relay.lost, a.status().healthy]).toEqual([1, false]);

    relay.set('open');
    await expect
      .poll(a.status, { timeout: 20_000 })
      .toMatchObject({ state: 'standby', healthy: true });
  });

  test('a send that was marked before the lease was lost does not leave', async () => {
    const options = server.fresh();
    const relay = await startRelay(options.url);
    const [marked, thaw, failed] = [gate(), gate(), gate()];
    let attempts = 0;
    const beforeSendAttempt = () => ++attempts === 1 && (marked.open(), thaw.opened);
    const rest = { durableFinal: { onUnknown: 'resend' } };
    const fleet = createFleet(options, { message: { lifecycle: { beforeSendAttempt }, rest } });
    const a = await fleet.start('a', { store: { ...BRIEF, url: relay.url } });
    await a.say('once');
    await marked.opened;
    await fleet.start('b', { store: BRIEF });
    relay.set('refusing');
    await expect.poll(fleet.texts).toEqual(['once by a']);
    thaw.open();
    relay.set('open');
    a.runtime.events$.subscribe(({ type }) => type === 'store.restored' && failed.open());
    await failed.opened;
    expect(fleet.posts).toMatchObject([{ host: 'b' }]);
  });

  test("an adapter's own socket is closed when the lease is lost, and it can win again", async () => {
    const options = server.fresh();
    const hooks = [];
    const endpoint = () => ({
      transport: undefined,
      start: () => void hooks.push('start'),
      stop: () => void hooks.push('stop'),
    });
    await createFleet(options, { endpoint }).start('a', { store: BRIEF });
    const leases = `UPDATE ${options.schema}.leases SET host = 'another', ends_at =`;
    await sql(options.url, `${leases} 'Infinity'`);
    await expect.poll(() => hooks).toEqual(['start', 'stop']);
    await sql(options.url, `${leases} 0`);
    await expect.poll(() => hooks.slice(0, 3)).toEqual(['start', 'stop', 'start']);
  });

  test('every host accepts webhooks, and replies leave from one, at its pace', async () => {
    const rest = { limits: { pace: { overallMs: 100 } } };
    const fleet = createFleet(server.fresh(), { listens: true, message: { rest } });
    const a = await fleet.start('a');
    await expect.poll(() => a.runtime.store.holders()).toMatchObject([{ holds: [{}] }]);
    const b = await fleet.start('b');
    expect(fleet.connected()).toEqual(['a', 'b']);
    const began = Date.now();
    await Promise.all([a, b, a, b].map((host, n) => host.say('hello', `room${n}`)));
    await expect.poll(() => fleet.posts.map(({ host }) => host)).toEqual(['a', 'a', 'a', 'a']);
    expect(fleet.posts[3].at - began).toBeGreaterThanOrEqual(295);
  });

  test("a new holder waits out its predecessor's rate limit", async () => {
    const options = server.fresh();
    const limited = gate();
    function send(host) {
      if (host !== 'a') return;
      limited.open(Date.now());
      const limit = { retryable: true, retryAfterMs: 3000, scope: 'account' };
      throw new PlatformMessageRejectedError('Slow down.', limit);
    }
    const fleet = createFleet(options, { send });
    const [a, b] = [await fleet.start('a'), await fleet.start('b')];
    await a.say('first');
    const limitedAt = await limited.opened;
    await a.runtime.stop();
    await b.say('second', 'another room');
    await expect.poll(fleet.texts).toHaveLength(2);
    expect(fleet.posts[0].at - limitedAt).toBeGreaterThanOrEqual(2995);
  });

  test('an echo that reaches another host starts no turn, by its marker or its id', async () => {
    let hosts;
    const send = (_, { text, idempotencyKey: sourceId }) =>
      text.startsWith('hello') && hosts.b.say('echo', 'room', { sourceId });
    const fleet = createFleet(server.fresh(), { listens: true, send });
    hosts = await withBusyHolder(fleet, {});
    const sent = gate();
    hosts.a.runtime.events$.subscribe(({ type }) => type === 'sender.sent' && sent.open());
    await hosts.b.say('hello');
    await sent.opened;
    await hosts.b.say('echo', 'room', { id: 'p1' });
    await hosts.b.say('bye');
    await expect.poll(fleet.texts).toEqual(['hello by b', 'bye by b']);
  });

  test('a control event reaches the turn that runs on another host', async () => {
    const fleet = createFleet(server.fresh());
    const asked = gate();
    const onControl = (_, control) => (control.running ? control.forward() : control.reply('idle'));
    const onMessage = async (_, turn) => {
      asked.open();
      turn.reply(`heard ${(await turn.nextControl()).text}`);
    };
    const { a } = await withBusyHolder(fleet, { onControl, onMessage });
    await a.say('may I?');
    await asked.opened;
    await a.say('yes', 'room', { control: true });
    await expect.poll(fleet.texts).toEqual(['heard yes']);
  });
});
