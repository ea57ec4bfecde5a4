import { defineAdapter } from 'hawser';
import { websocket } from 'hawser/transports';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { startWsServer, type Peer } from '../support/ws-server.ts';
import { hooked, latch, start, until } from './harness.ts';

/**
 * Posts each account's messages to all of its connections, after replaying those past the cursor.
 * A reply comes over the socket, and counts as sent once the server has answered it.
 */
async function startChat() {
  const accounts = new Map<string, { posted: number; replies: string[]; peers: Peer[] }>();
  const account = (name: string) =>
    accounts.get(name) ?? accounts.set(name, { posted: 0, replies: [], peers: [] }).get(name)!;
  const server = await startWsServer({
    admit: ({ headers }) => (headers['x-token'] === 'wrong-token' ? { status: 401 } : undefined),
    onPeer(peer) {
      peer.socket.on('message', (data: Buffer) => {
        const { name, after, key, text } = JSON.parse(data.toString());
        const { posted, replies, peers } = account(name);
        if (key) return (replies.push(text), peer.socket.send(JSON.stringify({ key })));
        for (let n = Number(after ?? posted) + 1; n <= posted; n++) peer.socket.send(`${n}`);
        peers.push(peer);
        peer.socket.send('"ready"');
      });
    },
  });

  const adapter = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    schema: z.object({ version: z.number().default(0), token: z.string().default('right-token') }),
    create({ name, config, ingress }) {
      const answers = new Map<string, (id: string) => void>();
      let write: (data: object) => Promise<void>;
      return {
        exclusive: name === 'exclusive',
        transport: websocket({ url: server.url, headers: { 'x-token': config.token } }),
        async handshake(link) {
          const ready = new Promise((resolve) => answers.set('ready', resolve));
          write = (data) => link.send(JSON.stringify({ name, ...data }));
          await write({ after: name === 'live' ? undefined : (link.cursor ?? 0) });
          await ready;
        },
        intercept({ data }) {
          const frame = JSON.parse(String(data));
          answers.get(frame.key ?? frame)?.('id');
          return typeof frame !== 'number';
        },
        receive({ data }) {
          const id = String(data);
          return ingress.admit({ id, text: id, conversation: { id: 'room' } }, { cursor: id });
        },
        send: ({ payload: { text }, idempotencyKey: key }) =>
          new Promise((resolve, reject) => {
            answers.set(key, resolve);
            write({ key, text }).catch(reject);
          }),
      };
    },
  });

  function post(name: string) {
    const n = (account(name).posted += 1);
    for (const { socket } of account(name).peers) socket.send(`${n}`, () => {});
  }
  return { adapter, account, post, server };
}

