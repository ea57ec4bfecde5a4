import { existsSync } from 'node:fs';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { faultyStore, gate } from '../support/chat-platform.ts';
import { startNode } from '../support/child.ts';
import { describeWithPostgres } from '../support/postgres.ts';
import { CART, describeOnStores, onPostgres, onSqlite, ROOM, WAIT } from './outside-world.ts';

const add = (data, id?: string) => ({ name: 'add', data, id });
const replies = [{ text: 'add' }];

describeOnStores('a dispatch that waits', (newWorld) => {
  describe.each(['the bot', 'a runtime beside it'])('in %s', (where) => {
    async function start(options = {}) {
      const world = newWorld();
      const bot = await world.start(options);
      return where === 'the bot' ? bot : world.runtime();
    }

    test('gets what its own turn committed, and a repeat gets the same', async () => {
      const caller = await start();
      const events = [add(1, 'a'), add(2, 'b'), add(9, 'a')];
      const results = await Promise.all(events.map((each) => caller.dispatch(CART, each, WAIT)));
      expect(results).toEqual([[1], [1, 2], [1]].map((state) => ({ state, replies })));
      expect(await caller.dispatch(CART, add(9, 'a'), WAIT)).toEqual({ state: [1], replies });
    });

    test('gets the current state and no replies if no result was kept', async () => {
      const caller = await start();
      await caller.dispatch(CART, add(1, 'unawaited'));
      const repeat = await caller.dispatch(CART, add(1, 'unawaited'), WAIT);
      expect(repeat).toEqual({ state: [1], replies: [] });
    });

    test('rejects with the error of a dead letter, and so does a repeat', async () => {
      const caller = await start();
      const dead = { code: 'dead_letter', message: expect.stringContaining('card was declined') };
      const doomed = () => caller.dispatch(ROOM, { name: 'doomed', id: 'a' }, WAIT);
      await expect(doomed()).rejects.toMatchObject(dead);
      await expect(doomed()).rejects.toMatchObject(dead);
    });

    test('is rejected when its conversation is forgotten, and so is a repeat', async () => {
      const started = gate();
      const caller = await start({ onEvent: () => (started.open(), new Promise(() => {})) });
      const call = () => caller.dispatch(CART, add(1, 'a'), WAIT).catch(({ code }) => code);
      const result = call();
      await started.opened;
      await caller.forget(CART);
      expect([await result, await call()]).toEqual(['cancelled', 'cancelled']);
    });
  });

  test('times out while no bot runs, and the event stays for a repeat', async () => {
    const world = newWorld();
    const web = world.runtime();
    await expect(web.dispatch(CART, add(1, 'a'), { waitMs: 30 })).rejects.toMatchObject({
      code: 'timeout',
    });
    const repeat = web.dispatch(CART, add(2, 'a'), WAIT);
    await world.start();
    expect(await repeat).toEqual({ state: [1], replies });
  });

  test('is one of a thousand, each with its own result', async () => {
    const world = newWorld();
    await world.start();
    const web = world.runtime();
    const numbers = Array.from({ length: 1000 }, (_, n) => n);
    const results = numbers.map((n) => web.dispatch({ ...CART, id: `c${n}` }, add(n), WAIT));
    expect((await Promise.all(results)).map(({ state }) => state[0])).toEqual(numbers);
  });
});

