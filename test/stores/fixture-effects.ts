/** Every kind of data that format 2 added, in an account of its own, and the check that it still works. */
import assert from 'node:assert/strict';
import type { Effects } from '../../src/core/effects.ts';
import type { Claim, Settlement } from '../../src/core/queue.ts';
import type { Store } from '../../src/core/store.ts';
import {
  COMPLETE,
  FAILURE,
  fileOf,
  idsOf,
  Probe,
} from '../../src/testing/store-conformance/probe.ts';
import { LEASE_MS, question, timer } from '../../src/testing/store-conformance/probe.ts';

const THEN = Date.UTC(2025, 0, 1);
const FAR_AHEAD = Date.UTC(2500, 0, 1);

const PHOTO = fileOf(Uint8Array.of(0, 92, 255));
const EMPTY = fileOf(new Uint8Array());

const completeWith = (effects: Effects): Settlement => ({ kind: 'complete', effects });

function setStock(version: number, value: string): Effects {
  return { shared: { reads: [{ key: 'stock', version }], writes: [{ key: 'stock', value }] } };
}

export async function addEffects(store: Store): Promise<void> {
  const inbox = new Probe(store);
  async function run(ids: string[], settlement?: Settlement, leaseMs = LEASE_MS): Promise<void> {
    const rows = ids.map((id) => ({ id, lane: id.split('-')[0], payload: '0' }));
    await inbox.append(rows, THEN);
    // By id, so that it is not a row of an earlier call. Those that stay have later letters.
    const [claim] = await inbox.claim({ limit: 1, lowLimit: 0, orderBy: 'id', leaseMs }, THEN);
    assert.equal(claim!.id, ids[0]);
    if (settlement) await inbox.settle(claim, settlement, THEN);
  }

  const outbox = new Probe(store, 'a', 'out');
  for (const [id, about] of [['menu', 'erased'], ['notice'], ['receipt', 'done']]) {
    const files = [PHOTO, EMPTY];
    await outbox.append([{ id, lane: about ? 'aside' : 'to', about, payload: '0', files }], THEN);
    const [claim] = await outbox.claim({}, THEN);
    const effects = { results: [{ id: `${id}'s name`, value: '1', keepUntil: FAR_AHEAD }] };
    await outbox.settle(claim, { ...(id === 'receipt' ? FAILURE : COMPLETE), effects }, THEN);
  }

  await run(['spent'], undefined, 0);
  const blame = { maxAttempts: 1, minAgeMs: 0, byWorker: true };
  await inbox.queue.sweep({ now: THEN + LEASE_MS, tokens: [], leaseMs: LEASE_MS, blame });

  await run(
    ['done'],
    completeWith({
      ...setStock(0, '1'),
      results: [{ value: '"result"', keepUntil: FAR_AHEAD }],
      outbound: [
        { id: 'news', lane: 'to', payload: '0', low: true, about: 'done', files: [PHOTO] },
      ],
      timers: [
        timer('fired', 'fired', { dueAt: THEN }),
        timer('due', 'due', { dueAt: THEN + 1 }),
        timer('daily', 'daily', { dueAt: FAR_AHEAD, rule: '0 9 * * *' }),
        question('open', 'open', { tags: ['yes', 'no'] }),
      ],
    }),
  );
  const steps = [{ name: 'plan', value: '"paid"' }];
  await run(['paid'], { kind: 'hold', progress: '{}', effects: { steps } });
  await run(['order-1', 'order-2'], {
    ...FAILURE,
    next: { id: 'sorry', payload: '0' },
  } as Settlement);
  await run(['line'], completeWith(setStock(0, '2')));
  await run(['follower'], completeWith(setStock(0, '2')));
  await inbox.append([{ id: 'stop', lane: 'erased', payload: '0', control: true }], THEN);
  // Claims the ready lanes, which fires the first timer, and gives them back.
  for (const claim of await inbox.claim({}, THEN)) {
    if (claim.id !== 'line') await inbox.settle(claim, { kind: 'release', refund: true }, THEN);
  }
}

export async function finishEffects(store: Store): Promise<void> {
  const [inbox, outbox] = [new Probe(store), new Probe(store, 'a', 'out')];
  const { queue } = inbox;
  assert.equal(await queue.result({ id: 'done' }), '"result"');
  assert.equal(await queue.step({ id: 'paid', name: 'plan' }), '"paid"');
  const asked = await queue.timers({ kind: 'question', lane: 'done', tag: 'no', limit: 9 });
  assert.deepEqual(idsOf(asked), ['open']);
  const erasure = { lane: 'erased', destination: 'to', includesUnmarked: true };
  const named = () =>
    Promise.all(
      ['menu', 'notice', 'receipt'].map((id) => outbox.queue.result({ id: `${id}'s name` })),
    );
  assert.deepEqual(await named(), ['1', '1', '1']);
  await queue.forget({ now: Date.now(), erasure });
  assert.deepEqual(await named(), [undefined, undefined, '1']);
  assert.equal(await inbox.stateOf('stop'), 'completed');

  await queue.sweep({ now: Date.now(), tokens: [], leaseMs: LEASE_MS });
  const claims = new Map<string, Claim>();
  for (let claim; ([claim] = await inbox.claim({ limit: 1 })), claim;) {
    claims.set(claim.id, claim);
    const [{ version, value }] = await store.readShared({ key: 'stock' });
    await inbox.settle(claim, completeWith(setStock(version, `${Number(value) + 1}`)));
  }
  const inLane = (lane: string) => idsOf([...claims.values()].filter((each) => each.lane === lane));
  assert.deepEqual(inLane('order'), ['sorry', 'order-2']);
  assert.deepEqual(inLane('done'), ['fired', 'due']);
  assert.equal(claims.get('spent')!.reason, 'retry-limit-exceeded');
  assert.equal((await store.readShared({ key: 'stock' }))[0]!.value, '9');
  const [daily, ...others] = await queue.timers({ kind: 'timer', lane: 'done', limit: 9 });
  assert.deepEqual([daily!.dueAt, daily!.rule, others], [FAR_AHEAD, '0 9 * * *', []]);
  const { backlog, timers, questions } = await queue.count({});
  assert.deepEqual([backlog, timers, questions], [0, 1, 1]);

  const [news] = await outbox.claim();
  assert.equal(news!.low, true);
  async function bytesOf({ id }: { id: string }) {
    const bytes = await outbox.queue.file({ id });
    return bytes && [...bytes];
  }
  assert.deepEqual(await bytesOf(EMPTY), []);
  await outbox.queue.discard({ now: Date.now(), id: 'receipt' });
  assert.deepEqual([await bytesOf(PHOTO), await bytesOf(EMPTY)], [[0, 92, 255], undefined]);
  await outbox.settle(news, COMPLETE);
  assert.equal(await bytesOf(PHOTO), undefined);
  await queue.discard({ now: Date.now(), id: 'order-1' });
}
