import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, test } from 'vitest';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres } from '../support/postgres.ts';
import { startScriptedBot, type BotScript } from '../support/scripted-bot.ts';

const SMALL_HEAP = '--max-old-space-size=256';
const EVENTS = 40;

/** Stores events of 10 MB, each in a conversation of its own, and handles none. */
async function fill(path: string) {
  const store = sqliteStore({ path });
  const queue = store.ingressQueue({ channel: 'source' });
  const text = 'x'.repeat(10_000_000);
  for (let n = 0; n < EVENTS; n++) {
    const message = { id: `${n}`, conversation: { id: `${n}` }, text };
    await queue.enqueue(`${n}`, { v: 1, key: `k${n}`, message }, { laneKey: `${n}` });
  }
  await store.close();
}

/** Reads every page of the backlog, and then handles it with turns that overlap. */
async function drainInSmallHeap(store: BotScript['store']) {
  const bot = startScriptedBot({
    store,
    nodeArgs: [SMALL_HEAP],
    options: `async onMessage({ text }) {
      while (!globalThis.isListed) await sleep(20);
      print('handled ' + text.length);
    }`,
    main: `
      let [count, after] = [0];
      for (let page; (page = await queue.listUnfinished({ after })).length > 0; count += page.length)
        after = page.at(-1).id;
      print('listed ' + count);
      globalThis.isListed = true;
      await drained();`,
  });
  await bot.printed('dead: []');
  expect(bot.output.stdout).toContain(`listed ${EVENTS}`);
  expect(bot.output.stdout.match(/handled 10000000/g)).toHaveLength(EVENTS);
}

test('a backlog of events that together outweigh the heap is listed and handled', async () => {
  const path = join(tempFolder(), 'bot.db');
  await fill(path);
  await drainInSmallHeap(path);
}, 180_000);

describeWithPostgres('on PostgreSQL', (server) => {
  test('such a backlog is copied, listed and handled', async () => {
    const store = server.fresh();
    const config = {
      store,
      handler: './bot.mjs',
      adapters: { feed: { url: 'http://127.0.0.1:1/' } },
    };
    const cwd = tempFolder({
      'hawser.json': JSON.stringify(config),
      'bot.mjs': 'export default () => {};',
    });
    await fill(join(cwd, 'bot.db'));
    const copying = startHawser(['migrate', 'hawser.json', '--from', 'bot.db'], {
      cwd,
      env: { NODE_OPTIONS: SMALL_HEAP },
    });
    expect(await copying.exited).toMatchObject({ code: 0 });
    await drainInSmallHeap(store);
  }, 180_000);
});
