import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startTelegram } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const HOUR_MS = 3_600_000;
const trueNow = Date.now;

function systemClock() {
  const step = (ms: number) => {
    const spy = vi.spyOn(Date, 'now').mockImplementation(() => trueNow() + ms);
    onTestFinished(() => spy.mockRestore());
  };
  return { clock: undefined, step };
}

function ownClock() {
  let offset = 0;
  const clock = { now: () => trueNow() + offset, setTimeout, clearTimeout };
  return { clock, step: (ms: number) => (offset += ms) };
}

describe.each([
  ['the system clock', systemClock],
  ["the application's clock", ownClock],
])('when %s is set back an hour', (_, create) => {
  test('a Telegram bot goes on answering, and retries a turn', async () => {
    const { clock, step } = create();
    const server = await startTelegram();
    let runs = 0;
    const bot = await startWatchedBot(
      telegram(server.config),
      ({ text }, turn) => {
        if (text === 'two' && ++runs === 1) throw new Error('Not yet.');
        turn.reply(text);
      },
      { clock, retryPolicy: { baseMs: 300 } },
    );
    server.post('one');
    server.post('two');
    await expect.poll(() => [runs > 0, server.sent.length > 0]).toEqual([true, true]);
    step(-HOUR_MS);
    server.post('three');
    await expect.poll(() => bot.reports('sender.sent')).toHaveLength(3);
  });
});
