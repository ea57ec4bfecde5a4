import { join } from 'node:path';
import { serialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fileOf, Probe } from '../../src/testing/store-conformance/probe.ts';
import { tempFolder } from '../support/folder.ts';
import { startBot } from '../support/chat-platform.ts';

test("a file crosses to SQLite's thread once a batch, without the buffer around it", async () => {
  const store = sqliteStore({ path: join(tempFolder(), 'bot.db') });
  onTestFinished(() => store.close());
  const [inbox, outbox] = [new Probe(store), new Probe(store, 'a', 'out')];
  const claim = await inbox.take('a1');
  const row = (id: string) => ({
    id,
    payload: '0',
    files: [fileOf(new Uint8Array(1e6).subarray(0, 1e5))],
  });
  const posted = vi.spyOn(Worker.prototype, 'postMessage');
  onTestFinished(() => posted.mockRestore());
  const rows = [{ address: outbox.queue.address, row: row('c') }];
  await Promise.all([
    outbox.append([row('a'), row('b')]),
    inbox.complete(claim, { outbound: [row('d')], rows }),
  ]);
  const copies = posted.mock.calls.map(([calls]) => serialize(structuredClone(calls)).length / 1e5);
  expect(copies.map(Math.round)).toEqual([1]);
  expect(await store.query('SELECT length(bytes) AS n FROM hawser_files')).toEqual([{ n: 1e5 }]);
});

/** The sends to `a` and `b` have the same file, and that to `c` another. */
const filesFor = (to: string) => [{ name: 'a.bin', bytes: Buffer.alloc(9e6, to === 'c' ? 1 : 0) }];
const CHATS = ['a', 'b', 'c'];

const WAYS = {
  turns: (bot) => CHATS.map((to) => bot.say(to, { to })),
  'runtime.send': ({ runtime }) =>
    CHATS.map((id) => runtime.send({ endpoint: 'chat~default', id }, { files: filesFor(id) })),
};

test.each(Object.entries(WAYS))(
  'large files of %s share a commit only if they are the same',
  async (_, send) => {
    const real = sqliteStore({ path: ':memory:' });
    const commits: string[][] = [];
    function note(rows) {
      const lanes = rows.filter((row) => row?.files).map(({ lane }) => lane);
      if (lanes.length > 0) commits.push(lanes);
    }
    function queue(address) {
      const own = real.queue(address);
      return {
        ...own,
        append: (request) => (note(request.entries.map(({ row }) => row)), own.append(request)),
        exchange(request) {
          note(request.writes.flatMap(({ settlement }) => settlement.effects?.outbound ?? []));
          return own.exchange(request);
        },
      };
    }
    const bot = await startBot({
      store: { ...real, queue },
      onMessage: ({ text }, turn) => turn.reply({ files: filesFor(text) }),
    });
    await bot.stepUntil(Promise.all(send(bot)));
    await expect.poll(() => bot.posts.length).toBe(3);
    expect(commits).toEqual([['a', 'b'], ['c']]);
  },
);
