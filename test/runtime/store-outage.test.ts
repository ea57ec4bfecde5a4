import { expect, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';

test.each([3_500, 64_000, 200_000])(
  'work and health resume within five seconds of a store that was away for %i ms',
  async (awayMs) => {
    const busy = gate();
    const bot = await startBot({
      onMessage: ({ text }, turn) => busy.opened.then(() => turn.reply(text)),
    });
    await bot.say('first');
    await bot.say('second');
    for (const name of ['append', 'exchange', 'sweep']) bot.store.failing.add(name);
    busy.open();
    await bot.clock.advance(awayMs);
    expect([bot.texts(), bot.runtime.status().healthy]).toEqual([[], false]);

    bot.store.failing.clear();
    await bot.clock.advance(5000);
    expect([bot.texts(), bot.runtime.status().healthy]).toEqual([['first', 'second'], true]);
  },
);
