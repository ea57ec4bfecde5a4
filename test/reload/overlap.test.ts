import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { hooked, latch, start, until } from './harness.ts';

/** A runtime on `a1`, in the middle of a reload to `a2`, which is connected, and `b1`, which is not. */
async function midReload() {
  const verdict = latch<Error | undefined>();
  const chat = hooked({
    b1: { start: () => verdict.opened.then((error) => error && Promise.reject(error)) },
  });
  const bot = await start({ adapters: chat.adapters('a1') });
  const reloaded = bot.runtime.reload({ adapters: chat.adapters('a2', 'b1') }).catch(String);
  await until(() => expect(chat.calls).toContain('start b1'));
  return { ...chat, ...bot, finish: (error?: Error) => (verdict.open(error), reloaded) };
}

describe('the gate', () => {
  test("holds a candidate's events unacknowledged, and admits them once at the commit", async () => {
    const { say, heard, finish, contexts } = await midReload();
    let acknowledged = 0;
    const held = ['1', '2', '3'].map((n) => say('a2', n, n).then(() => (acknowledged += 1)));
    await say('a1', '1', '1');
    await until(() => expect(heard).toEqual(['1']));
    expect(acknowledged).toBe(0);
    expect(await contexts.a2!.ingress.cursor()).toBe('1');

    await finish();
    await Promise.all(held);
    await until(() => expect(heard).toEqual(['1', '2', '3']));
    expect(await contexts.a2!.ingress.cursor()).toBe('3');
  });

  test('stores what the old endpoint had accepted ahead of what the new one holds', async () => {
    const { say, heard, finish, contexts } = await midReload();
    const held = say('a2', 'last', 'last');
    const burst = Array.from({ length: 2500 }, (_, n) => say('a1', `${n}`, `${n}`));
    await Promise.all([finish(), held, ...burst]);
    expect(await contexts.a2!.ingress.cursor()).toBe('last');
    await until(() => expect(heard).toHaveLength(2501));
    expect(heard.at(-1)).toBe('last');
  });

  test('refuses what a failed candidate held, and marks none of it seen', async () => {
    const { say, heard, finish, contexts } = await midReload();
    const held = say('a2', 'hello', '9').catch(({ code }) => code);
    await finish(new Error('No.'));
    expect(await held).toBe('gate_shut');
    expect(await contexts.a1!.ingress.cursor()).toBeUndefined();
    await say('a1', 'hello');
    await until(() => expect(heard).toEqual(['hello']));
  });

  test("refuses a retired endpoint's events, and moves no cursor for them", async () => {
    const { say, finish, contexts, runtime } = await midReload();
    await finish();
    await expect(say('a1', 'late', '9')).rejects.toMatchObject({ code: 'gate_shut' });
    expect(await contexts.a2!.ingress.cursor()).toBeUndefined();
    expect(runtime.status().endpoints[0]!.refused).toBe(0);
  });

  test('holds a bounded number, and lets no cursor pass what it had to refuse', async () => {
    const { finish, contexts } = await midReload();
    const { ingress } = contexts.a2!;
    const held = Array.from({ length: 10_000 }, (_, n) => ingress.advance({ cursor: `${n}` }));
    await expect(ingress.advance({ cursor: 'over' })).rejects.toMatchObject({
      code: 'backlog_full',
    });
    await Promise.all([finish(), ...held]);
    await expect(ingress.advance({ cursor: 'past' })).rejects.toThrow('backlog');
    expect(await ingress.cursor()).toBe('9999');
    await ingress.advance({ cursor: 'resumed' });
  });

  test('holds a bounded amount of text', async () => {
    const { finish, contexts } = await midReload();
    const text = 'x'.repeat(8 * 1024 * 1024);
    const offers = Array.from({ length: 9 }, (_, n) =>
      contexts
        .a2!.ingress.admit({ id: `${n}`, text, conversation: { id: 'room' } })
        .catch(({ code }) => code),
    );
    await finish(new Error('No.'));
    expect(await Promise.all(offers)).toEqual([...Array(8).fill('gate_shut'), 'backlog_full']);
  });

  test('does not deadlock with an endpoint that stores what it missed while it connects', async () => {
    const chat = hooked({
      a1: { start: (): Promise<void> => chat.say('a1', 'first') },
      a2: { start: (): Promise<void> => chat.say('a2', 'second') },
    });
    const { runtime, heard } = await start({ adapters: chat.adapters('a1') });
    await runtime.reload({ adapters: chat.adapters('a2') });
    await until(() => expect(heard).toEqual(['first', 'second']));
    await until(() => expect(chat.calls).toContain('open a2'));
  });
});

