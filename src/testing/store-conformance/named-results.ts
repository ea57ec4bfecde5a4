import assert from 'node:assert/strict';
import type { NewRow, Settlement } from '../../core/queue.ts';
import { COMPLETE, FAILURE, FOR_EVER, HOUR_MS, ODD_STRINGS, Probe, type Checks } from './probe.ts';

/** Settles a new row with a result under `name`, whose value is the row's id. */
async function keep(
  probe: Probe,
  row: Omit<NewRow, 'payload'>,
  name: string,
  { ending = COMPLETE, keepUntil = Infinity }: { ending?: Settlement; keepUntil?: number } = {},
): Promise<void> {
  await probe.append([{ ...row, payload: '0' }]);
  const result = { id: name, value: JSON.stringify(row.id), keepUntil };
  await probe.settleFirst({ ...ending, effects: { results: [result] } });
}

function resultsOf({ queue }: Probe, ...names: string[]): Promise<unknown[]> {
  return Promise.all(names.map(async (id) => JSON.parse((await queue.result({ id })) ?? 'null')));
}

export const namedResultChecks: Checks = {
  async 'a result is kept under any name, and the latest of a name stands'(inbox, { store }) {
    const outbox = new Probe(store, 'a', 'out');
    await keep(inbox, { id: 'in' }, 'menu', { ending: FAILURE });
    await keep(outbox, { id: 'old' }, 'menu');
    await keep(outbox, { id: 'new' }, 'menu', { ending: FAILURE });
    assert.deepEqual(await resultsOf(outbox, 'menu', 'old', 'new'), ['new', null, null]);
    assert.deepEqual(await resultsOf(inbox, 'menu'), ['in']);

    const names = ['', ...ODD_STRINGS];
    for (const name of names) await keep(outbox, { id: name }, name);
    assert.deepEqual(await resultsOf(outbox, ...names), names);
  },

  async 'one write keeps several results, which are erased with its conversation'(
    inbox,
    { store },
  ) {
    const outbox = new Probe(store, 'a', 'out');
    await outbox.append([{ id: 'a1', lane: 'chat', about: 'chat', payload: '0' }]);
    const results = ['x', 'y'].map((id) => ({ id, value: `"${id}"`, keepUntil: Infinity }));
    await outbox.settleFirst({ ...COMPLETE, effects: { results } });
    assert.deepEqual(await resultsOf(outbox, 'x', 'y'), ['x', 'y']);
    const erasure = { lane: 'chat', destination: 'chat', includesUnmarked: false };
    await inbox.queue.forget({ now: Date.now(), erasure });
    assert.deepEqual(await resultsOf(outbox, 'x', 'y'), [null, null]);
  },

  async 'of the results that one exchange gives a name, the last that is written stands'(probe) {
    await probe.add('a1', 'b1');
    const tokens = [...(await probe.claim()).map(({ token }) => token), 'lost'];
    const writes = tokens.map((token, n) => {
      const result = { id: 'menu', value: `${n}`, keepUntil: Infinity };
      return { token, settlement: { ...COMPLETE, effects: { results: [result] } } };
    });
    await probe.queue.exchange({ now: Date.now(), writes });
    assert.deepEqual(await resultsOf(probe, 'menu'), [1]);
  },

  async "an outbox's prune deletes its results by their latest date, which no clock step moves"(
    _,
    { store },
  ) {
    const outbox = new Probe(store, 'a', 'out');
    const now = Date.now();
    await keep(outbox, { id: 'a1' }, 'brief', { keepUntil: now });
    await keep(outbox, { id: 'a2' }, 'renewed', { keepUntil: now });
    await keep(outbox, { id: 'a3' }, 'renewed', { keepUntil: now + 2 * HOUR_MS });
    const steps = [{ ms: HOUR_MS, from: now + HOUR_MS, to: now + HOUR_MS }];
    await outbox.queue.prune({ now: now + HOUR_MS, steps, retention: FOR_EVER });
    assert.deepEqual(await resultsOf(outbox, 'brief', 'renewed'), [null, 'a3']);
  },

  async "erasing a conversation deletes the outbox's results about it, though their rows are gone"(
    inbox,
    { store },
  ) {
    const [outbox, other] = [new Probe(store, 'a', 'out'), new Probe(store, 'b', 'out')];
    for (const chat of ['chat', ODD_STRINGS.at(-1)!]) {
      const rows: Record<string, Partial<NewRow>> = {
        own: { about: chat },
        thread: { about: `${chat}/1` },
        rerouted: { about: chat, lane: 'elsewhere' },
        unmarked: {},
        neighbour: { about: `${chat}2` },
        'unmarked elsewhere': { lane: `${chat}/1` },
      };
      const names = Object.keys(rows);
      for (const name of names) await keep(outbox, { id: name, lane: chat, ...rows[name] }, name);
      await keep(other, { id: chat, lane: chat, about: chat }, 'own');
      const retention = { ...FOR_EVER, completedMaxEntries: 0 };
      await outbox.queue.prune({ now: Date.now(), retention });

      for (const includesUnmarked of [false, true]) {
        const erasure = { lane: chat, destination: chat, includesUnmarked };
        await inbox.queue.forget({ now: Date.now(), erasure });
        const kept = (await resultsOf(outbox, ...names)).filter(Boolean);
        assert.deepEqual(kept, names.slice(includesUnmarked ? 4 : 3));
      }
      assert.deepEqual(await resultsOf(other, 'own'), [chat]);
    }
  },
};
