import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestRuntime } from 'hawser/testing';

await test('asks first, and then reminds every day, across a crash', async () => {
  const bot = await createTestRuntime({
    onMessage(message, turn) {
      const choices = [{ label: 'Yes', value: 'yes' }];
      turn.ask('confirm', 'Every day?', { choices, data: message.text });
    },
    onEvent(event, turn) {
      if (event.kind === 'answer') turn.schedule('daily', { cron: '0 9 * * *', data: event.data });
      if (event.kind === 'timer') turn.reply(`Time to ${event.data}`);
    },
  });

  assert.deepEqual(await bot.say('stretch'), ['Every day?\n\n• Yes']);
  await bot.say('yes');
  assert.deepEqual(await bot.questions(), []);

  await bot.crash();
  assert.deepEqual(await bot.advance(2 * 86_400_000), ['Time to stretch', 'Time to stretch']);
  await bot.unschedule('chat', 'daily');
  assert.deepEqual(await bot.timers(), []);
});