test(
  'fifty reloads under steady traffic lose and repeat nothing',
  { timeout: 120_000 },
  async () => {
    const { adapter, account, post, server } = await startChat();
    // `live` is never replayed to, and `visitor` comes and goes.
    const names = ['steady', 'changing', 'live', 'exclusive', 'visitor'];
    const adapters = (round: number, failing?: string) => [
      adapter({
        endpoints: names
          .filter((name) => name !== 'visitor' || round % 4 < 2 || name === failing)
          .map((name) => ({
            name,
            version: name === 'steady' ? 0 : round,
            token: name === failing ? 'wrong-token' : undefined,
          })),
      }),
    ];
    const turns: string[] = [];
    const { runtime, log } = await start({
      adapters: adapters(0),
      async onMessage({ endpoint, text }, turn) {
        turns.push(`${endpoint.id} ${text}`);
        await new Promise(setImmediate);
        turn.state = (turn.state ?? 0) + 1;
        turn.reply(`#${turn.state}: ${text}`);
      },
    });
    // It keeps messages in flight at all times, without burying a slow machine.
    const traffic = setInterval(() => {
      const { posted, replies } = account('changing');
      if (posted - replies.length < 4) names.forEach(post);
    }, 5);
    onTestFinished(() => clearInterval(traffic));

    let failures = 0;
    for (let round = 1; round <= 50; round++) {
      const failing = round % 5 === 2 ? names[1 + (round % 4)] : undefined;
      const answered = account('changing').replies.length;
      const last = round === 50;
      await runtime.reload({ adapters: adapters(last ? 52 : round, failing) }).catch((error) => {
        expect(error.message).toContain(`chat~${failing} could not connect`);
        failures += 1;
      });
      await until(() => expect(account('changing').replies.length).toBeGreaterThan(answered));
    }
    clearInterval(traffic);

    for (const name of names) {
      const { posted, replies } = account(name);
      await until(() => expect(replies.length).toBeGreaterThanOrEqual(posted));
      expect(replies).toEqual(Array.from({ length: posted }, (_, n) => `#${n + 1}: ${n + 1}`));
    }
    expect(new Set(turns).size).toBe(turns.length);
    expect([failures, runtime.status().generation]).toEqual([10, 41]);
    expect(account('steady').peers).toHaveLength(1);
    expect(account('changing').peers.length).toBeGreaterThan(40);
    expect(log.filter((line) => line.startsWith('["error"'))).toEqual([]);
    await until(() => expect(server.sockets.size).toBe(names.length));
    await until(() => expect(Object.keys(runtime.actor.getSnapshot().children)).toHaveLength(5));
  },
);

test('a retired endpoint keeps its socket for a running turn, though its frames are refused', async () => {
  const { adapter, account, post } = await startChat();
  const release = latch();
  const { runtime, events } = await start({
    adapters: [adapter()],
    onMessage: () => release.opened,
  });
  post('default');
  await until(() => expect(runtime.status().endpoints[0]!.inbox.backlog).toBe(1));
  await runtime.reload({ adapters: [adapter({ version: 1 })] });
  post('default');
  await until(() => expect(events.map(({ type }) => type)).toContain('ingress.refused'));
  const [old] = account('default').peers;
  const answer = new Promise((resolve) => old!.socket.once('pong', resolve).once('close', resolve));
  old!.socket.ping('still there');
  expect(String(await answer)).toBe('still there');
  release.open();
  await until(() => expect(old!.closeCode).toBeDefined());
});

test('a reload gives an unchanged endpoint that had given up another try', async () => {
  let isDown = true;
  const connect = () => (isDown ? Promise.reject(new Error('down')) : undefined);
  const { adapters } = hooked({ a1: { reconnect: false, start: connect } });
  const { runtime } = await start({ adapters: adapters('a1') });
  expect(runtime.status().endpoints).toMatchObject([{ state: 'failed' }]);
  isDown = false;
  expect(await runtime.reload({ adapters: adapters('a1') })).toMatchObject({ changed: [] });
  await until(() => expect(runtime.status().healthy).toBe(true));
});

test('an account with a wrong token shows as failed while the others serve', async () => {
  const { adapter, account, post } = await startChat();
  const config = (token: string, ...more: string[]) => [
    adapter({
      endpoints: [{ name: 'bad', token }, { name: 'good' }, ...more.map((name) => ({ name }))],
    }),
  ];
  const { runtime } = await start({
    adapters: config('wrong-token'),
    onMessage: ({ text }, turn) => turn.reply(text),
  });
  expect(runtime.status()).toMatchObject({
    healthy: false,
    endpoints: [
      { state: 'failed', healthy: false, error: { message: expect.stringContaining('401') } },
      { state: 'open', healthy: true },
    ],
  });
  post('good');
  await until(() => expect(account('good').replies).toEqual(['1']));

  // It stands in the way of no reload, and a corrected token brings it up.
  await runtime.reload({ adapters: config('wrong-token', 'third') });
  await runtime.reload({ adapters: config('right-token') });
  expect(runtime.status().healthy).toBe(true);
});
