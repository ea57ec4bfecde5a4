import { PlatformMessageRejectedError } from 'hawser';
import { expect, test } from 'vitest';
import { startBot } from '../support/chat-platform.ts';

const HOUR_MS = 3_600_000;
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

test('a receipt that gives its thread as a BigInt is stored', async () => {
  const answer = (_call, post) => ({ receipt: { ...post().receipt, threadId: 7n } });
  const bot = await startBot({ answer });
  await bot.say('hi');
  expect(bot.events.find(({ type }) => type === 'sender.sent').receipt.threadId).toBe('7');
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

test.each([
  [-HOUR_MS, 3000, 'sender.failed'],
  [HOUR_MS, 9000, 'sender.sent'],
])('a step of %i ms leaves a reply its %i ms to expire in', async (stepMs, expiresInMs, ending) => {
  const errors = [limited(5000)];
  const bot = await startBot({
    answer: (_call, post) => (errors.length > 0 ? Promise.reject(errors.pop()) : post()),
    onMessage: (_message, turn) => turn.reply('soon', { expiresInMs }),
  });
  const types = [];
  bot.runtime.events$.subscribe(({ type }) => types.push(type));
  await bot.say('hi');
  bot.clock.stepWall(stepMs);
  await bot.clock.advance(5000);
  expect(types).toContain(ending);
});
