import { createTestRuntime } from 'hawser/testing';
import { expect, test } from 'vitest';

test.each([
  ['reply', ['a', { qoute: true }], 'turn.reply: unknown key "qoute". Did you mean "quote"?'],
  ['reply', ['a', { key: 'k' }], 'turn.reply: unknown key "key"'],
  ['reply', ['a', 'b'], 'turn.reply: must be an object'],
  ['reply', ['a', { expiresInMs: '5000' }], 'expiresInMs: must be a number of milliseconds'],
  ['send', ['a', { kye: 'k' }], 'turn.send: unknown key "kye". Did you mean "key"?'],
  ['send', ['a', { key: {} }], 'turn.send: key:'],
  ['stream', [['a'], { expiresIn: 1 }], 'Did you mean "expiresInMs"?'],
  ['nextControl', [{ timeout: 1000 }], 'Did you mean "timeoutMs"?'],
  ['nextControl', [{ timeoutMs: NaN }], 'timeoutMs: must be a number of milliseconds'],
  ['nextControl', [1000], 'turn.nextControl: must be an object'],
])('turn.%s refuses %j', async (verb, args, problem) => {
  const bot = await createTestRuntime({ onMessage: (_, turn) => Reflect.get(turn, verb)(...args) });
  await expect(bot.say('hello')).rejects.toThrow(problem);
  expect(bot.replies).toEqual([]);
});

test('a time may be endless, or already past', async () => {
  const bot = await createTestRuntime({
    async onMessage(_, turn) {
      await turn.nextControl({ timeoutMs: -1 });
      turn.reply('late', { expiresInMs: -1 });
      turn.reply('kept', { expiresInMs: Infinity, quote: undefined });
    },
  });
  expect(await bot.say('hello')).toEqual(['kept']);
});
