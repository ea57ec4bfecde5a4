/** The application's own SQL: in a write, and by itself. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import type { Effects, SqlStatement, SqlValue } from '../../core/effects.ts';
import type { Claim, Write } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import {
  COMPLETE,
  idsOf,
  LEASE_MS,
  Probe,
  timer,
  type Checks,
  type StoreSubject,
} from './probe.ts';

/** A table of the application's. Its name is random, since checks may share a PostgreSQL database. */
class Table {
  readonly name = `conformance_${randomBytes(6).toString('hex')}`;
  readonly isPostgres: boolean;
  store: Store;

  constructor(store: Store) {
    this.store = store;
    this.isPostgres = store.sharing !== undefined;
  }

  /** In `text`, `@` stands for the table and `?` for a parameter. */
  statement(text: string, ...params: SqlValue[]): SqlStatement {
    let count = 0;
    const named = text.replaceAll('@', this.name);
    return { text: this.isPostgres ? named.replaceAll('?', () => `$${++count}`) : named, params };
  }

  insert(id: number, parent: number | null = null): SqlStatement {
    return this.statement('INSERT INTO @ (id, parent) VALUES (?, ?)', id, parent);
  }

  async query(text: string, ...params: SqlValue[]): Promise<Record<string, unknown>[]> {
    const rows = await this.store.query(this.statement(text).text, params);
    return rows.map((row) => ({ ...row }));
  }

  async ids(): Promise<unknown[]> {
    return (await this.query('SELECT id FROM @ ORDER BY id')).map(({ id }) => id);
  }
}

function withTable(
  check: (probe: Probe, table: Table, subject: StoreSubject) => Promise<void>,
): Checks[string] {
  return async (probe, subject) => {
    const table = new Table(subject.store);
    await table.query(`CREATE TABLE @ (
      id integer PRIMARY KEY, parent integer REFERENCES @ DEFERRABLE INITIALLY DEFERRED,
      note text, big bigint, part double precision, flag boolean, bytes ${table.isPostgres ? 'bytea' : 'blob'})`);
    try {
      await check(probe, table, subject);
    } finally {
      await table.query('DROP TABLE @');
    }
  };
}

function completion(claim: Claim | undefined, effects: Effects): Write {
  return { token: claim!.token, settlement: { kind: 'complete', effects } };
}

/**
 * Runs `bad` after a good statement, amid other writes and calls that share its commit. Its write
 * must fail whole, and theirs must each apply once. Resolves to the message of the failure.
 */
async function assertFailsAlone(table: Table, bad: SqlStatement): Promise<string> {
  const key = randomBytes(6).toString('hex');
  const [probe, other] = [new Probe(table.store, key), new Probe(table.store, `${key}+`)];
  await table.query('DELETE FROM @');
  await probe.add('a1', 'b1', 'c1', 'a2', 'b2');
  const [[a, b, c], d] = [await probe.claim(), await other.take('d1')];
  const writes = [
    completion(a, { sql: [table.insert(1)] }),
    completion(b, {
      sql: [table.insert(2), bad],
      laneState: '1',
      outbound: [{ id: 'r', payload: '0' }],
      timers: [timer('n', 't1')],
      shared: { reads: [], writes: [{ key, value: '1' }] },
    }),
    completion(c, { sql: [table.insert(3)] }),
  ];
  const [before, { written, sqlErrors = {}, claims, counts }, after] = await Promise.all([
    other.append([{ id: 'e1', payload: '0' }]),
    probe.queue.exchange({ now: Date.now(), writes, claim: { limit: 9, leaseMs: LEASE_MS } }),
    other.complete(d, { sql: [table.insert(4)] }),
  ]);
  assert.deepEqual(
    [bad.text, written, Object.keys(sqlErrors), sqlErrors[1]?.code],
    [bad.text, [true, false, true], ['1'], 'sql_failed'],
  );
  assert.deepEqual(
    [before, after, await other.drain(), await table.ids()],
    [['accepted'], true, ['e1'], [1, 3, 4]],
  );
  assert.deepEqual([idsOf(claims), claims[0]?.attempts], [['a2'], 1]);
  assert.deepEqual(counts, { backlog: 3, backlogBytes: 12, completed: 2, failed: 0 });
  assert.equal(await probe.queue.laneState({ lane: 'b' }), undefined);
  assert.deepEqual(
    [await table.store.readShared({ key }), await new Probe(table.store, key, 'out').drain()],
    [[], []],
  );
  for (const claim of [b, claims[0]]) assert.equal(await probe.settle(claim, COMPLETE), true);
  return sqlErrors[1]!.message;
}

