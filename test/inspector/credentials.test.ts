import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { createRuntime, defineAdapter, PlatformMessageRejectedError } from 'hawser';
import { serveHealth } from 'hawser/health';
import { serveInspector } from 'hawser/inspector';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { afterEach, expect, it, onTestFinished } from 'vitest';
import type { AnyActorRef } from 'xstate';
import { toJson, toMermaid, toStately } from '../../src/charts/index.ts';
import { toLogger } from '../../src/core/logger.ts';
import { actorsAt, childrenOf, machineOf } from '../../src/inspector/live/tree.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { startWsServer } from '../support/ws-server.ts';
import chat from './chat.mjs';
import { readStream, startChat } from './harness.ts';

const MARKER = 'MARKER-5f3a9c1e';

/** Everything that a careless observer could print of a value: causes, hidden fields and all. */
const dump = (value: unknown) =>
  inspect(value, { depth: 8, showHidden: true, maxStringLength: null, maxArrayLength: null });

const dumped = new Set<unknown>();
afterEach(() => dumped.clear());

/** What an inspection event carries, short of the actors that it points to. */
function dumpInspection({ event, action, snapshot }: Partial<Record<string, object>>) {
  const { context, error, output } = Object(snapshot);
  const parts = [event, action, Object(action).params, context, { error, output }];
  const isData = (value: unknown) => value && !Object(value).sessionId;
  const fields = parts.filter(isData).flatMap((part) => Object.values(part));
  // Ports and contexts recur in every event, and are long to print.
  const fresh = fields.filter((field) => isData(field) && !dumped.has(field));
  for (const field of fresh) dumped.add(field);
  return fresh.length > 0 ? inspect(fresh, { depth: 3 }) : '';
}

const get = async (url: string) => (await fetch(url)).text();

/** Makes an actor's next transition throw, as a fault in one of its actions would. */
function crash(actor: AnyActorRef, error: Error) {
  const logic = machineOf(actor)!;
  const transition = (): never => {
    throw error;
  };
  Object.assign(actor, { logic: Object.create(logic, { transition: { value: transition } }) });
  actor.send({ type: 'anything' });
}

const leak = (where: string) =>
  new Error(`${where} failed for ${MARKER}`, { cause: new Error(`because of ${MARKER}`) });

const fail = (where: string) => (): never => {
  throw leak(where);
};

/** Each endpoint fails in the way that it is named for, with its credential in the error. */
const careless = defineAdapter({
  id: 'careless',
  capabilities: ['inbound', 'outbound'],
  create({ name, config, ingress, logger }) {
    const { url, token } = config as { url: string; token: string };
    if (name === 'create') throw leak(name);
    logger.warn(`Using ${token}`, { token, nested: { tokens: [token] }, error: leak('logging') });
    const hooks = ['start', 'handshake', 'receive', 'open', 'close', 'stop'];
    return {
      transport: websocket({
        url: `${url}/${name}/${token}?token=${token}`,
        headers: { authorization: `Bearer ${token}` },
      }),
      reconnect: { initialIntervalMs: 2000 },
      receive: (frame) => ingress.admit(JSON.parse(String(frame.data))),
      message: {
        id: 'careless',
        durableFinal: { settleMs: 0, reconcileUnknownSend: fail('reconciling') },
        send: {
          async text({ text }) {
            if (text === 'unknown') throw leak('sending');
            const options = { retryable: text === 'passing', cause: leak('sending') };
            throw new PlatformMessageRejectedError(`${text} for ${token}`, options);
          },
        },
      },
      ...(hooks.includes(name) ? { [name]: fail(name) } : {}),
    };
  },
});

function expectClean(surfaces: Record<string, string>) {
  const leaks = Object.entries(surfaces).flatMap(([surface, text]) => {
    expect(text, surface).not.toBe('');
    const at = text.indexOf(MARKER);
    return at < 0 ? [] : [`${surface}: ${text.slice(Math.max(0, at - 300), at + 40)}`];
  });
  expect(leaks).toEqual([]);
}

function storeFiles(folder: string) {
  const files = readdirSync(folder).filter((name) => /^bot\.db(-wal)?$/.test(name));
  return files.map((name) => readFileSync(join(folder, name), 'latin1')).join('');
}

