import { existsSync, readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { defineAdapter, type Conversation } from 'hawser';
import { local } from 'hawser/adapters/local';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, test } from 'vitest';
import { createOutside } from '../../src/actors/runtime/outside/index.ts';
import { gate } from '../support/chat-platform.ts';
import { CART, describeOnStores, onSqlite, ROOM, WAIT } from './outside-world.ts';

const range = (length: number) => Array.from({ length }, (_, n) => n);

async function listed(conversations: AsyncIterable<Conversation>) {
  const all: Conversation[] = [];
  for await (const conversation of conversations) all.push(conversation);
  return all;
}

describeOnStores('calls from outside a turn', (newWorld) => {
  test('are stored by a runtime that never starts, and carried out by the bot', async () => {
    const world = newWorld();
    const web = world.runtime();
    await web.dispatch(ROOM, { name: 'first', data: 1 });
    await web.schedule(CART, 'due', { at: 0, data: 2 });
    await web.schedule(CART, 'cancelled', { at: 0, data: 3 });
    await web.unschedule(CART, 'cancelled');
    expect(world.hooks).toEqual([]);
    await Promise.all([web.send(ROOM, 'a'), web.send({ ...ROOM, threadId: '7' }, { text: 'b' })]);
    expect(world.hooks).toEqual(['create', 'stop']);
    expect(await web.store.holders()).toEqual([]);

    await world.start();
    await expect.poll(world.texts).toEqual(['a', 'b', 'first']);
    expect(world.posts[1]).toEqual({ to: 'room', threadId: '7', text: 'b' });
    await expect.poll(() => web.state(CART)).toEqual([2]);
    expect(await web.state(ROOM)).toEqual([1]);
  });

  test('work while the runtime starts, and after it has stopped', async () => {
    const world = newWorld();
    const bot = world.runtime();
    await Promise.all([bot.send(ROOM, 'before'), bot.start(), bot.send(ROOM, 'starting')]);
    await expect.poll(world.texts).toEqual(['before', 'starting']);
    await bot.stop();
    await bot.send(ROOM, 'stopped');
    await bot.dispatch(ROOM, { name: 'event' });
    await bot.start();
    await expect.poll(world.texts).toEqual(['before', 'starting', 'stopped', 'event']);
  });

  test('keep their order, and their arguments as they stood, when nobody awaits them', async () => {
    const world = newWorld();
    const web = world.runtime();
    const [address, data, content] = [{ ...CART }, { n: 0 }, { text: '' }];
    const at = new Date(0);
    const calls: Promise<unknown>[] = [
      web.send(ROOM, 'erased'),
      web.forget(ROOM),
      web.schedule(CART, 'cancelled', { at: 0 }),
      web.unschedule(CART, 'cancelled'),
      web.schedule(ROOM, 'timer', { at, data }),
    ];
    for (const n of range(600)) {
      [data.n, content.text] = [n, String(n)];
      calls.push(web.dispatch(address, { name: 'add', data }));
      if (n < 20) calls.push(web.send(ROOM, content));
    }
    address.id = 'another';
    at.setFullYear(3000);
    await web.stop();
    await Promise.all(calls);

    const bot = await world.start();
    await expect.poll(() => bot.state(CART)).toEqual(range(600).map((n) => ({ n })));
    await expect.poll(world.texts).toEqual([...range(20).map(String), 'timer']);
    expect(await bot.state(ROOM)).toEqual([{ n: 0 }]);
  });

  test('drop a repeated id, for that address and that sort of call only', async () => {
    const world = newWorld();
    const bot = await world.start();
    const duplicates: boolean[] = [];
    bot.events$.subscribe((each) => 'duplicate' in each && duplicates.push(each.duplicate));
    const places = [
      ROOM,
      ROOM,
      { ...ROOM, kind: 'private' as const },
      { ...ROOM, threadId: '1' },
      { ...CART, id: 'room' },
    ];
    const expected = ['stored', 'duplicate', 'stored', 'stored', 'stored'];
    const sends = await Promise.all(places.map((to) => bot.send(to, 'hi', { id: '1/2' })));
    const event = { name: 'event', id: '1/2' };
    const events = await Promise.all(places.map((to) => bot.dispatch(to, event)));
    expect(sends.map(({ status }) => status)).toEqual(expected);
    expect(events.map(({ status }) => status)).toEqual(expected);
    expect(duplicates).toEqual([false, true, false, false, false]);
    const lookalike = await bot.dispatch({ ...ROOM, threadId: '1' }, { ...event, id: '2' });
    expect(lookalike.status).toBe('stored');
    await expect.poll(() => world.texts().filter((text) => text === 'hi')).toHaveLength(3);
  });

  test('respect the backlog limit, which no timer counts towards', async () => {
    const web = newWorld().runtime({ backlog: { maxEvents: 2 } });
    await web.send(ROOM, 'one');
    await web.dispatch(ROOM, { name: 'two' });
    const full = { code: 'backlog_full', message: expect.stringContaining('chat~default') };
    await expect(web.send(ROOM, 'three')).rejects.toMatchObject(full);
    await expect(web.dispatch(ROOM, { name: 'three' }, WAIT)).rejects.toMatchObject(full);
    await expect(web.schedule(ROOM, 'timer', { inMs: 1 })).resolves.toBeUndefined();
  });

  test('hold a conversation to its limit on timers, where one can still be replaced', async () => {
    const web = newWorld().runtime();
    await Promise.all(range(2000).map((n) => web.schedule(CART, `t${n}`, { inMs: 1e9 })));
    await expect(web.schedule(CART, 'more', { inMs: 1 })).rejects.toMatchObject({
      code: 'over_limit',
    });
    await expect(web.schedule(CART, 't0', { inMs: 1 })).resolves.toBeUndefined();
  });

  test('list the conversations that have state, as addresses, across pages', async () => {
    const bot = await newWorld().start();
    const odd = { ...ROOM, kind: 'group' as const, id: 'a/b:%', threadId: 'c/d' };
    const places = [odd, ...range(1001).map((n) => ({ ...CART, id: `c${n}` }))];
    await Promise.all(places.map((to) => bot.dispatch(to, { name: 'add', data: to.id }, WAIT)));

    const all = await listed(bot.conversations());
    expect(all).toHaveLength(places.length);
    expect(new Set(all.map(({ id }) => id))).toEqual(new Set(places.map(({ id }) => id)));
    const inChat = await listed(bot.conversations({ endpoint: 'chat~default' }));
    expect(inChat).toEqual([{ ...odd, endpoint: { id: 'chat~default', adapter: 'chat' } }]);
    expect(await bot.state(inChat[0])).toEqual(['a/b:%']);
    for await (const conversation of bot.conversations()) await bot.forget(conversation);
    expect(await listed(bot.conversations())).toEqual([]);
  });

  test('read shared data, and forget a conversation with its threads and its keys', async () => {
    const world = newWorld();
    const bot = await world.start({
      onEvent(event, turn) {
        turn.state = 'known';
        turn.shared.set(`user/${event.name}/name`, event.name);
        turn.schedule('later', { inMs: 1e9 });
      },
    });
    const places = { ann: ROOM, bob: { ...ROOM, threadId: '1' }, cy: { ...ROOM, id: 'room2' } };
    for (const [name, to] of Object.entries(places)) await bot.dispatch(to, { name }, WAIT);
    const web = world.runtime();
    expect(await web.shared.get('user/ann/name')).toBe('ann');
    expect(bot.status().endpoints[0]).toMatchObject({ timers: 3, questions: 0 });

    await web.forget(ROOM, { sharedPrefix: 'user/ann/' });
    const states = await Promise.all(Object.values(places).map((to) => web.state(to)));
    expect(states).toEqual([undefined, undefined, 'known']);
    const left = await web.shared.list({ prefix: 'user/' });
    expect(left.map(({ value }) => value)).toEqual(['bob', 'cy']);
    await expect.poll(() => bot.status().endpoints[0]!.timers).toBe(1);
  });

  test('follow a reload, which lists an endpoint that leaves only a timer and a question', async () => {
    const world = newWorld();
    const bot = await world.start({
      onEvent: (_, turn) => turn.ask('go', 'Go?', { choices: [{ label: 'Yes', value: 'y' }] }),
    });
    await bot.schedule(ROOM, 'later', { inMs: 1e9 });
    await bot.dispatch(ROOM, { name: 'ask' }, WAIT);
    await expect.poll(world.texts).toHaveLength(1);
    await bot.reload({ adapters: [world.chat({ name: 'new' })] });

    const empty = { backlog: 0, dead: 0 };
    await expect
      .poll(() => bot.status().removed)
      .toEqual([{ id: 'chat~default', inbox: empty, outbox: empty, timers: 1, questions: 1 }]);
    await expect(bot.send(ROOM, 'gone')).rejects.toMatchObject({ code: 'unknown_endpoint' });
    await bot.send({ ...ROOM, endpoint: 'chat~new' }, 'moved');
    await expect.poll(world.texts).toContain('moved');
    await bot.stop();
    await expect(bot.state(ROOM)).rejects.toThrow('chat~new');
  });
});

