/**
 * The index from a row's id to its `seq`. Ids arrive in random order, so updating the index at each
 * insert would rewrite a page for every row. Instead, changes are appended to the logs `ids_added`
 * and `ids_removed` in the same commit, and merged into `ids` once there are enough to share pages.
 */
import type { Database } from './database.ts';

/** A log is merged at this fraction of the index's size, which puts several changes on each page. */
const LOG_FRACTION = 1 / 16;
const MIN_LOG_LENGTH = 256;
/** Bounds what a process must read before its first look-up. */
const MAX_LOG_LENGTH = 32_768;
/** A longer log is merged one range of hashes at a time, so that no commit waits long for it. */
const LOG_PER_RANGE = 2048;

const IN_RANGE = 'hash >= +? AND hash < +?';
const MERGE = [
  `INSERT OR FAIL INTO hawser_ids SELECT hash, seq FROM hawser_ids_added WHERE ${IN_RANGE} ORDER BY hash`,
  `DELETE FROM hawser_ids WHERE (hash, seq) IN (SELECT hash, seq FROM hawser_ids_removed WHERE ${IN_RANGE})`,
  `DELETE FROM hawser_ids_added WHERE ${IN_RANGE}`,
  `DELETE FROM hawser_ids_removed WHERE ${IN_RANGE}`,
];

const COUNT_IDS = `
  SELECT (SELECT total(backlog + completed + failed) FROM hawser_queues), (SELECT count(*) FROM hawser_ids_removed)`;

const FNV_PRIME = 16_777_619;

/** One connection's view of the index. It must be dropped when a write that used it is rolled back. */
export class Ids {
  readonly #db: Database;
  readonly #seed: number;
  /** `ids_added` by hash, oldest first. It may also hold what another connection has since merged. */
  readonly #added = new Map<number, number[]>();
  #addedThrough = 0;
  #removed = 0;
  #logLimit = MIN_LOG_LENGTH;

  constructor(db: Database) {
    this.#db = db;
    this.#seed = db.value<number>('SELECT seed FROM hawser_store')!;
    this.#updateLogLimit();
  }

  /** Reads what other connections have logged. Each transaction does so before its first look-up. */
  catchUp(): void {
    const sql = 'SELECT hash, seq FROM hawser_ids_added WHERE seq > ? ORDER BY seq';
    for (const [hash, seq] of this.#db.all<[number, number]>(sql, this.#addedThrough)) {
      this.#cacheAdded(hash, seq);
    }
  }

  /** Each `seq` that the id may have. One may also be another id's, or a deleted row's. */
  candidates(queue: number, id: string): number[] {
    const hash = this.#hash(queue, id);
    const merged = this.#db.values<number>('SELECT seq FROM hawser_ids WHERE hash = ?', hash);
    const added = this.#added.get(hash);
    return added ? [...added, ...merged] : merged;
  }

  add(queue: number, id: string, seq: number): void {
    const hash = this.#hash(queue, id);
    this.#db.run('INSERT INTO hawser_ids_added VALUES (?, ?)', seq, hash);
    this.#cacheAdded(hash, seq);
    if (this.#added.size >= this.#logLimit) this.#mergeAround(this.#added.keys().next().value!);
  }

  remove(queue: number, id: string, seq: number): void {
    const hash = this.#hash(queue, id);
    this.#db.run('INSERT INTO hawser_ids_removed VALUES (?, ?)', seq, hash);
    if (++this.#removed < this.#logLimit) return;
    this.#mergeAround(
      this.#db.value<number>('SELECT hash FROM hawser_ids_removed ORDER BY rowid LIMIT 1')!,
    );
  }

  /** Part of the store's format: 32-bit FNV-1a over the queue and the UTF-16 units of the id's column. */
  #hash(queue: number, id: string): number {
    let hash = Math.imul(this.#seed ^ queue, FNV_PRIME);
    for (let n = 0; n < id.length; n++) hash = Math.imul(hash ^ id.charCodeAt(n), FNV_PRIME);
    return hash;
  }

  #cacheAdded(hash: number, seq: number): void {
    if (!this.#added.get(hash)?.push(seq)) this.#added.set(hash, [seq]);
    this.#addedThrough = seq;
  }

  /** Given the oldest hash in a log, this merges the range that has waited longest. */
  #mergeAround(oldest: number): void {
    const width = Math.ceil(2 ** 32 / Math.ceil(this.#logLimit / LOG_PER_RANGE));
    const from = Math.floor((oldest + 2 ** 31) / width) * width - 2 ** 31;
    for (const sql of MERGE) this.#db.run(sql, from, from + width);
    for (const hash of this.#added.keys()) {
      if (hash >= from && hash < from + width) this.#added.delete(hash);
    }
    this.#updateLogLimit();
  }

  #updateLogLimit(): void {
    const [ids, removed] = this.#db.get<[number, number]>(COUNT_IDS)!;
    this.#removed = removed;
    this.#logLimit = Math.min(Math.max(ids * LOG_FRACTION, MIN_LOG_LENGTH), MAX_LOG_LENGTH);
  }
}
