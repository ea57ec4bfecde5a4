import { sqliteStore } from 'hawser/sqlite';
import { createSteppingClock } from 'hawser/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';

const HOUR_MS = 3_600_000;
const YEAR_MS = 365 * 24 * HOUR_MS;
const retryPolicy = { baseMs: 60_000 };

/** A stepping clock whose date can be changed without moving its timers. */
function steppedClock() {
  const clock = createSteppingClock();
  const dates = { offset: 0 };
  const now = () => clock.now() + dates.offset;
  return { clock: { ...clock, now, monotonic: () => clock.now() }, dates };
}

function failOnce({ text }, turn) {
  if (turn.attempt === 1) throw new Error('Not yet.');
  turn.reply(text);
}

test.each([-HOUR_MS, -20_000, HOUR_MS])(
  'a retry waits as long as was asked when the clock steps by %i ms',
  async (stepMs) => {
    const { clock, dates } = steppedClock();
    const bot = await startBot({ clock, retryPolicy, onMessage: failOnce });
    await bot.say('hello');
    await clock.advance(50_000);
    dates.offset = stepMs;
    await clock.advance(9_999);
    expect(bot.texts()).toEqual([]);
    await clock.advance(1);
    expect(bot.texts()).toEqual(['hello']);
  },
);

test('a retry waits no longer than was asked after a restart on an earlier clock', async () => {
  const { clock, dates } = steppedClock();
  const first = await startBot({ clock, retryPolicy, onMessage: failOnce });
  await first.say('hello');
  await first.stop();
  dates.offset = -HOUR_MS;
  const second = await startBot({ clock, store: first.store, retryPolicy, onMessage: failOnce });
  await clock.advance(60_000);
  expect(second.texts()).toEqual(['hello']);
});

test('a retry that is asked for while the store is away keeps its length through a step', async () => {
  const { clock, dates } = steppedClock();
  const busy = gate();
  const onMessage = (message, turn) => busy.opened.then(() => failOnce(message, turn));
  const bot = await startBot({ clock, retryPolicy, onMessage });
  await bot.say('hello');
  bot.store.failing.add('exchange');
  busy.open();
  await clock.advance(10_000);
  dates.offset = -HOUR_MS;
  await clock.advance(10_000);
  bot.store.failing.clear();
  await clock.advance(39_999);
  expect(bot.texts()).toEqual([]);
  await clock.advance(1);
  expect(bot.texts()).toEqual(['hello']);
});

test('a step forward ages no queued message, and forgets no id or dead letter', async () => {
  const { clock, dates } = steppedClock();
  const busy = gate();
  const bot = await startBot({
    clock,
    maxBacklogAgeMs: 60_000,
    retryPolicy: { maxAttempts: 1 },
    retention: { pruneIntervalMs: 10_000 },
    async onMessage({ text }, turn) {
      if (text === 'bad') throw new Error('No good.');
      if (text === 'slow') await busy.opened;
      turn.reply(text);
    },
  });
  for (const id of ['done', 'bad', 'slow', 'queued']) await bot.say(id, { id });
  dates.offset = YEAR_MS;
  await clock.advance(20_000);
  busy.open();
  await bot.say('again', { id: 'done' });
  expect(bot.texts()).toEqual(['done', 'slow', 'queued']);
  expect(await bot.dead()).toHaveLength(1);
});

test('a step forward takes no claim from a consumer of the bare queue', async () => {
  const queue = sqliteStore({ path: ':memory:' }).ingressQueue({ channel: 'test' });
  await queue.enqueue('a', 0);
  const claim = await queue.claimNext();
  const realNow = Date.now;
  const stepped = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + HOUR_MS);
  onTestFinished(() => stepped.mockRestore());
  expect(await queue.claimNext()).toBeUndefined();
  expect(await queue.complete(claim!)).toBe(true);
});