describe('runtime.send', () => {
  test('keeps its place behind a slow hook, which holds up no other conversation', async () => {
    const world = onSqlite();
    const bot = await world.start();
    const slow = gate();
    bot.hooks.on('message_sending', async ({ content }) => {
      if (content === 'slow') await slow.opened;
      if (content === 'broken') throw new Error('The filter is down.');
      return content === 'rude' ? { cancel: true } : { content: content.toUpperCase() };
    });
    const calls = ['slow', 'broken', 'rude', 'quick'].map((text) =>
      bot.send(ROOM, text).then(
        ({ status }) => status,
        ({ message }) => message,
      ),
    );
    await bot.send({ ...ROOM, id: 'other' }, 'elsewhere');
    await expect.poll(world.texts).toEqual(['ELSEWHERE']);
    slow.open();
    const results = await Promise.all(calls);
    expect(results).toEqual(['stored', 'The filter is down.', 'suppressed', 'stored']);
    await expect.poll(world.texts).toEqual(['ELSEWHERE', 'SLOW', 'QUICK']);
  });

  test('lets a hook read state, and write to another conversation', async () => {
    const world = onSqlite();
    const bot = await world.start();
    bot.hooks.on('message_sending', async ({ channel, content }) => {
      if (channel !== 'chat' || (await bot.state(ROOM))) return;
      await bot.dispatch(CART, { name: 'audit', data: content }, WAIT);
    });
    await bot.send(ROOM, 'hello');
    expect(await bot.state(CART)).toEqual(['hello']);
  });

  test('hides a credential in the error of an adapter, and tries that adapter again', async () => {
    let creates = 0;
    const flaky = defineAdapter({
      id: 'chat',
      capabilities: ['outbound'],
      create({ config }) {
        if (++creates === 1) throw new Error(`Bad token ${String(config.token)}`);
        return { send: () => 'id' };
      },
    });
    const web = onSqlite().runtime({ adapters: [flaky({ token: 'hunter2-hunter2' })] });
    const error = await web.send(ROOM, 'a').catch((thrown) => thrown);
    expect(error.message).toContain('Bad token');
    expect(inspect(error)).not.toContain('hunter2');
    expect((await web.send(ROOM, 'a')).status).toBe('stored');
  });

  test('stores 50,000 sends and as many timers that nobody awaits, in few calls', async () => {
    const real = sqliteStore({ path: ':memory:' });
    let appends = 0;
    const queue = (address) => {
      const rows = real.queue(address);
      return { ...rows, append: (request) => (appends++, rows.append(request)) };
    };
    const web = onSqlite().runtime({ store: { ...real, queue } });
    const places = range(50_000).map((n) => ({ ...ROOM, id: `u${n % 100}` }));
    const sends = places.map((to) => web.send(to, 'News', { priority: 'low' }));
    await Promise.all([...sends, ...places.map((to, n) => web.schedule(to, `t${n}`, { inMs: 1 }))]);
    expect(await real.accounts()).toMatchObject([
      { inbox: { timers: 50_000 }, outbox: { backlog: 50_000 } },
    ]);
    expect(appends).toBeLessThan(500);
  });
});