test('a changed endpoint keeps the pace that its predecessor had set', async () => {
  const clock = createSteppingClock();
  const sentAt: number[] = [];
  const message = {
    id: 'chat',
    limits: { pace: { overallMs: 1000 } },
    send: { text: async () => (sentAt.push(clock.now()), { outcome: 'not_sent' as const }) },
  };
  const { adapters, say } = hooked({ a1: { message }, a2: { message } });
  const { runtime } = await start({
    clock,
    adapters: adapters('a1'),
    onMessage: ({ text }, turn) => turn.reply(text),
  });
  await say('a1', 'one');
  await until(() => clock.advance(0).then(() => expect(sentAt).toHaveLength(1)));
  await runtime.reload({ adapters: adapters('a2') });
  await say('a2', 'two');
  await until(() => clock.advance(100).then(() => expect(sentAt).toHaveLength(2)));
  expect(sentAt[1]! - sentAt[0]!).toBeGreaterThanOrEqual(1000);
});

describe('leases', () => {
  test('a running turn keeps its endpoint, and queued work runs on the new one', async () => {
    const release = latch();
    const turns: string[] = [];
    const { adapters, calls, say } = hooked({ a1: { client: 'old' }, a2: { client: 'new' } });
    const { runtime } = await start({
      adapters: adapters('a1'),
      async onMessage({ text }, turn) {
        turns.push(`${text} ${turn.client}`);
        await release.opened;
        turn.reply(text);
      },
    });
    await Promise.all([say('a1', 'running'), say('a1', 'queued')]);
    await until(() => expect(turns).toHaveLength(1));
    await runtime.reload({ adapters: adapters('a2') });
    await say('a2', 'later');
    expect([turns, calls.at(-1)]).toEqual([['running old'], 'open a2']);

    release.open();
    await until(() => expect(calls).toEqual(expect.arrayContaining(['stop a1', 'send a2 later'])));
    expect(turns).toEqual(['running old', 'queued new', 'later new']);
    expect(calls.filter((call) => call.startsWith('send')).join()).toBe(
      'send a2 running,send a2 queued,send a2 later',
    );
  });

  test('a running send keeps its endpoint, and its place in the order', async () => {
    const answer = latch<string>();
    const { adapters, calls, say } = hooked({ a1: { send: () => answer.opened } });
    const { runtime } = await start({
      adapters: adapters('a1'),
      onMessage: ({ text }, turn) => turn.reply(text),
    });
    await say('a1', 'one');
    await until(() => expect(calls).toContain('send a1 one'));
    await runtime.reload({ adapters: adapters('a2') });
    await say('a2', 'two');
    await until(() => expect(runtime.status().endpoints[0]!.outbox.backlog).toBe(2));
    expect(calls.at(-1)).toBe('open a2');
    answer.open('id');
    await until(() => expect(calls).toEqual(expect.arrayContaining(['stop a1', 'send a2 two'])));
    expect(calls).not.toContain('send a2 one');
  });

  test('end at a deadline, and the turn runs again on the new endpoint with no attempt spent', async () => {
    const clock = createSteppingClock();
    const turns: string[] = [];
    const { adapters, calls, say } = hooked({ a1: { client: 'old' }, a2: { client: 'new' } });
    const { runtime } = await start({
      clock,
      adapters: adapters('a1'),
      stopTimeoutMs: 3000,
      async onMessage(_, turn) {
        turns.push(`${turn.client} ${turn.attempt}`);
        if (turn.client === 'old') await new Promise(() => {});
      },
    });
    await say('a1', 'stuck');
    await until(() => expect(turns).toHaveLength(1));
    await runtime.reload({ adapters: adapters('a2') });
    await clock.advance(2999);
    expect(calls).not.toContain('stop a1');
    await clock.advance(1001);
    await until(() => expect([turns, calls.at(-1)]).toEqual([['old 1', 'new 1'], 'stop a1']));
  });

  test("a removed endpoint's work is kept, shown across a restart, and resumed with it", async () => {
    const path = join(tempFolder(), 'bot.db');
    const release = latch();
    const turns: string[] = [];
    const { adapters, calls, say } = hooked();
    const run = (...labels: string[]) =>
      start({
        store: sqliteStore({ path }),
        adapters: adapters(...labels),
        async onMessage({ text }, turn) {
          turns.push(`${text} ${turn.attempt}`);
          await release.opened;
          turn.reply(text);
        },
      });
    const first = await run('a1', 'b1');
    await Promise.all(['1', '2', '3'].map((n) => say('a1', n)));
    await until(() => expect(turns).toHaveLength(1));
    await first.runtime.reload({ adapters: adapters('b1') });
    release.open();
    const removed = [
      {
        id: 'chat~a',
        inbox: { backlog: 2, dead: 0 },
        outbox: { backlog: 1, dead: 0 },
        timers: 0,
        questions: 0,
      },
    ];
    await until(() => expect(first.runtime.status().removed).toEqual(removed));
    await first.runtime.stop();

    const { runtime } = await run('b1');
    expect(runtime.status().removed).toEqual(removed);
    await runtime.reload({ adapters: adapters('a2') });
    await until(() => expect(calls).toContain('send a2 3'));
    expect([turns, runtime.status().removed]).toEqual([['1 1', '2 1', '3 1'], []]);
  });
});
