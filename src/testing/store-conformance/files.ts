import assert from 'node:assert/strict';
import type { Effects } from '../../core/effects.ts';
import type { NewRow, StoredFile } from '../../core/new-row.ts';
import type { Claim, Settlement } from '../../core/queue.ts';
import { COMPLETE, FAILURE, fileOf, FOR_EVER, Probe, type Checks } from './probe.ts';

const PHOTO = fileOf(Uint8Array.from({ length: 70_000 }, (_, n) => n % 256));
const REPORT = fileOf(Uint8Array.of(0, 39, 92, 255));
const ERASURE = { lane: 'chat', destination: 'a', includesUnmarked: false };
const NO_FAILED = { ...FOR_EVER, failedMaxEntries: 0 };

function sending(id: string, ...files: StoredFile[]): NewRow {
  return { id, lane: id[0], payload: '0', about: 'chat', files };
}

/** Whether each file is stored. One that is must have all its bytes. */
function stored({ queue }: Probe, ...files: StoredFile[]): Promise<boolean[]> {
  return Promise.all(
    files.map(async ({ id, bytes }) => {
      const found = await queue.file({ id });
      if (found) assert.equal(Buffer.compare(found, bytes), 0);
      return found !== undefined;
    }),
  );
}

type Route = (outbox: Probe, inbox: Probe) => Promise<unknown>;

const forget: Route = (_, inbox) => inbox.queue.forget({ now: Date.now(), erasure: ERASURE });

async function completeByAnother(outbox: Probe): Promise<void> {
  await outbox.append([{ id: 'z1', payload: '0', control: true }]);
  const [claim] = await outbox.claim({ limit: 0, controlLimit: 1 });
  await outbox.complete(claim, { completes: ['a1'] });
}

/** Each way in which the row `a1` loses its payload. */
const ROUTES: Record<'unfinished' | 'failed', Record<string, Route>> = {
  unfinished: {
    completed: (outbox) => outbox.settleFirst(COMPLETE),
    'followed by a next row': (outbox) =>
      outbox.settleFirst({ kind: 'complete', next: { id: 'a2', payload: '0' } }),
    'completed by another': completeByAnother,
    withdrawn: (outbox) => outbox.queue.withdraw({ id: 'a1' }),
    forgotten: forget,
    'forgotten by a turn': (_, inbox) => inbox.commit('t1', { forget: ERASURE }),
  },
  failed: {
    discarded: (outbox) => outbox.queue.discard({ now: Date.now(), id: 'a1' }),
    pruned: (outbox) => outbox.queue.prune({ now: Date.now(), retention: NO_FAILED }),
    'completed by another': completeByAnother,
    forgotten: forget,
    async 'retried and completed'(outbox) {
      await outbox.queue.resubmit({ now: Date.now(), id: 'a1' });
      assert.deepEqual(await stored(outbox, PHOTO), [true]);
      await outbox.settleFirst(COMPLETE);
    },
  },
};

export const fileChecks: Checks = {
  async 'a file commits with its row, however that is added, and outlives the process'(
    inbox,
    subject,
  ) {
    const outbox = new Probe(subject.store, 'a', 'out');
    const files: StoredFile[] = [];
    function nextRow(): NewRow {
      // The first is empty, and each is a part of a larger buffer.
      files.push(fileOf(PHOTO.bytes.subarray(9, 9 + files.length)));
      return sending(`a${files.length}`, files.at(-1)!);
    }
    await outbox.append([nextRow()]);
    const { address } = new Probe(subject.store, 'b', 'out').queue;
    const sql = [{ text: 'SELECT 1', params: [] }];
    const settlements: Settlement[] = [{ kind: 'hold' }, COMPLETE, FAILURE];
    for (const [n, settlement] of settlements.entries()) {
      const effects: Effects = { outbound: [nextRow()], rows: [{ address, row: nextRow() }] };
      await inbox.settle(await inbox.take(`${n}`), { ...settlement, effects });
    }
    await inbox.commit('s1', { outbound: [nextRow(), sending('b1', PHOTO, REPORT)], sql });

    const reopened = new Probe(await subject.restart(), 'a', 'out');
    assert.deepEqual(await stored(reopened, ...files, PHOTO, REPORT), Array(10).fill(true));
  },

  async 'a row that is not stored leaves no file'(inbox, { store }) {
    const outbox = new Probe(store, 'a', 'out');
    const withPhoto = (id: string): NewRow[] => [sending(id, PHOTO)];
    await outbox.append([sending('a1', REPORT), ...withPhoto('a1')]);
    await outbox.append(withPhoto('a1'));
    await outbox.append(withPhoto('a2'), Date.now(), { maxEvents: 1, maxBytes: Infinity });
    await inbox.commit('t1', { outbound: withPhoto('a1') });

    const claim = await inbox.take('t2');
    const refused: [Claim, Effects][] = [
      [{ ...claim, token: 'lost' }, {}],
      [claim, { sql: [{ text: 'SELECT * FROM no_such_table', params: [] }] }],
      [claim, { shared: { reads: [{ key: 'k', version: 9 }], writes: [] } }],
    ];
    for (const [each, effects] of refused)
      assert.equal(await inbox.complete(each, { ...effects, outbound: withPhoto('a3') }), false);
    assert.deepEqual(await stored(outbox, PHOTO, REPORT), [false, true]);
  },

  async 'a file is freed when its row loses its payload, by any route'(_, { store }) {
    for (const [state, routes] of Object.entries(ROUTES)) {
      for (const [name, route] of Object.entries(routes)) {
        const title = `${state} and ${name}`;
        const outbox = new Probe(store, title, 'out');
        await outbox.append([sending('a1', PHOTO, REPORT, PHOTO)]);
        await outbox.settleFirst(state === 'failed' ? FAILURE : { kind: 'release' });
        assert.deepEqual(await stored(outbox, PHOTO, REPORT), [true, true], title);
        await route(outbox, new Probe(store, title));
        assert.deepEqual(await stored(outbox, PHOTO, REPORT), [false, false], title);
      }
    }
  },

  async 'a file stays until the last row of any account is done with it'(_, { store }) {
    const [first, second] = [new Probe(store, 'a', 'out'), new Probe(store, 'b', 'out')];
    await Promise.all([
      first.append([sending('a1', PHOTO, REPORT), sending('a2', PHOTO)]),
      second.append([sending('a1', fileOf(PHOTO.bytes.slice()))]),
    ]);
    await first.drain();
    assert.deepEqual(await stored(second, PHOTO, REPORT), [true, false]);
    await second.drain();
    assert.deepEqual(await stored(second, PHOTO), [false]);
  },

  async 'one commit can free a file and add it, in either order'(_, { store }) {
    const outbox = new Probe(store, 'a', 'out');
    const withdraw = (id: string): Promise<boolean> => outbox.queue.withdraw({ id });
    await outbox.append([sending('a1', PHOTO)]);
    await Promise.all([
      withdraw('a1'),
      outbox.append([sending('a1', PHOTO), sending('b1', REPORT)]),
      withdraw('b1'),
    ]);
    assert.deepEqual(await stored(outbox, PHOTO, REPORT), [true, false]);
  },
};
