/** What an operator can learn of a store. */
import assert from 'node:assert/strict';
import type { FailureFilter, RowQuery } from '../../core/queue.ts';
import { FAILURE, HOUR_MS, idsOf, Probe, type Checks } from './probe.ts';

const NOTICE = { host: 'one', pid: 7, at: 1000, status: '{"state":"running"}' };

function addAt(probe: Probe, now: number, id: string): Promise<unknown> {
  return probe.append([{ id, lane: id[0], payload: '0' }], now);
}

export const operatorChecks: Checks = {
  async 'a store that was never used has no accounts and no holders'(_, { store }) {
    assert.deepEqual([await store.accounts(), await store.holders()], [[], []]);
  },

  async 'every account is listed once, with the counts of both its queues'(probe, { store }) {
    await probe.add('a1', 'b1', 'c1', 'd1');
    const [a, b, c] = await probe.claim();
    await probe.settle(a, FAILURE);
    await probe.settle(b, FAILURE);
    await probe.settle(c, { kind: 'fail', reason: 'worse\0', message: '' });
    await probe.queue.discard({ now: Date.now(), id: 'b1' });
    await new Probe(store, 'a', 'out').add('a1', 'a2');
    await new Probe(store, 'b"\n', 'out').add('a1');

    const found = (await store.accounts()).map(({ accountId, inbox, outbox }) => [
      accountId,
      [inbox.backlog, inbox.failed, outbox.backlog],
      Object.fromEntries(inbox.reasons),
    ]);
    assert.deepEqual(found, [
      ['a', [1, 2, 2], { bad: 1, 'worse\0': 1 }],
      ['b"\n', [0, 0, 1], {}],
    ]);
  },

  async 'the oldest row is found whether it is ready, claimed or waiting'(probe, { store }) {
    const oldest = async (): Promise<unknown> => (await store.accounts())[0]!.inbox.oldestAt;
    await addAt(probe, 10, 'b1');
    await addAt(probe, 20, 'a1');
    assert.equal(await oldest(), 10);
    const [claim] = await probe.claim({ limit: 1 });
    assert.equal(await oldest(), 10);
    await probe.settle(claim, { kind: 'release', dueAt: Date.now() + HOUR_MS });
    assert.equal(await oldest(), 10);
    const [again] = await probe.claim({ limit: 1 }, Date.now() + 2 * HOUR_MS);
    await probe.settle(again, FAILURE);
    assert.equal(await oldest(), 20);
    await probe.drain();
    assert.equal(await oldest(), undefined);
    await probe.queue.resubmit({ now: 30, id: 'b1' });
    assert.equal(await oldest(), 30);
  },

  async 'lanes that are held up are listed oldest first, with their depth'(probe) {
    await probe.add('c1', 'b1', 'a1', 'd1', 'c2', 'c3');
    const [c, , a] = await probe.claim({ limit: 3 });
    const dueAt = Date.now() + HOUR_MS;
    await probe.settle(a, { kind: 'release', dueAt });
    await probe.settle(c, { kind: 'release', dueAt, error: 'not now' });
    const brief = async (request: { lane?: string; limit: number }): Promise<string[]> =>
      (await probe.queue.lanes(request)).map((l) => `${l.head.id} ${l.state} ${l.depth}`);

    assert.deepEqual(await brief({ limit: 9 }), ['c1 waiting 3', 'b1 claimed 1', 'a1 waiting 1']);
    assert.deepEqual(await brief({ limit: 2 }), ['c1 waiting 3', 'b1 claimed 1']);
    assert.deepEqual(await brief({ lane: 'd', limit: 1 }), ['d1 ready 1']);
    assert.deepEqual(await brief({ lane: 'e', limit: 1 }), []);
    const { head } = (await probe.queue.lanes({ limit: 1 }))[0]!;
    assert.deepEqual([head.dueAt, head.lastError, head.payload], [dueAt, 'not now', undefined]);
  },

  async 'a lane is held once it is old, failing or put off, whatever its state'(probe) {
    const now = Date.now();
    for (const id of ['a1', 'b1', 'c1']) await addAt(probe, now - HOUR_MS, id);
    for (const id of ['d1', 'e1', 'f1', 'g1', 'c2']) await addAt(probe, now, id);
    const [, b, c, d, e, f] = await probe.claim({ limit: 6 });
    await probe.settle(b, { kind: 'release', dueAt: now + 1 });
    await probe.settle(c, { kind: 'release' });
    await probe.settle(d, { kind: 'release', error: 'not now' });
    await probe.settle(e, { kind: 'release', dueAt: now + HOUR_MS });
    await probe.settle(f, { kind: 'release', dueAt: now + 1 });
    async function blocked(forMs: number, limit: number): Promise<unknown> {
      const request = { blocked: { now, forMs }, limit };
      const ids = (await probe.queue.lanes(request)).map(({ head }) => head.id);
      return [ids.join(), (await probe.queue.count(request)).blocked];
    }

    assert.deepEqual(await blocked(5000, 9), ['a1,b1,c1,d1,e1', 5]);
    assert.deepEqual(await blocked(5000, 2), ['a1,b1', 5]);
    assert.deepEqual(await blocked(0, 9), ['a1,b1,c1,d1,e1,f1,g1', 7]);
    assert.deepEqual(await blocked(2 * HOUR_MS, 9), ['d1', 1]);
  },

  async 'failed rows are searched, counted, and listed from either end'(probe) {
    await probe.add('a1', 'b1', 'c1', 'd1');
    const [a, b, c] = await probe.claim();
    for (const [now, claim, reason, message] of [
      [10, b, 'bad', 'The "CRM" is 100% down'],
      [20, c, 'worse', 'no'],
      [20, a, 'bad', 'no'],
    ] as const) {
      await probe.settle(claim, { kind: 'fail', reason, message }, now);
    }
    const list = (query: Partial<RowQuery>): ReturnType<typeof probe.queue.list> =>
      probe.queue.list({ state: 'failed', limit: 9, ...query });
    const ids = async (query: Partial<RowQuery>): Promise<string> =>
      idsOf(await list(query)).join();
    const found = async (matching: FailureFilter): Promise<unknown> => [
      await ids({ matching }),
      await ids({ matching, latest: true }),
      (await probe.queue.count({ failed: matching })).failed,
    ];

    assert.deepEqual(await found({}), ['a1,b1,c1', 'c1,a1,b1', 3]);
    assert.deepEqual(await found({ reason: 'bad', lanes: ['b', 'c'] }), ['b1', 'b1', 1]);
    assert.deepEqual(await found({ search: '"crm" IS' }), ['b1', 'b1', 1]);
    assert.deepEqual(await found({ search: '%' }), ['b1', 'b1', 1]);
    assert.deepEqual(await found({ search: 'd1' }), ['', '', 0]);
    assert.equal((await list({ latest: true }))[0]!.payload, undefined);
  },

  async 'a notice outlives its holder, but never passes for a running one'(_, subject) {
    await subject.store.acquire();
    await subject.store.post({ ...NOTICE, at: 1 });
    await subject.store.post(NOTICE);
    assert.deepEqual(await subject.store.holders(), [{ running: true, notice: NOTICE }]);

    const successor = await subject.restart();
    assert.deepEqual(await successor.holders(), [{ running: false, notice: NOTICE }]);
    await successor.acquire();
    const running = (await successor.holders()).filter((holder) => holder.running);
    assert.deepEqual(running, [{ running: true, notice: undefined }]);
  },

  async 'looking, adding and posting do not acquire the store'(probe, { store }) {
    await probe.add('a1');
    await store.accounts();
    await store.post(NOTICE);
    assert.deepEqual(await store.holders(), []);
  },
};