export const statementChecks: Checks = {
  'statements commit with their write, in order, and survive a restart': withTable(
    async (probe, table, subject) => {
      const sql = [
        table.insert(1),
        table.statement('UPDATE @ SET id = id + ? RETURNING id', 10),
        table.statement("INSERT INTO @ (id, note) VALUES (2, '; COMMIT');"),
        table.statement('SELECT id FROM @'),
      ];
      await probe.commit('a1', { sql });
      table.store = await subject.restart();
      assert.deepEqual(
        [await table.ids(), await new Probe(table.store).stateOf('a1')],
        [[2, 11], 'completed'],
      );
    },
  ),

  'every type of parameter reaches the database unchanged, in a write and in a query': withTable(
    async (probe, table) => {
      const text =
        'INSERT INTO @ (id, parent, note, big, part, flag, bytes) VALUES (?, ?, ?, ?, ?, ?, ?)';
      const note = `'); -- $1 ? \\ %s "😀"`;
      const values = [null, note, 2n ** 62n + 1n, 0.1, true, Uint8Array.of(0, 92, 255)];
      await probe.commit('a1', { sql: [table.statement(text, 1, ...values)] });
      await table.query(text, 2, ...values);
      const rows = await table.query(
        'SELECT parent, note, CAST(big AS text) AS big, part, bytes FROM @ WHERE flag',
      );
      const expected = {
        parent: null,
        note,
        big: '4611686018427387905',
        part: 0.1,
        bytes: [0, 92, 255],
      };
      assert.deepEqual(
        rows.map((row) => ({ ...row, bytes: [...(row.bytes as Uint8Array)] })),
        [expected, expected],
      );
    },
  ),

  "a statement that fails undoes only its own write, and gives the database's reason": withTable(
    async (_, table) => {
      assert.match(await assertFailsAlone(table, table.insert(1)), /unique/i);
      assert.match(
        await assertFailsAlone(table, table.statement('DELETE FROM @_absent')),
        /_absent/,
      );
      assert.match(await assertFailsAlone(table, table.statement('DELEET FROM @')), /syntax/i);
      if (!table.isPostgres)
        await assertFailsAlone(table, table.statement('INSERT OR ROLLBACK INTO @ (id) VALUES (1)'));
    },
  ),

  'a deferred constraint is checked at the end of each write': withTable(async (probe, table) => {
    assert.match(await assertFailsAlone(table, table.insert(5, 99)), /foreign key/i);
    await probe.add('a1', 'b1');
    const writes = (await probe.claim()).map((claim, n) =>
      completion(claim, { sql: [table.insert(10 + n, 20 + n), table.insert(20 + n)] }),
    );
    assert.deepEqual((await probe.queue.exchange({ now: Date.now(), writes })).written, [
      true,
      true,
    ]);
  }),

  'a statement cannot control the transaction, or bring a second one': withTable(
    async (_, table) => {
      const texts = [
        'COMMIT',
        '/* done */ end',
        'ROLLBACK',
        'SAVEPOINT mine',
        'INSERT INTO @ (id) VALUES (5); COMMIT',
        'INSERT INTO @ (id) VALUES (5); INSERT INTO @ (id) VALUES (6)',
      ];
      for (const text of texts) await assertFailsAlone(table, table.statement(text));
    },
  ),

  'the statements of a lost claim or a conflict have no effect, and give no error': withTable(
    async (probe, table) => {
      const [stale, late] = [await probe.take('a1'), await probe.take('b1')];
      const shared = { reads: [{ key: 'k', version: 0 }], writes: [{ key: 'k', value: '1' }] };
      await probe.complete(stale, { shared });
      const writes = [
        completion(stale, { sql: [table.insert(1)] }),
        completion(late, { shared, sql: [table.insert(2)] }),
      ];
      const { written, sqlErrors = {} } = await probe.queue.exchange({ now: Date.now(), writes });
      assert.deepEqual([written, sqlErrors, await table.ids()], [[false, false], {}, []]);
    },
  ),

  'a query that fails harms none of the calls made with it': withTable(async (probe, table) => {
    assert.deepEqual(await table.query('INSERT INTO @ (id) VALUES (1) RETURNING id'), [{ id: 1 }]);
    const texts = [
      `INSERT ${table.isPostgres ? '' : 'OR ROLLBACK'} INTO @ (id) VALUES (2), (1)`,
      'INSERT INTO @ (id, parent) VALUES (2, 99)',
      'INSERT INTO @ (id) VALUES (2); INSERT INTO @ (id) VALUES (3)',
      'SELECT id FROM @_absent',
    ];
    for (const [n, text] of texts.entries())
      await Promise.all([
        probe.add(`a${n}`),
        assert.rejects(table.query(text)),
        probe.add(`b${n}`),
      ]);
    assert.deepEqual([await table.ids(), (await probe.drain()).length], [[1], 8]);
  }),
};
