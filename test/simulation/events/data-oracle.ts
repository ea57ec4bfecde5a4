/** Shared counters and the bot's own table hold exactly what the committed turns wrote. */
import type { SharedEntry } from '../../../src/core/effects.ts';
import type { World } from '../world.ts';
import type { Run } from './ledger.ts';
import type { Place } from './places.ts';

const TABLES = [
  'CREATE TABLE entries (run INTEGER)',
  'CREATE TABLE parents (id INTEGER PRIMARY KEY)',
  'CREATE TABLE children (parent REFERENCES parents DEFERRABLE INITIALLY DEFERRED)',
];

export const INSERT = 'INSERT INTO entries VALUES (?)';

/** The last two would end a whole transaction, with the commits of other turns in it. */
export const BAD_STATEMENTS = {
  noTable: 'INSERT INTO nowhere VALUES (1)',
  rollsBack: 'INSERT OR ROLLBACK INTO parents VALUES (1), (1)',
  deferred: 'INSERT INTO children VALUES (2)',
};

/** What the shared keys of a conversation and its threads begin with. */
export const prefixOf = (place: Place) => `of/${place}/`;

export class DataOracle {
  readonly #counters = new Map<string, number>();
  readonly #entries: number[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
    for (const text of TABLES) world.query(text);
  }

  /** A run that read the counter as `read` has committed. */
  added({ number }: Run, key: string, read: number) {
    const count = this.#counters.get(key) ?? 0;
    this.#world.expect(
      read === count,
      'Shared',
      () => `run ${number} added to ${read}, when ${key} was ${count}`,
    );
    this.#counters.set(key, count + 1);
  }

  inserted({ number }: Run) {
    this.#entries.push(number);
  }

  forget(place: Place) {
    for (const key of this.#counters.keys())
      if (key.startsWith(prefixOf(place))) this.#counters.delete(key);
  }

  audit() {
    const world = this.#world;
    const shared = world.call<SharedEntry[]>({
      name: 'readShared',
      query: { prefix: '', limit: 100 },
    });
    const stored = String(shared.map(({ key, value }) => `${key}=${value}`).sort());
    const counted = String([...this.#counters].map(([key, count]) => `${key}=${count}`).sort());
    world.expect(stored === counted, 'Shared', () => `the store has [${stored}], not [${counted}]`);

    const rows = String(
      world.query('SELECT run FROM entries ORDER BY rowid').map(({ run }) => run),
    );
    const expected = String(this.#entries);
    world.expect(
      rows === expected,
      'SQL',
      () => `the table has the runs [${rows}], not [${expected}]`,
    );
  }
}
