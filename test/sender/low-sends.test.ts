import { createSteppingClock } from 'hawser/testing';
import { describe, expect, it } from 'vitest';
import { createPacing } from '../../src/actors/sender/pacing.ts';
import { startOutbox } from '../support/outbox.ts';

const PACE_MS = 100;
const pace = { overallMs: PACE_MS };
const numbered = (name: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${name}${index}`);

async function startBroadcast(count: number, options = {}) {
  const bot = await startOutbox({ adapter: { limits: { pace } }, ...options });
  await Promise.all(numbered('low', count).map((id) => bot.add(id, { to: id, low: true })));
  await bot.clock.advance(0);
  return {
    ...bot,
    texts: () => bot.calls.map(({ text }) => text),
    gaps: () => bot.calls.slice(1).map(({ at }, index) => at - bot.calls[index].at),
  };
}

describe('a broadcast of low sends', () => {
  it('goes in order at the full pace, and stores no wait', async () => {
    const bot = await startBroadcast(100);
    await bot.clock.advance(99 * PACE_MS);
    expect(bot.texts()).toEqual(numbered('low', 100));
    expect(new Set(bot.gaps())).toEqual(new Set([PACE_MS]));
    expect(bot.reports.filter(({ type }) => type === 'sender.waiting')).toEqual([]);
  });

  it('keeps the full pace when timers fire late', async () => {
    const exact = createSteppingClock();
    const setTimeout = (callback, ms) => exact.setTimeout(callback, ms + 7);
    const bot = await startBroadcast(20, { clock: { ...exact, setTimeout } });
    await bot.clock.advance(19 * PACE_MS + 7);
    expect(bot.calls.length).toBe(20);
  });

  it('delays an ordinary send by at most one pace', async () => {
    const bot = await startBroadcast(20);
    for (const id of numbered('reply', 5)) {
      const storedAt = bot.clock.monotonic();
      await bot.send(id, { to: id });
      await bot.clock.advance(2.3 * PACE_MS);
      const { at } = bot.calls.find(({ text }) => text === id);
      expect(at - storedAt).toBeLessThanOrEqual(PACE_MS);
    }
    expect(new Set(bot.gaps())).toEqual(new Set([PACE_MS]));
  });

  it('keeps one call in ten under constant ordinary load', async () => {
    const bot = await startBroadcast(15);
    const replies = numbered('reply', 200);
    await Promise.all(replies.map((id, index) => bot.add(id, { to: `room${index % 12}` })));
    await bot.clock.advance(100 * PACE_MS);
    const places = bot.texts().flatMap((text, place) => (text.startsWith('low') ? [place] : []));
    expect(places).toEqual([0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100]);
    expect(new Set(bot.gaps())).toEqual(new Set([PACE_MS]));
  });

  it.each([4, 32])(
    'keeps that share when more sends wait than its %i workers can hold',
    async (concurrency) => {
      const bot = await startBroadcast(100, { sending: { concurrency } });
      await Promise.all(numbered('reply', 600).map((id) => bot.add(id, { to: id })));
      await bot.clock.advance(600 * PACE_MS);
      const late = bot.texts().slice(400, 600);
      expect(late.filter((text) => text.startsWith('low')).length).toBe(20);
      expect(new Set(bot.gaps())).toEqual(new Set([PACE_MS]));
    },
  );

  it('lets the low send ahead of an ordinary one leave the line', async () => {
    const bot = await startBroadcast(20);
    await bot.send('reply', { to: 'low15' });
    await bot.clock.advance(20 * PACE_MS);
    expect(bot.texts().slice(0, 3)).toEqual(['low0', 'low15', 'reply']);
    expect(bot.calls.length).toBe(21);
  });

  it('uses the time that a long message waits for its destination', async () => {
    const limits = { pace: { ...pace, perDestinationMs: 250 }, text: { max: 4, unit: 'utf16' } };
    const bot = await startBroadcast(0, { adapter: { limits } });
    await bot.add('long', { to: 'a', low: true, payloads: [{ text: 'one two' }] });
    await Promise.all(['b', 'c'].map((to) => bot.add(to, { to, low: true })));
    await bot.clock.advance(3 * PACE_MS);
    expect(bot.texts().map((text) => text.trim())).toEqual(['one', 'b', 'c', 'two']);
  });

  it('goes on under the next sender, which shares the pace of one that was stopped', async () => {
    const clock = createSteppingClock();
    const pacing = createPacing({ pace }, () => clock.monotonic());
    const first = await startBroadcast(10, { clock, pacing });
    first.actor.stop();
    const next = await startBroadcast(0, { clock, pacing, store: first.store });
    await clock.advance(9 * PACE_MS);
    expect([...first.texts(), ...next.texts()].toSorted((a, b) => a.localeCompare(b))).toEqual(
      numbered('low', 10),
    );
  });
});
