import { createSteppingClock, fakeTransport } from 'hawser/testing';
import { ConnectionError, createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fail, hooked, latch, prepare, start, until } from './harness.ts';

const never = () => new Promise<never>(() => {});
const boom = new Error('Boom.');

describe('the first generation', () => {
  test('creates every endpoint, then starts them, then opens them', async () => {
    const { adapters, calls } = hooked();
    const { runtime } = prepare({ adapters: adapters('a1', 'b1') });
    expect(runtime.status().generation).toBe(0);
    await runtime.start();
    expect(calls.join()).toBe('create a1,create b1,start a1,start b1,open a1,open b1');
    expect(runtime.status()).toMatchObject({ generation: 1, healthy: true });
  });

  test('starts at most a hundred endpoints at once', async () => {
    const release = latch();
    let starting = 0;
    const adapter = defineAdapter({
      id: 'many',
      capabilities: ['inbound'],
      create: () => ({ start: () => ((starting += 1), release.opened) }),
    });
    const endpoints = Array.from({ length: 130 }, (_, n) => ({ name: `n${n}` }));
    const clock = createSteppingClock();
    const { runtime } = prepare({ adapters: [adapter({ endpoints })], clock });
    const started = runtime.start();
    await clock.advance(1000);
    expect(runtime.status().generation).toBe(1);
    expect(starting).toBe(100);
    release.open();
    await started;
    expect(runtime.status().healthy).toBe(true);
  });

  test('serves beside an endpoint that hangs and one that keeps failing', async () => {
    const { adapters, say } = hooked({ a1: { start: never }, b1: { start: fail(boom) } });
    const { runtime, heard } = prepare({ adapters: adapters('a1', 'b1', 'c1') });
    void runtime.start();
    await until(() => expect(runtime.status().endpoints[2]?.state).toBe('open'));
    await say('c1', 'hello');
    await until(() => expect(heard).toEqual(['hello']));
    const { healthy, endpoints } = runtime.status();
    expect(healthy).toBe(false);
    expect(endpoints.map(({ state }) => state)).toEqual(['connecting', 'reconnecting', 'open']);
  });

  test('opens a slow endpoint once it has connected, after the commit', async () => {
    const connected = latch();
    const clock = createSteppingClock();
    const { adapters, calls } = hooked({ a1: { start: () => connected.opened } });
    const { runtime } = prepare({ adapters: adapters('a1', 'b1'), clock });
    const started = runtime.start();
    await until(() => expect(calls).toContain('start b1'));
    await clock.advance(1000);
    expect([runtime.status().generation, calls.slice(4)]).toEqual([1, ['open b1']]);
    connected.open();
    await started;
    expect(calls.slice(4)).toEqual(['open b1', 'open a1']);
  });

  test('does not start in part when an endpoint cannot be opened', async () => {
    const { adapters, calls } = hooked({ b1: { open: fail(boom) } });
    const { runtime } = prepare({ adapters: adapters('a1', 'b1'), clock: createSteppingClock() });
    await expect(runtime.start()).rejects.toBe(boom);
    expect(calls.slice(-3)).toEqual(['close a1', 'stop b1', 'stop a1']);
    expect(runtime.status()).toMatchObject({ state: 'stopped', generation: 0 });
  });
});