describe('runtime.forget', () => {
  test('signals a turn that is running in its own process, with no sweep due', async () => {
    const stillClock = { now: () => Date.now(), setTimeout: () => ({}), clearTimeout() {} };
    const [started, signalled] = [gate(), gate()];
    const bot = await onSqlite().start({
      clock: stillClock,
      async onEvent(_, turn) {
        turn.signal.addEventListener('abort', () => signalled.open(turn.signal.reason));
        started.open();
        await signalled.opened;
        turn.state = 'too late';
      },
    });
    const thread = { ...ROOM, threadId: '1' };
    await bot.dispatch(thread, { name: 'work' });
    await started.opened;
    await bot.forget(ROOM);
    expect(await signalled.opened).toMatchObject({ code: 'delivery_lost' });
    await bot.stop();
    expect(await bot.state(thread)).toBeUndefined();
  });

  test('with scrub leaves nothing in the file or its log', async () => {
    const world = onSqlite();
    const bot = await world.start();
    await bot.dispatch(CART, { name: 'add', data: 'a-private-matter' }, WAIT);
    const files = [world.path, `${world.path}-wal`];
    const isKept = () =>
      files.some((file) => existsSync(file) && readFileSync(file).includes('a-private-matter'));
    expect(isKept()).toBe(true);
    await bot.forget(CART, { scrub: true });
    expect(isKept()).toBe(false);
  });
});

