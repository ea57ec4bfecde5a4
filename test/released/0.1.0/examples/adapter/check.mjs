// Tests the adapter in chat.mjs. Run it with `node examples/adapter/check.mjs`.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { test } from 'node:test';
import { createRuntime } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { adapterConformance } from 'hawser/testing';
import chat from './chat.mjs';
import { startServer } from './server.mjs';

const token = 'example-token';

for (const { title, run } of adapterConformance) {
  await test(title, async (t) => {
    const { url, say, close } = await startServer(token);
    t.after(close);
    await run({
      adapter: chat({ url, token }),
      refused: chat({ url, token: 'wrong-token' }),
      secrets: [token, 'wrong-token'],
      post: say,
    });
  });
}

await test('it hears what was said while the link was down', async (t) => {
  const { url, say, cut, close } = await startServer(token);
  const turns = new EventEmitter();
  const runtime = createRuntime({
    store: sqliteStore({ path: ':memory:' }),
    adapters: [chat({ url, token })],
    onMessage: (message) => turns.emit('text', message.text),
  });
  t.after(() => runtime.stop().then(close));
  await runtime.start();
  cut();
  say('missed');
  assert.deepEqual(await once(turns, 'text'), ['missed']);
});
