import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { configJsonSchema } from '../../src/cli/config/json-schema.ts';

it('is published fresh (`npm run schema` rewrites it)', async () => {
  const text = `${JSON.stringify(await configJsonSchema(), null, 2)}\n`;
  await expect(text).toMatchFileSnapshot('../../hawser.schema.json');
});

it.each([
  [{ ntfy: { url: '${URL}', endpoints: [{ name: 'a', topics: ['help', 7] }] } }, true],
  [{ ntfy: { settleMs: '${SETTLE}', since: '${SINCE:-now}' } }, true],
  [{ feed: { url: 'wss://example.org', send: ['hello', { op: 1 }] } }, true],
  [{ mine: { module: './mine.mjs', anything: 1 } }, true],
  [{ ntfy: { topic: ['help'] } }, false],
  [{ ntfy: { since: 'never' } }, false],
  [{ ntfy: { endpoints: [{ topics: ['help'] }] } }, false],
  [{ nfty: {} }, false],
])('lets an editor judge %j', async (adapters, isValid) => {
  const validate = new Ajv({ validateFormats: false }).compile(await configJsonSchema());
  const config = { store: 'bot.db', handler: './bot.mjs', 'x-shared': {}, adapters };
  expect(validate(config)).toBe(isValid);
});
