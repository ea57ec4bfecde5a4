import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestRuntime } from 'hawser/testing';

await test('asks once across a crash, and goes on when approved', async () => {
  const bot = await createTestRuntime({
    async onMessage(message, turn) {
      await turn.send(`Really ${message.text}?`);
      const answer = await turn.nextControl();
      if (answer?.text === 'yes') await turn.stream(['Done', ' at last']);
    },
    onControl: (_message, control) => control.forward(),
  });

  assert.deepEqual(await bot.say('deploy'), ['Really deploy?']);
  assert.deepEqual(await bot.crash(), []);
  assert.deepEqual(await bot.say('yes', { control: true }), ['Done at last']);
});
