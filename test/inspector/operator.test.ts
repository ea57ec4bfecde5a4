import { hostname } from 'node:os';
import { createOperator, type LetterFilter, type Operator } from 'hawser/inspector';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, it } from 'vitest';
import { formatDuration } from '../../src/inspector/operator/format.ts';
import { startChatBot } from './harness.ts';

async function idsOf(operator: Operator, filter?: LetterFilter) {
  const ids = [];
  for await (const { id } of operator.letters(filter)) ids.push(id);
  return ids;
}

async function start(...args: Parameters<typeof startChatBot>) {
  const bot = await startChatBot(...args);
  const operator = createOperator(bot.runtime.store);
  const codes = async (name: string) => (await operator.why(name)).map(({ code }) => code);
  const state = async () => (await operator.status()).endpoints[0]?.state;
  await expect.poll(state).toBe('open');
  return { ...bot, operator, codes, state };
}

describe('status', () => {
  it('follows the link down and up, and then the stop', async () => {
    const { operator, state, cut, mend, runtime } = await start();
    expect((await operator.status()).hosts).toMatchObject([
      { state: 'running', host: hostname(), pid: process.pid },
    ]);
    cut();
    await expect
      .poll(async () => (await operator.status()).endpoints[0])
      .toMatchObject({
        state: 'reconnecting',
        error: { message: expect.stringContaining('503') },
        nextRetryAt: expect.any(Number),
      });
    mend();
    await expect.poll(state).toBe('open');
    await runtime.stop();
    expect([(await operator.status()).bot, await state()]).toEqual(['stopped', 'stopped']);
  });

  it('does not take the word of a bot that has gone quiet', async () => {
    const store = sqliteStore({ path: ':memory:' });
    const status = JSON.stringify({ state: 'running', endpoints: [{ id: 'a~b', state: 'open' }] });
    const operator = createOperator(store, { endpoints: ['a~new'] });
    await store.acquire();
    await store.post({ host: 'h', pid: 1, at: Date.now(), status });
    expect((await operator.status()).endpoints).toMatchObject([
      { state: 'open' },
      { state: 'unserved' },
    ]);
    await store.post({ host: 'h', pid: 1, at: Date.now() - 31_000, status });
    expect(await operator.status()).toMatchObject({
      bot: 'unresponsive',
      endpoints: [{ state: 'unknown' }, {}],
    });
    expect((await operator.why('any'))[0]!.code).toBe('bot_unresponsive');
  });
});

describe('why', () => {
  it('names the failing message, its error, and how many wait behind it', async () => {
    const { say, operator } = await start({ retryPolicy: { baseMs: 120_000 } });
    for (const text of ['boom', 'second', 'third']) say('help', text);
    await expect
      .poll(async () => (await operator.why('help'))[0]!.problem)
      .toMatch(/help\/1 has failed 1 time: Cannot handle boom\. .* in (1m 5.|2m 0)s\. 2 more wait/);
    expect(await operator.blocked()).toMatchObject([{ conversation: 'help', depth: 3 }]);
  });

  it('tells a running turn from one that waits for a slot, and both from a stop', async () => {
    const { say, codes, runtime } = await start({ concurrency: 1 });
    say('a', 'hang');
    say('b', 'hello');
    await expect
      .poll(() => Promise.all([codes('a'), codes('b')]))
      .toEqual([['in_progress'], ['queued']]);
    await runtime.stop();
    expect(await codes('a')).toEqual(['bot_stopped', 'queued']);
  });

  it('finds a private conversation in both directions, by either of its names', async () => {
    const { say, codes, untilSetAside } = await start();
    say({ kind: 'private', id: 'a:b' }, 'boom');
    say({ kind: 'private', id: 'a:b' }, 'say status 500');
    await untilSetAside(2);
    expect(await codes('a:b')).toEqual(['dead', 'parked']);
    expect(await codes('private:a%3Ab')).toEqual(['dead', 'parked']);
    expect(await codes('other')).toEqual(['nothing_waiting']);
  });

  it('points to the link when nothing has arrived', async () => {
    const { cut, operator } = await start();
    cut(401);
    await expect
      .poll(() => operator.why('help'))
      .toMatchObject([
        { code: 'link_down', problem: expect.stringMatching(/has failed.*401/) },
        { code: 'nothing_waiting' },
      ]);
  });
});

it('reads every letter, past the first page, and filters them', async () => {
  const { say, operator, untilSetAside } = await start();
  const ids = Array.from({ length: 230 }, (_, n) => say(`room${n % 23}`, 'boom'));
  say('out', 'say status 400');
  await untilSetAside(231);
  expect(await idsOf(operator, { direction: 'in' })).toEqual(ids);
  expect(await idsOf(operator, { conversation: 'room1' })).toHaveLength(10);
  expect(await idsOf(operator, { reason: 'rejected' })).toHaveLength(1);
  await expect(idsOf(operator, { endpoint: 'chat~defualt' })).rejects.toThrow(/"chat~default"/);
  const letter = { endpoint: 'chat~default', direction: 'in', id: ids[0]! } as const;
  expect([await operator.discard(letter), await operator.retry(letter)]).toEqual([true, false]);
});

it.each([
  [-5, '0s'],
  [59_400, '59s'],
  [59_600, '1m 0s'],
  [3_725_000, '1h 2m'],
  [90_000_000, '1d 1h'],
])('says %d ms as %s', (ms, words) => expect(formatDuration(ms)).toBe(words));

describe('bad arguments', () => {
  it('refuses a path in place of a store', () => {
    expect(() => createOperator('bot.db' as never)).toThrow('createOperator: must be a store');
  });

  it('refuses a misspelt filter, which would pick everything', async () => {
    const { operator } = await start();
    await expect(idsOf(operator, { conversaton: 'a' } as never)).rejects.toThrow(
      'Did you mean "conversation"?',
    );
    await expect(idsOf(operator, { direction: 'inbox' } as never)).rejects.toThrow('direction');
    await expect(operator.blocked({ limt: 1 } as never)).rejects.toThrow('Did you mean "limit"?');
    await expect(operator.why('a', { endpont: 'b' } as never)).rejects.toThrow(
      'Did you mean "endpoint"?',
    );
  });
});