it('shows a credential nowhere, whatever fails', async () => {
  const texts = ['throw', 'throw text', 'throw code', 'refused', 'passing', 'unknown'];
  const server = await startWsServer({
    admit: ({ url }) =>
      url!.includes('unauthorised')
        ? { status: 401, headers: { 'www-authenticate': MARKER } }
        : undefined,
    onPeer({ socket, request }) {
      const name = request.url!.split('/')[1];
      if (name === 'closed') socket.close(4000, `bye ${MARKER}`);
      if (name === 'garbled' || name === 'receive') socket.send(`{ ${MARKER}`);
      for (const text of name === 'turns' ? texts : []) {
        socket.send(JSON.stringify({ id: text, conversation: { id: text }, text }));
      }
    },
  });
  const adapterOf = (...endpoints: { name: string; url?: string }[]) =>
    careless({ url: server.url, token: MARKER, endpoints });
  const names = 'turns unauthorised closed garbled start handshake receive close stop'.split(' ');
  const endpoints = [
    ...names.map((name) => ({ name })),
    { name: 'unreachable', url: `ws://user:${MARKER}@127.0.0.1:${await freePort()}` },
  ];

  const folder = tempFolder();
  const seen = { log: '', events: '', inspection: '', rejections: '' };
  const actors = new Set<AnyActorRef>();
  const runtime = createRuntime({
    store: sqliteStore({ path: join(folder, 'bot.db') }),
    adapters: [adapterOf(...endpoints)],
    retryPolicy: { maxAttempts: 2, baseMs: 1 },
    sending: { maxAttempts: 2, baseMs: 1 },
    logger: toLogger((...record) => (seen.log += dump(record))),
    inspect: (event) => (seen.inspection += dumpInspection(event)),
    onMessage({ text }, turn) {
      if (text === 'throw') throw leak('handling');
      if (text === 'throw text') throw `just ${MARKER}`;
      if (text === 'throw code') throw Object.assign(new Error('coded'), { code: MARKER });
      turn.reply(text);
    },
  });
  onTestFinished(() => runtime.stop());
  runtime.events$.subscribe((event) => (seen.events += dump(event)));
  runtime.events$.subscribe(fail('observing'));
  const page = await serveInspector(runtime, { stately: true });
  const health = await serveHealth(runtime, { port: 0 });
  onTestFinished(() => page.close().then(() => health.close()));
  const stream = await readStream(`${page.url}stream?at=careless~closed&at=endpoint`);
  const stately = await readStream(`${page.url}stately-stream`);

  await runtime.start();
  await expect.poll(() => stream.latest.trouble).toMatchObject({ dead: 5, parked: 1 });
  await expect.poll(() => seen.log).toMatch(/bye \*\*\*/);
  for (const name of ['create', 'open']) {
    const reloaded = runtime.reload({ adapters: [adapterOf(...endpoints, { name })] });
    seen.rejections += dump(await reloaded.catch((error: unknown) => error));
  }
  actors.add(runtime.actor);
  for (const actor of actors) for (const child of childrenOf(actor)) actors.add(child);
  const machines = [
    ...new Map([...actors].map((one) => [machineOf(one)!.id, machineOf(one)!])).values(),
  ];
  const hawser = async (...args: string[]) => (await startHawser(args, { cwd: folder }).exited).all;
  const running = {
    status: dump(runtime.status()),
    snapshots: [...actors]
      .map((actor) => inspect({ ...actor.getSnapshot().context, replyTo: 0 }, { depth: 3 }))
      .join(),
    persisted: JSON.stringify(runtime.actor.getPersistedSnapshot()),
    exports: machines
      .flatMap((machine) => [toJson, toMermaid, toStately].map((to) => to(machine)))
      .join(),
    picture: await get(`${page.url}chart.svg?at=careless~turns`),
    metrics: await get(`${health.url}/metrics`),
    readiness: await get(`${health.url}/readyz`),
    commands: (
      await Promise.all([
        hawser('status', 'bot.db', '--json'),
        hawser('dead', 'list', 'bot.db', '--json'),
        hawser('dead', 'show', 'bot.db', 'throw/throw'),
        hawser('why', 'bot.db', 'unknown'),
      ])
    ).join(),
  };
  await runtime.stop();
  const rows = storeFiles(folder);
  expectClean({ ...seen, ...running, page: stream.text, stately: stately.text, rows });

  // Each failure did happen, and was reported with the credential hidden.
  for (const where of ['start', 'handshake', 'receive', 'close', 'stop', 'handling', 'observing']) {
    expect(seen.log).toContain(`${where} failed for ***`);
  }
  expect(seen.log).toMatch(/401/);
  expect(seen.log).toMatch(/ECONNREFUSED/);
  expect(seen.rejections).toMatch(/create failed for \*\*\*[^]*open failed for \*\*\*/);
  for (const text of [rows, stream.text, running.commands]) {
    for (const words of ['handling failed', 'refused', 'passing', 'reconciling failed']) {
      expect(text).toContain(`${words} for ***`);
    }
  }
}, 120_000);

