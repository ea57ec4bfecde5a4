import { PlatformMessageRejectedError } from 'hawser';
import { expect, test } from 'vitest';
import { startBot } from '../support/chat-platform.ts';

const limited = (retryAfterMs: number) =>
  new PlatformMessageRejectedError('Slow down.', { retryable: true, retryAfterMs });

test('a send that crashes its actor spends attempts, and is set aside', async () => {
  let isBroken = false;
  const actions = {
    get react() {
      if (isBroken) throw new Error('No reactions today.');
      return async () => {};
    },
  };
  const bot = await startBot({ message: { actions }, sending: { maxAttempts: 1 } });
  const parts = [{ kind: 'react', messageId: 'p1', emoji: '👍', index: 0 }];
  const row = { id: 'bad', lane: 'room', payload: JSON.stringify({ key: 'k', to: 'room', parts }) };
  isBroken = true;
  await bot.outbox.append({ now: bot.clock.now(), entries: [{ row }] });
  await bot.clock.advance(0);
  expect(await bot.outbox.find({ id: 'bad' })).toMatchObject({
    state: 'failed',
    reason: 'crashed',
    lastError: 'The endpoint crashed while sending it (No reactions today.).',
  });
});

test.each([
  ['a final refusal', new PlatformMessageRejectedError('No.'), 1],
  ['a rate limit', limited(4000), 3],
])('typing is not repeated through %s', async (_, error, expected) => {
  let calls = 0;
  const typing = async () => (calls++, Promise.reject(error));
  const bot = await startBot({
    message: { actions: { typing } },
    async onMessage(_message, turn) {
      for (let step = 0; step < 100; step++) {
        turn.typing();
        await new Promise((resolve) => bot.clock.setTimeout(resolve, 100));
      }
    },
  });
  await bot.say('hi');
  await bot.clock.advance(10_000);
  expect(calls).toBe(expected);
});