describe('a wait on a clock that stands still', () => {
  async function start() {
    const [clock, store] = [createSteppingClock(), faultyStore()];
    const reads = { count: 0, error: undefined as Error | undefined };
    function queue(address) {
      const rows = store.queue(address);
      const find = (request) =>
        (reads.count++, reads.error) ? Promise.reject(reads.error) : rows.find(request);
      return { ...rows, find };
    }
    return { clock, reads, runtime: onSqlite().runtime({ clock, store: { ...store, queue } }) };
  }

  test("ends in the bot's own process with no poll", async () => {
    const { runtime } = await start();
    await runtime.start();
    expect(await runtime.dispatch(CART, add(1), WAIT)).toEqual({ state: [1], replies });
    await expect(runtime.dispatch(CART, { name: 'doomed' }, WAIT)).rejects.toThrow('declined');
  });

  test('backs off, times out on time, and leaves no timer', async () => {
    const { runtime, clock, reads } = await start();
    let code: string | undefined;
    runtime.dispatch(CART, add(1), { waitMs: 60_000 }).catch((error) => ({ code } = error));
    await clock.advance(10);
    expect(reads.count).toBe(1);
    await clock.advance(59_989);
    expect(code).toBeUndefined();
    await clock.advance(1);
    expect([code, clock.armed]).toEqual(['timeout', 0]);
    expect(reads.count).toBeLessThan(160);
  });

  test('outlasts reads that fail, and names their cause at its timeout', async () => {
    const { runtime, clock, reads } = await start();
    reads.error = new Error('The disk is gone.');
    const error = runtime.dispatch(CART, add(1), { waitMs: 1000 }).catch((thrown) => thrown);
    await clock.advance(1000);
    expect(await error).toMatchObject({
      code: 'timeout',
      message: expect.stringContaining('The disk is gone.'),
    });
  });

  test('is ended by a stop', async () => {
    const { runtime, clock } = await start();
    const error = runtime.dispatch(CART, add(1), { waitMs: Infinity }).catch((thrown) => thrown);
    await runtime.stop();
    expect(await error).toMatchObject({ code: 'not_running' });
    expect(clock.armed).toBe(0);
  });

  test('a hook that hangs cannot keep a stop from ending', async () => {
    const { runtime, clock } = await start();
    runtime.hooks.on('message_sending', () => hook.opened);
    const hook = gate();
    const sent = runtime.send(ROOM, 'slow');
    const stopped = runtime.stop();
    await clock.advance(10_000);
    await stopped;
    hook.open();
    expect((await sent).status).toBe('stored');
  });
});

/** A web process, which runs `main` and is then left to exit by itself. */
function startWeb(store: string, main: string) {
  const script = `
    import { createRuntime } from 'hawser';
    import { local } from 'hawser/adapters/local';
    import { postgresStore } from 'hawser/postgres';
    import { sqliteStore } from 'hawser/sqlite';
    const cart = ${JSON.stringify(CART)};
    const web = createRuntime({ store: ${store}, adapters: [local()], onEvent() {} });
    ${main}`;
  return startNode(['--input-type=module', '--eval', script]);
}

const DISPATCH = `
  await web.send(cart, 'hello');
  console.log(JSON.stringify(await web.dispatch(cart, { name: 'add', data: 1 }, { waitMs: 3_600_000 })));`;
const DISPATCHED = { code: 0, stderr: '', stdout: `${JSON.stringify({ state: [1], replies })}\n` };

describe('another process', () => {
  const storeAt = (path: string) => `sqliteStore({ path: ${JSON.stringify(path)} })`;

  test('gets a result from a running SQLite bot, and exits with no stop', async () => {
    const world = onSqlite();
    const bot = await world.start();
    expect(await startWeb(storeAt(world.path), DISPATCH).exited).toMatchObject(DISPATCHED);
    expect(bot.status().healthy).toBe(true);
  });

  test('closes the store at a stop, after the calls that nobody awaited', async () => {
    const world = onSqlite();
    const web = startWeb(
      storeAt(world.path),
      `for (let n = 0; n < 2000; n++) void web.schedule(cart, 't' + n, { inMs: 1e9 });
       await web.stop();
       process.kill(process.pid, 'SIGKILL');`,
    );
    expect((await web.exited).stderr).toBe('');
    // The last connection to close removes the log.
    expect(existsSync(`${world.path}-wal`)).toBe(false);
    const bot = await world.start();
    await expect.poll(() => bot.status().endpoints[1]!.timers).toBe(2000);
  });
});

describeWithPostgres('on PostgreSQL', (server) => {
  test('a wait on one host ends with a turn on another', async () => {
    const world = onPostgres(server);
    const [busy, release] = [gate(), gate()];
    const first = await world.start({
      concurrency: 1,
      onEvent: () => (busy.open(), release.opened),
    });
    await first.dispatch({ ...CART, id: 'slow' }, { name: 'work' });
    await busy.opened;
    await world.start();
    expect(await first.dispatch(CART, add(1), WAIT)).toEqual({ state: [1], replies });
    release.open();
  });

  test('another process gets a result, and exits with no stop', async () => {
    const place = server.fresh();
    await onPostgres({ fresh: () => place }).start();
    const web = startWeb(`postgresStore(${JSON.stringify(place)})`, DISPATCH);
    expect(await web.exited).toMatchObject(DISPATCHED);
  });
});
