/**
 * The index of ids. Ids come in no order, so an index that took each at once would rewrite a page for
 * every row. Changes are logged instead, in the same commit, and merged when enough of them share pages.
 */
import type { Database } from './database.ts';

/** A merge is due when a log is this part of the index, which puts several changes on each page. */
const LOG_SHARE = 1 / 16;
const SHORTEST_LOG = 256;
/** Bounds the pause of a merge, and what a process must read before its first look-up. */
const LONGEST_LOG = 32_768;

const MERGE = `
  INSERT INTO ids SELECT hash, seq FROM ids_added ORDER BY hash;
  DELETE FROM ids WHERE (hash, seq) IN (SELECT hash, seq FROM ids_removed);
  DELETE FROM ids_added;
  DELETE FROM ids_removed;`;

const FNV_PRIME = 16_777_619;

/** One connection's view of the index. It must be dropped when a write that used it is rolled back. */
export class Ids {
  readonly #db: Database;
  readonly #seed: number;
  /** `ids_added`, by hash. */
  readonly #added = new Map<number, number[]>();
  #addedThrough = 0;
  #logLimit: number;

  constructor(db: Database) {
    this.#db = db;
    this.#seed = db.value<number>('SELECT seed FROM store')!;
    this.#logLimit = this.#limit();
  }

  /** Reads what other connections have logged. Each transaction does so before its first look-up. */
  catchUp(): void {
    const sql = 'SELECT hash, seq FROM ids_added WHERE seq > ? ORDER BY seq';
    for (const [hash, seq] of this.#db.all<[number, number]>(sql, this.#addedThrough)) {
      this.#note(hash, seq);
    }
  }

  /** Where the id may be. A place may also hold another id, or nothing any more. */
  places(queue: number, id: string): number[] {
    const hash = this.#hash(queue, id);
    const merged = this.#db.values<number>('SELECT seq FROM ids WHERE hash = ?', hash);
    const added = this.#added.get(hash);
    return added ? [...added, ...merged] : merged;
  }

  add(queue: number, id: string, seq: number): void {
    const hash = this.#hash(queue, id);
    this.#db.run('INSERT INTO ids_added VALUES (?, ?)', seq, hash);
    this.#note(hash, seq);
    if (this.#added.size >= this.#logLimit) this.#merge();
  }

  remove(queue: number, id: string, seq: number): void {
    const hash = this.#hash(queue, id);
    const length = this.#db.insert('INSERT INTO ids_removed VALUES (?, ?)', seq, hash);
    if (length >= this.#logLimit) this.#merge();
  }

  /** Part of the store's format: 32-bit FNV-1a over the queue and the UTF-16 units of the id's column. */
  #hash(queue: number, id: string): number {
    let hash = Math.imul(this.#seed ^ queue, FNV_PRIME);
    for (let n = 0; n < id.length; n++) hash = Math.imul(hash ^ id.charCodeAt(n), FNV_PRIME);
    return hash;
  }

  #note(hash: number, seq: number): void {
    if (!this.#added.get(hash)?.push(seq)) this.#added.set(hash, [seq]);
    this.#addedThrough = seq;
  }

  #merge(): void {
    this.#db.exec(MERGE);
    this.#added.clear();
    this.#logLimit = this.#limit();
  }

  #limit(): number {
    const ids = this.#db.value<number>('SELECT total(backlog + completed + failed) FROM queues')!;
    return Math.min(Math.max(ids * LOG_SHARE, SHORTEST_LOG), LONGEST_LOG);
  }
}