it('shows a credential nowhere when the store fails or an actor crashes', async () => {
  const { config, folder, say, posts, server } = await startChat(MARKER);
  const real = sqliteStore({ path: join(folder, 'bot.db') });
  const failing = new Set<string>();
  const failed = new Set<string>();
  const faulty = <Port extends object>(port: Port): Port =>
    new Proxy({} as Port, {
      get(_, name: string) {
        const member = Reflect.get(port, name);
        if (typeof member !== 'function') return member;
        return (...args: unknown[]) => {
          if (failing.has(name)) {
            failed.add(name);
            return Promise.reject(leak(name));
          }
          const result = member(...args);
          return name === 'queue' ? faulty(result) : result;
        };
      },
    });
  const ingressQueue = (address) => {
    const made = real.ingressQueue(address);
    return { ...made, rows: faulty(made.rows) };
  };

  const seen = { log: '', events: '', inspection: '', rejections: '', status: '', routes: '' };
  const runtime = createRuntime({
    store: faulty({ ...real, ingressQueue }),
    adapters: [chat(config)],
    logger: toLogger((...record) => (seen.log += dump(record))),
    inspect: (event) => (seen.inspection += dumpInspection(event)),
    onMessage: ({ text }, turn) => turn.reply(text),
  });
  onTestFinished(() => runtime.stop());
  runtime.events$.subscribe((event) => (seen.events += dump(event)));
  const page = await serveInspector(runtime, { stately: true });
  const health = await serveHealth(runtime, { port: 0 });
  onTestFinished(() => page.close().then(() => health.close()));
  const stream = await readStream(`${page.url}stream?at=chat~default`);
  const stately = await readStream(`${page.url}stately-stream`);

  /** Fails these calls of the store until `cause` has seen the failure reported. */
  async function during(names: string[], cause: () => Promise<unknown>) {
    for (const name of names) failing.add(name);
    await cause();
    seen.status += dump(runtime.status()) + JSON.stringify(runtime.actor.getPersistedSnapshot());
    for (const route of ['metrics', 'readyz']) seen.routes += await get(`${health.url}/${route}`);
    await expect.poll(() => [...failed]).toEqual(expect.arrayContaining(names));
    failing.clear();
  }
  const shows = (read: () => string, name: string) =>
    expect.poll(read).toContain(`${name} failed for ***`);

  await during(['acquire'], () =>
    runtime.start().catch((error) => (seen.rejections += dump(error))),
  );
  expect(seen.rejections).toContain('acquire failed for ***');
  await runtime.start();
  for (const name of ['append', 'exchange']) {
    await during([name], async () => {
      say('help', name);
      await shows(() => seen.log, name);
      await shows(() => stream.text, name);
      await shows(() => storeFiles(folder), name);
    });
    // An exchange is tried until it succeeds, so only an append is prompted with new messages.
    const prompt = () => name === 'append' && void say('help', 'again');
    await expect.poll(() => runtime.status().healthy || prompt()).toBe(true);
  }
  // A send that a crash interrupts would hold up its conversation until its lease ran out.
  await expect
    .poll(() => real.accounts())
    .toMatchObject([{ inbox: { backlog: 0 }, outbox: { backlog: 0 } }]);
  const retryUrl = `${page.url}retry?endpoint=chat~default&direction=in&id=1`;
  const retry = async () => (await fetch(retryUrl, { method: 'POST' })).text();
  expect(await retry()).toContain('no longer set aside');
  await during(['accounts', 'post', 'find'], async () => {
    await shows(() => stream.text, 'accounts');
    seen.routes += await retry();
    expect(seen.routes).toContain('find failed for ***');
    server.peers.at(-1)!.cut();
  });

  for (const name of ['endpoint', 'ingress']) {
    await expect.poll(() => runtime.status().healthy).toBe(true);
    const [actor] = actorsAt(runtime.actor, ['chat~default', name]);
    crash(actor!, leak(`${name} actor`));
    await during([], async () => {
      await shows(() => seen.log, `${name} actor`);
      await shows(() => stream.text, `${name} actor`);
    });
  }
  await expect.poll(() => runtime.status().healthy).toBe(true);
  say('help', 'mended');
  await expect.poll(() => posts.at(-1)?.text).toBe('mended');
  await during(['close'], () => runtime.stop());
  expectClean({ ...seen, page: stream.text, stately: stately.text, rows: storeFiles(folder) });
});

it("keeps a config's credential from the command's output and the store", async () => {
  const { file, folder, hawser, cut } = await startChat(MARKER);
  await hawser('send', file, 'help', 'status 400');
  const bot = startHawser(['run', file, '--log-level', 'debug']);
  await bot.printed('No such thing as /***');
  cut(401);
  const { all: run } = await bot.exited;
  const { all: list } = await hawser('dead', 'list', file);
  expect([run, list]).toEqual([expect.stringContaining('401'), expect.stringContaining('/***')]);
  expectClean({ run, list, rows: storeFiles(folder) });
});