test('bad input rejects with its cause, and opens no store', async () => {
  const world = onSqlite();
  const feed = defineAdapter({
    id: 'feed',
    capabilities: ['inbound'],
    kindOf: () => undefined,
    create: () => ({}),
  });
  const web = world.runtime({ adapters: [world.chat(), feed()] });
  const deaf = world.runtime({ onEvent: undefined, onMessage() {} });
  const twice = world.runtime({ adapters: [local(), local()] });
  const inFeed = { endpoint: 'feed~default', id: '1' };
  const cases: [Promise<unknown>, RegExp][] = [
    [web.send({ ...ROOM, endpoint: 'caht~default' }, 'a'), /no endpoint.*"chat~default"/],
    [web.send('room', 'a'), /runtime.send: the address/],
    [web.send(ROOM, 7), /takes a string/],
    [web.send(ROOM, 'a', { priorty: 'low' }), /"priority"/],
    [web.send(ROOM, 'a', { id: ' ' }), /id: must not be blank/],
    [web.send(inFeed, 'a'), /only receives/],
    [web.dispatch(ROOM), /runtime.dispatch/],
    [web.dispatch(ROOM, { name: 'a', data: new Map() }), /holds a Map/],
    [web.dispatch(ROOM, { name: 'a' }, { waitMs: 0 }), /waitMs: must be a number above zero/],
    [web.dispatch(inFeed, { name: 'a' }), /Add "kind"/],
    [web.schedule(ROOM, 'a'), /runtime.schedule/],
    [web.schedule(ROOM, 'a', { cron: 'daily' }), /five fields/],
    [web.schedule(ROOM, 'a', { at: new Date(Number.NaN) }), /valid Date/],
    [web.unschedule(ROOM, ''), /the name/],
    [web.state(), /runtime.state: the address/],
    [web.forget(ROOM, { sharedPrefix: '' }), /must not be empty/],
    [web.shared.get(''), /must not be empty/],
    [listed(web.conversations({ endpoint: 'nowhere' })), /no endpoint "nowhere"/],
    [deaf.dispatch(ROOM, { name: 'a' }), /no onEvent/],
    [deaf.schedule(ROOM, 'a', { inMs: 1 }), /no onEvent/],
    [twice.state(CART), /Two adapters/],
  ];
  const messages = await Promise.all(cases.map(([call]) => call.catch(({ message }) => message)));
  expect(messages).toEqual(cases.map(([, pattern]) => expect.stringMatching(pattern)));
  expect(existsSync(world.path)).toBe(false);
});

test('a command makes the same calls with only a store and adapters', async () => {
  const world = onSqlite();
  await world.start();
  const store = sqliteStore({ path: world.path });
  const { calls } = createOutside({ store, adapters: [world.chat()] });
  const result = await calls.dispatch(ROOM, { name: 'add', data: 1 }, WAIT);
  await store.close();
  expect(result).toEqual({ state: [1], replies: [{ text: 'add' }] });
});