describe('a reload', () => {
  test('adds, changes and removes endpoints, and leaves the unchanged alone', async () => {
    const { adapters, calls } = hooked();
    const { runtime, events } = await start({ adapters: adapters('a1', 'b1', 'c1') });
    calls.length = events.length = 0;
    const result = await runtime.reload({ adapters: adapters('a1', 'b2', 'd1') });
    expect(result).toEqual({
      generation: 2,
      added: ['chat~d'],
      changed: ['chat~b'],
      removed: ['chat~c'],
    });
    await until(() => expect(calls).toHaveLength(10));
    expect(calls.join()).toBe(
      'create b2,create d1,start b2,start d1,open b2,open d1,close c1,close b1,stop c1,stop b1',
    );
    const { endpoints } = runtime.status();
    expect(endpoints.map(({ id, state }) => `${id} ${state}`).join()).toBe(
      'chat~a open,chat~b open,chat~d open',
    );
    const links = events.flatMap((e) =>
      e.type === 'endpoint.state' ? [e.endpoint + e.state] : [],
    );
    expect(links).toEqual(['chat~bopen', 'chat~dopen', 'chat~cstopped']);
  });

  test('is heard of only after the swap, by observers who cannot undo it', async () => {
    const { adapters, say } = hooked();
    const { runtime } = await start({ adapters: adapters('a1') });
    const seen: Promise<unknown>[] = [];
    runtime.events$.subscribe((event) => {
      if (event.type !== 'reload.committed') return;
      seen.push(Promise.resolve(runtime.status().generation));
      seen.push(say('a1', 'late').catch(({ code }) => code));
      throw boom;
    });
    await runtime.reload({ adapters: adapters('a2') });
    expect(await Promise.all(seen)).toEqual([2, 'gate_shut']);
    expect(runtime.status()).toMatchObject({ generation: 2, healthy: true });
  });

  test('waits for the start and for earlier reloads', async () => {
    const { adapters, calls } = hooked({ a3: fail(boom) });
    const { runtime } = prepare({ adapters: adapters('a1') });
    const started = runtime.start();
    const reloads = ['a2', 'a3', 'a4'].map((label) =>
      runtime.reload({ adapters: adapters(label) }).then(({ generation }) => generation, String),
    );
    await started;
    expect(await Promise.all(reloads)).toEqual([2, 'Error: Boom.', 3]);
    expect(calls.filter((call) => /create|open/.test(call)).join()).toBe(
      'create a1,open a1,create a2,open a2,create a3,create a4,open a4',
    );
  });

  test('that waits is refused by a stop, and does not outlive it', async () => {
    const { adapters, calls } = hooked({ a2: { start: never } });
    const { runtime } = await start({ adapters: adapters('a1') });
    const reloads = ['a2', 'a3', 'a4'].map((label) =>
      runtime.reload({ adapters: adapters(label) }).catch(({ code }) => code),
    );
    await until(() => expect(calls).toContain('start a2'));
    await runtime.stop();
    expect(await Promise.all(reloads)).toEqual(['not_running', 'not_running', 'not_running']);
    await runtime.start();
    await runtime.reload({ adapters: adapters('a5') });
    expect(calls.filter((call) => call.startsWith('create')).join()).toBe(
      'create a1,create a2,create a1,create a5',
    );
  });

  test('that waits for a start is refused when the start fails', async () => {
    const { adapters } = hooked({});
    const { runtime } = prepare({ adapters: [...adapters('a1'), ...adapters('a1')] });
    const started = runtime.start().catch(({ code }) => code);
    const reload = runtime.reload({ adapters: adapters('a2') }).catch(({ code }) => code);
    expect([await started, await reload]).toEqual(['invalid_options', 'not_running']);
  });

  test("settles even if the runtime's own chart fails, then or before", async () => {
    const store = sqliteStore({ path: ':memory:' });
    const { adapters, calls } = hooked({ a2: { start: never } });
    const runtime = createRuntime({
      store,
      adapters: [],
      onMessage() {},
      clock: createSteppingClock(),
    });
    onTestFinished(() => store.close());
    await runtime.start();
    const pending = runtime.reload({ adapters: adapters('a2') });
    await until(() => expect(calls).toContain('start a2'));
    runtime.actor.send({ type: 'xstate.done.actor.stranger', actorId: 'stranger' });
    await expect(pending).rejects.toThrow(TypeError);
    await expect(runtime.reload({ adapters: [] })).rejects.toThrow(TypeError);
  });

  test('is refused while the runtime is stopped, and for anything but adapters', async () => {
    const { runtime } = prepare({});
    await expect(runtime.reload({ adapters: [] })).rejects.toMatchObject({ code: 'not_running' });
    await expect(runtime.reload({ adapters: [], concurrency: 2 } as never)).rejects.toThrow(
      'unknown key "concurrency"',
    );
  });

  test.each(['at the start', 'later'])(
    'tries again an unchanged endpoint that was refused %s',
    async (when) => {
      const refusal = new ConnectionError('banned', 'Banned.', 'Appeal.', {
        verdict: { kind: 'fatal' },
      });
      let isBanned = when === 'at the start';
      const transport = fakeTransport({
        onConnect: () => (isBanned ? fail(refusal)() : undefined),
      });
      const { adapters, say, calls } = hooked({
        a1: { transport, reconnect: { initialIntervalMs: 1 } },
      });
      const { runtime } = await start({
        adapters: adapters('a1'),
        onMessage: (_, turn) => turn.reply('hi'),
      });
      const reach = (state: string) =>
        until(() => expect(runtime.status().endpoints[0]!.state).toBe(state));
      if (!isBanned) transport.socket.close();
      isBanned = true;
      await reach('failed');

      const attempts = transport.sockets.length;
      const result = await runtime.reload({ adapters: adapters('a1', 'b1') });
      expect(result).toMatchObject({ added: ['chat~b'], changed: [] });
      await until(() => expect(transport.sockets).toHaveLength(attempts + 1));
      await reach('failed');

      isBanned = false;
      await runtime.reload({ adapters: adapters('a1', 'b1') });
      await reach('open');
      await say('a1', 'hello');
      await until(() => expect(calls).toContain('send a1 hi'));
    },
  );

  test('holds after a stop and a start', async () => {
    const { adapters, calls } = hooked();
    const { runtime } = await start({ adapters: adapters('a1') });
    await runtime.reload({ adapters: adapters('a2') });
    await runtime.stop();
    await runtime.start();
    expect(calls.at(-1)).toBe('open a2');
  });

  test('compares data by value, and functions and instances by identity', async () => {
    class Client {
      readonly #token: string;
      constructor(token: string) {
        this.#token = token;
      }
      token = () => this.#token;
    }
    const { adapter } = hooked();
    const [client, topics] = [new Client('one'), ['x']];
    const loop = () => ((made: Record<string, unknown>) => Object.assign(made, { made }))({});
    const base = () => ({ pick: never, client, topics, url: new URL('ws://one/'), loop: loop() });
    const { runtime } = await start({ adapters: [adapter(base())] });
    const changes = async (config: object) =>
      (await runtime.reload({ adapters: [adapter({ ...config })] })).changed.length;

    expect(await changes({ absent: undefined, ...base(), topics: ['x'] })).toBe(0);
    topics.push('y');
    expect(await changes(base())).toBe(1);
    const differences = [
      { pick: () => {} },
      { client: new Client('two') },
      { url: new URL('ws://two/') },
    ];
    for (const difference of differences) {
      expect(await changes({ ...base(), ...difference })).toBe(1);
      expect(await changes(base())).toBe(1);
    }
  });

  test('restarts a changed endpoint that crashes with its new config', async () => {
    const { adapters, calls, say } = hooked();
    const { runtime, heard } = await start({ adapters: adapters('a1') });
    await runtime.reload({ adapters: adapters('a2') });
    const crash = { type: 'xstate.error.actor.ingress', error: boom };
    runtime.actor.getSnapshot().children['chat~a~1'].send(crash);
    await until(() => expect(calls.filter((call) => call === 'open a2')).toHaveLength(2));
    await say('a2', 'back');
    await until(() => expect(heard).toEqual(['back']));
    expect(calls.filter((call) => call === 'create a1')).toHaveLength(1);
  });
});

