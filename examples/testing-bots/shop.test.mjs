import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { createTestRuntime } from 'hawser/testing';
import { createShop } from './shop.mjs';

await test('a crash keeps the basket, and charges under one key', async () => {
  const charge = mock.fn(async (/** @type {{ key: string }} */ _order) => {});
  const bot = await createTestRuntime({ onMessage: createShop({ charge }) });

  assert.deepEqual(await bot.say('tea'), ['1 in your basket']);
  await bot.crash();
  assert.deepEqual(await bot.say('rice'), ['2 in your basket']);

  const replies = await bot.say('pay', { crash: 'beforeCommit' });
  assert.deepEqual(replies, ['Paid for tea and rice']);
  const keys = charge.mock.calls.map((call) => call.arguments[0].key);
  assert.deepEqual(keys, [keys[0], keys[0]]);
  assert.equal(await bot.state(), undefined);
});

await test('a failed payment is tried again a second later', async () => {
  let isDown = true;
  const charge = async () => assert.ok(!isDown, 'The bank is down');
  const bot = await createTestRuntime({ onMessage: createShop({ charge }) });

  await bot.say('tea');
  await assert.rejects(bot.say('pay'), /The bank is down/);
  isDown = false;
  assert.deepEqual(await bot.advance(1000), ['Paid for tea']);
});
