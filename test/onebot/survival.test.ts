import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it, onTestFinished } from 'vitest';
import type { RowQuery } from '../../src/core/queue.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startOneBot, TOKEN } from '../support/onebot-server.ts';

const HANDLER = `export default async function (message, turn) {
  if (message.text === 'running') await turn.client.call('hold');
  turn.state = { count: (turn.state?.count ?? 0) + 1 };
  turn.reply(\`#\${turn.state.count}: \${message.text}\`);
}`;

it.each([
  ['onebot', 'park', []],
  ['napcat', 'resend', ['#1: in flight']],
])(
  'as %s, with onUnknown %s, a SIGKILL costs only what was said meanwhile',
  async (name, onUnknown, repeats) => {
    const server = await startOneBot();
    const adapters = { [name]: { url: server.url, access_token: TOKEN } };
    const cwd = tempFolder({
      'bot.mjs': HANDLER,
      'hawser.json': JSON.stringify({ store: 'bot.db', handler: './bot.mjs', onUnknown, adapters }),
    });
    const called = (action: string) => server.calls.filter((call) => call.action === action).length;
    const store = sqliteStore({ path: join(cwd, 'bot.db') });
    onTestFinished(() => store.close());
    const count = async (direction: 'in' | 'out', state: RowQuery['state']) =>
      (
        await store
          .queue({ channel: 'onebot', accountId: 'default', direction })
          .list({ state, limit: 100 })
      ).length;

    // The first reply reaches QQ, and the bot is killed before it can learn that.
    server.override.send_private_msg = (call) => ((call.answer = () => {}), call.perform());
    server.override.hold = () => {};
    const first = startHawser(['run', 'hawser.json'], { cwd });
    await expect.poll(() => called('get_login_info')).toBe(1);
    for (const said of ['in flight', 'queued', 'running', 'waiting']) server.say(said);
    await expect.poll(() => [called('hold'), server.sent.length]).toEqual([1, 1]);
    await expect.poll(() => count('in', 'unfinished')).toBe(2);
    await first.kill();

    server.say('while down');
    server.override.send_private_msg = undefined;
    server.override.hold = (call) => call.answer(null);
    startHawser(['run', 'hawser.json'], { cwd });
    await expect.poll(() => called('get_login_info')).toBe(2);
    server.say('after');

    await expect
      .poll(server.texts)
      .toEqual([
        '#1: in flight',
        ...repeats,
        '#2: queued',
        '#3: running',
        '#4: waiting',
        '#5: after',
      ]);
    await expect.poll(() => count('out', 'unfinished')).toBe(0);
    expect(await count('out', 'failed')).toBe(1 - repeats.length);
  },
);