describe('a candidate that fails', () => {
  test.each([
    ['create', fail(boom), 'stop c1,stop b1'],
    ['start', { start: fail(boom) }, 'stop d1,stop c1,stop b1'],
    ['open', { open: fail(boom) }, 'close c1,close b1,stop d1,stop c1,stop b1'],
  ])('in %s is taken down in reverse, and the old one serves on', async (_, d1, cleanup) => {
    const { adapters, calls, say, contexts } = hooked({ d1 });
    const { runtime, heard, events } = await start({ adapters: adapters('a1') });
    await expect(runtime.reload({ adapters: adapters('b1', 'c1', 'd1') })).rejects.toBe(boom);
    expect(calls.filter((call) => /close|stop/.test(call)).join()).toBe(cleanup);
    expect(contexts.b1!.signal.aborted).toBe(true);
    expect(events.at(-1)).toMatchObject({ type: 'reload.failed', endpoint: 'chat~d' });
    expect(runtime.status()).toMatchObject({ generation: 1, healthy: true });
    await say('a1', 'still here');
    await until(() => expect(heard).toEqual(['still here']));
  });

  test('for naming one endpoint twice creates nothing', async () => {
    const { adapters, calls } = hooked();
    const { runtime } = await start({ adapters: adapters('a1') });
    const twice = [...adapters('b1'), ...adapters('b2')];
    await expect(runtime.reload({ adapters: twice })).rejects.toThrow('Two adapters yield');
    expect(calls.at(-1)).toBe('open a1');
  });

  test('by never being created is given up at a deadline', async () => {
    const clock = createSteppingClock();
    const { adapters, calls } = hooked({ b1: never });
    const { runtime } = await start({ adapters: adapters('a1'), clock });
    const outcome = runtime.reload({ adapters: adapters('a1', 'b1') }).catch(String);
    await until(() => expect(calls).toContain('create b1'));
    await clock.advance(60_000);
    expect(await outcome).toContain('chat~b was not ready within 60000 ms');
  });

  test('shows no credential of the new config', async () => {
    const adapter = defineAdapter({
      id: 'leaky',
      capabilities: ['inbound'],
      create: ({ config }) => ({ start: fail(new Error(`${String(config.token)} is wrong`)) }),
    });
    const { runtime, log, events } = await start({});
    const error = await runtime
      .reload({ adapters: [adapter({ token: 'hunter22' })] })
      .catch((e) => e);
    expect(error.message).toContain('*** is wrong');
    expect(JSON.stringify([error.stack, log, events])).not.toContain('hunter22');
  });
});

