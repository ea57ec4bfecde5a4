import { expect, test } from 'vitest';
import { describeOnStores, onSqlite, type World } from './world.ts';

/** A bot that has heard `hello` in the room. */
async function started(world: World, options?): Promise<World> {
  await world.start(options);
  await world.say('hello');
  await world.idle();
  return world;
}

describeOnStores('Catching up', (create, isPostgres) => {
  test('handles missed messages in order, ahead of live ones that are stored meanwhile', async () => {
    const controls = [];
    const events = [];
    const world = await started(create(), {
      onControl: ({ text }) => void controls.push(text),
      onEvent: ({ kind }) => void events.push([kind, world.texts('room').length]),
    });
    for (const text of ['a', 'b', 'c']) world.miss(text);
    world.miss('never heard', { to: 'attic' });
    const open = world.stall('afterRead');
    await world.reconnect();
    await Promise.all([world.say('live 1'), world.say('live 2')]);
    const conversation = { id: 'room' };
    const { ingress } = world.host;
    await ingress.admitEvent({ kind: 'delete', id: 'd', conversation, target: { id: 'live 2' } });
    await ingress.admit({ id: 'p', conversation, text: 'press', control: true });
    await world.say('elsewhere', { to: 'hall' });
    await expect.poll(() => [world.texts(), controls]).toEqual([['hello', 'elsewhere'], ['press']]);

    open();
    await world.idle();
    expect(world.texts('room')).toEqual(['hello', 'a', 'b', 'c', 'live 1', 'live 2']);
    expect(events).toEqual([['delete', 6]]);
    expect([world.texts('attic'), world.gaps(), world.warnings]).toEqual([[], 0, []]);
  });

  test.each([-10_000, 0, 10_000])(
    "keeps an event with no timestamp in its place when the platform's clock is %i ms ahead",
    async (skewMs) => {
      const seen = [];
      const world = create();
      await world.start({
        onMessage: ({ text }) => void seen.push(text),
        onEvent: ({ target }) => void seen.push(`delete ${target.id}`),
      });
      let timestamp = world.clock.now() + skewMs;
      const post = (text: string) => ({
        ...world.miss(text, { timestamp: ++timestamp }),
        timestamp,
      });
      const { ingress } = world.host;
      const conversation = { id: 'room' };
      const remove = (id: string) =>
        ingress.admitEvent({ kind: 'delete', id: `delete ${id}`, conversation, target: { id } });
      await ingress.admit(post('hello'));
      await world.idle();
      for (const text of ['a', 'b', 'c']) post(text);
      const open = world.stall();
      await world.reconnect();
      await remove('c');
      await ingress.admit(post('d'));
      await remove('d');
      await ingress.admit(post('e'));
      await remove('e');
      open();
      await world.idle();
      expect(seen).toEqual(['hello', 'a', 'b', 'c', 'delete c', 'd', 'delete d', 'e', 'delete e']);
    },
  );

  test('keeps the order of live events that have one timestamp', async () => {
    const seen = [];
    const world = await started(create(), {
      onMessage: ({ text }) => void seen.push(text),
      onEvent: ({ target }) => void seen.push(`delete ${target.id}`),
    });
    const { ingress } = world.host;
    const a = world.miss('a');
    const { conversation, timestamp } = a;
    const open = world.stall();
    await world.reconnect();
    // History never has this one.
    await ingress.admit({ ...a, id: 'b', text: 'b' });
    await ingress.admitEvent({ kind: 'delete', id: 'x', conversation, target: { id: 'b' } });
    await ingress.admit({ ...world.miss('c', { timestamp }), timestamp });
    open();
    await world.idle();
    expect(seen).toEqual(['hello', 'a', 'b', 'delete b', 'c']);
  });

  test('keeps the order through a second gap, a reload and a restart in the middle', async () => {
    const world = await started(create());
    world.miss('a');
    const open = world.stall('afterRead');
    await world.reconnect();
    await expect.poll(() => world.reads.length).toBe(1);
    // History never has this one, as if it had been deleted.
    await world.host.ingress.admit({ ...world.miss('b', { timestamp: 0 }) });
    world.miss('c');
    await world.reconnect();
    await world.host.reload();
    await world.say('d');
    await world.host.runtime.stop();
    // As after a resume, the new bot knows of no gap.
    world.host = await world.startHost();
    await world.say('e');
    expect(world.texts()).toEqual(['hello']);
    open();
    await world.idle();
    expect(world.texts()).toEqual(['hello', 'a', 'b', 'c', 'd', 'e']);
  });

  test('reads a conversation that a live message waits for ahead of the others', async () => {
    const world = create();
    await world.start({ history: { paceMs: 600_000 } });
    const rooms = Array.from({ length: 10 }, (_, index) => `room ${index}`);
    await Promise.all(rooms.map((to) => world.say(`hello ${to}`, { to })));
    await world.idle();
    for (const to of rooms) world.miss(`missed ${to}`, { to });
    await world.reconnect();
    await expect.poll(() => world.heard.length).toBe(14);
    const to = rooms.find((room) => world.texts(room).length === 1)!;
    await world.say('live', { to });
    await expect.poll(() => world.texts(to)).toEqual([`hello ${to}`, `missed ${to}`, 'live']);
    expect(new Set(world.reads.map(({ conversation }) => conversation.id)).size).toBe(5);
  });

  test('does not read again what was erased, whether it had been handled or was waiting', async () => {
    const world = await started(create());
    const open = world.stall();
    await world.reconnect();
    await world.say('secret');
    await world.host.runtime.forget({ endpoint: 'chat~default', id: 'room' });
    open();
    world.miss('later');
    await world.reconnect();
    await world.idle();
    expect(world.texts()).toEqual(['hello', 'later']);
  });

  test.runIf(isPostgres)('holds a message that another host admits', async () => {
    const world = await started(create());
    const other = await world.startHost();
    for (const text of ['a', 'b', 'c']) world.miss(text);
    const open = world.stall();
    await world.reconnect();
    await world.say('d', {}, other);
    await world.say('e');
    // The other host is left to read, under the login that the row names.
    await world.host.runtime.stop();
    world.host = other;
    open();
    await world.idle();
    expect(world.texts()).toEqual(['hello', 'a', 'b', 'c', 'd', 'e']);
  });

  test('plays a seeded schedule of gaps and restarts', async () => {
    let state = 7919;
    const below = (limit: number) => (state = (state * 48_271) % 2_147_483_647) % limit;
    const world = create();
    const rooms = [{ to: 'a' }, { to: 'b' }, { to: 'b', threadId: '1' }];
    const expected = rooms.map((): string[] => []);
    // A turn that a stop cuts short runs again, so only what commits counts.
    const options = {
      onMessage({ text }, turn) {
        turn.state = [...(turn.state ?? []), text];
        const index = Number(text.split('.')[0]);
        handled[index] = turn.state;
      },
    };
    const handled: string[][] = [];
    let count = 0;
    const post = (how: 'say' | 'miss', index = below(rooms.length)) => {
      expected[index]!.push(`${index}.${++count}`);
      return world[how](expected[index]!.at(-1)!, rooms[index]);
    };
    await world.start(options);
    for (const index of rooms.keys()) await post('say', index);
    let open = () => {};
    for (let step = 0; step < 40; step++) {
      const move = below(10);
      if (move < 4) await Promise.all([post('say'), post('say')]);
      else if (move < 6) open();
      else {
        open();
        open = world.stall(below(2) ? 'beforeRead' : 'afterRead');
        for (let left = below(5); left > 0; left--) void post('miss');
        await (move === 9 ? world.start(options) : world.reconnect());
      }
    }
    open();
    await world.idle();
    expect(handled).toEqual(expected);
  });
});

test('keeps the place of a message that arrives live while its page is being sorted', async () => {
  const world = await started(onSqlite());
  const { store } = world.host;
  const { queue } = store;
  const late = world.miss('a');
  world.miss('b');
  store.queue = (address) => {
    const rows = queue(address);
    async function list(request) {
      const listed = await rows.list(request);
      if (request.lane?.endsWith(':held')) await world.host.ingress.admit(late);
      return listed;
    }
    return { ...rows, list };
  };
  world.pageSize = 3;
  await world.start();
  await world.idle();
  expect(world.texts()).toEqual(['hello', 'a', 'b']);
});