describe('an exclusive endpoint', () => {
  const exclusive = true;

  test('stops after the others have connected, and before its successor starts', async () => {
    const { adapters, calls } = hooked({ a1: { exclusive }, a2: { exclusive } });
    const { runtime, events } = await start({ adapters: adapters('a1') });
    await runtime.reload({ adapters: adapters('a2', 'b1') });
    expect(calls.slice(5).join()).toBe('start b1,close a1,stop a1,start a2,open a2,open b1');
    expect(events).toContainEqual({ type: 'endpoint.gap', endpoint: 'chat~a' });
  });

  test('stops first when it is only renamed', async () => {
    const { adapters, calls } = hooked({ a1: { exclusive }, b1: { exclusive } });
    const { runtime } = await start({ adapters: adapters('a1') });
    await runtime.reload({ adapters: adapters('b1') });
    expect(calls.slice(4).join()).toBe('close a1,stop a1,start b1,open b1');
  });

  test('is started again by a rollback', async () => {
    const { adapters, calls, say } = hooked({ a1: { exclusive }, a2: { start: fail(boom) } });
    const { runtime, heard } = await start({ adapters: adapters('a1') });
    await expect(runtime.reload({ adapters: adapters('a2') })).rejects.toBe(boom);
    await until(() => expect(runtime.status()).toMatchObject({ generation: 1, healthy: true }));
    expect(calls.slice(4).join()).toBe(
      'close a1,stop a1,start a2,stop a2,create a1,start a1,open a1',
    );
    await say('a1', 'back');
    await until(() => expect(heard).toEqual(['back']));
  });
});

describe('cleanup', () => {
  test('runs every hook though others throw, and reports each failure', async () => {
    const broken = { close: fail(boom), stop: fail(boom) };
    const { adapters } = hooked({ a1: broken, b1: broken });
    const { runtime, events } = await start({ adapters: adapters('a1', 'b1') });
    await runtime.reload({ adapters: adapters('c1') });
    const failures = () =>
      events.flatMap((e) => (e.type === 'adapter.failed' ? [`${e.hook} ${e.endpoint}`] : []));
    await until(() =>
      expect(failures().join()).toBe('close chat~b,close chat~a,stop chat~b,stop chat~a'),
    );
    expect(runtime.status().healthy).toBe(true);
  });

  test.each(['reload', 'rollback', 'shutdown'])(
    'sums up the failures of a %s in one event',
    async (cause) => {
      const { adapters } = hooked({
        a1: { close: fail(boom) },
        b1: { stop: fail(boom) },
        c1: { open: fail(boom) },
      });
      const { runtime, events } = await start({
        adapters: cause === 'rollback' ? [] : adapters('a1', 'b1'),
      });
      if (cause === 'reload') await runtime.reload({ adapters: [] });
      if (cause === 'rollback')
        await runtime.reload({ adapters: adapters('a1', 'b1', 'c1') }).catch(String);
      await runtime.stop();
      expect(events.filter(({ type }) => type === 'cleanup.failed')).toMatchObject([
        {
          failures: [
            { endpoint: 'chat~b', hook: 'stop', error: { message: 'Boom.' } },
            { endpoint: 'chat~a', hook: 'close', error: { message: 'Boom.' } },
          ],
        },
      ]);
    },
  );

  test('at a shutdown stores what close hands over, and refuses the rest though close hangs', async () => {
    const clock = createSteppingClock();
    const offers: Promise<unknown>[] = [];
    const offer = (text: string) =>
      void offers.push(
        chat.say('a1', text).then(
          () => 'stored',
          ({ code }) => code,
        ),
      );
    const chat = hooked({
      a1: { close: () => (offer('buffered'), never()), stop: () => offer('late') },
    });
    const { runtime } = await start({ adapters: chat.adapters('a1'), clock });
    const stopped = runtime.stop();
    await until(() => expect(offers).toHaveLength(1));
    await offers[0];
    await clock.advance(5000);
    await stopped;
    expect(await Promise.all(offers)).toEqual(['stored', 'gate_shut']);
  });

  test('of one endpoint does not wait for the close of another', async () => {
    const clock = createSteppingClock();
    const { adapters, calls } = hooked({ b1: { close: never } });
    const { runtime } = await start({ adapters: adapters('a1', 'b1'), clock });
    await runtime.reload({ adapters: [] });
    await until(() => expect(calls.slice(6).join()).toBe('close b1,close a1,stop a1'));
    await clock.advance(5000);
    expect(calls.at(-1)).toBe('stop b1');
  });

  test('stops an endpoint whose close hangs, and says so', async () => {
    const clock = createSteppingClock();
    const { adapters, calls } = hooked({ a1: { close: never } });
    const { runtime, log } = await start({ adapters: adapters('a1'), clock });
    await runtime.reload({ adapters: [] });
    await until(() => expect(calls).toContain('close a1'));
    await clock.advance(5000);
    expect(calls.at(-1)).toBe('stop a1');
    await until(() => expect(log.join()).toContain('close hook did not return in time'));
  });

  test('stops an endpoint again if its start ignores the signal and succeeds too late', async () => {
    const loggedIn = latch();
    let isConnected = false;
    const { adapters, calls } = hooked({
      a1: {
        start: () => loggedIn.opened.then(() => void (isConnected = true)),
        stop: () => void (isConnected = false),
      },
    });
    const { runtime } = prepare({ adapters: adapters('a1') });
    void runtime.start();
    await until(() => expect(calls).toContain('start a1'));
    await runtime.stop();
    loggedIn.open();
    await until(() => expect(calls.join()).toBe('create a1,start a1,stop a1,stop a1'));
    expect(isConnected).toBe(false);
  });

  test('a shutdown signals a pending candidate, then stops it, and awaits the retired', async () => {
    const release = latch();
    const { adapters, calls, say } = hooked({
      a1: { stop: () => release.opened.then(() => void calls.push('released a1')) },
      a3: {
        start: (signal) => (
          signal.addEventListener('abort', () => calls.push('signal a3')),
          never()
        ),
      },
    });
    const { runtime } = await start({ adapters: adapters('a1') });
    await runtime.reload({ adapters: adapters('a2') });
    const pending = runtime.reload({ adapters: adapters('a3') }).catch(({ code }) => code);
    await until(() => expect(calls).toContain('start a3'));
    const stops = Promise.all([runtime.stop(), runtime.stop()]).then(() => calls.push('stopped'));
    expect(await pending).toBe('not_running');
    await until(() => expect(calls).toContain('stop a2'));
    release.open();
    await stops;
    expect(calls.filter((call) => call.endsWith('a3')).slice(2)).toEqual(['signal a3', 'stop a3']);
    expect(calls.slice(-2)).toEqual(['released a1', 'stopped']);
    await expect(say('a2', 'late')).rejects.toMatchObject({ code: 'gate_shut' });
  });
});
