/**
 * A queue's lanes, in memory, so that a claim costs the same whatever waits behind blocked lanes.
 * They are only an index: all of it is read from the items and heads, and can be dropped at any time.
 */
import type { Database } from './database.ts';
import { Lane, type LaneState } from './lane.ts';
import { LaneHeap, LaneHeaps } from './lane-heaps.ts';

export interface Wait {
  now: number;
  dueAt: number;
}

type Item = [seq: number, lane: string, control: number, low: number];
type Head = [string, number, LaneState, number, string | null, number];

const PAGE_ROWS = 10_000;

const ITEMS_AFTER = `
  SELECT seq, lane, control, low FROM hawser_items INDEXED BY hawser_items_in_order
  WHERE queue = +? AND seq > +? ORDER BY seq LIMIT ${PAGE_ROWS}`;

const SPECIAL_HEADS = `
  SELECT i.lane, seq, h.state, h.due_at, h.token, h.is_next
  FROM hawser_heads h CROSS JOIN hawser_items i USING (seq)
  WHERE h.queue = +? AND (h.state != 'ready' OR h.is_next)`;

const AMONG = 'AND seq IN (SELECT value FROM json_each(?))';
const ITEMS_AMONG = `SELECT seq, lane, control, low FROM hawser_items WHERE +queue = ? ${AMONG} ORDER BY seq`;

const SAVE_NEXT = `
  INSERT INTO hawser_heads (queue, seq, state, due_at, is_next) VALUES (?, ?, 'ready', 0, 1)`;

const SAVE_HEAD = `
  INSERT INTO hawser_heads (queue, seq, state, due_at, since) VALUES (?1, ?2, ?3, ?4, ?5)
  ON CONFLICT DO UPDATE SET state = ?3, due_at = ?4, since = ?5, token = NULL, excuse = NULL, bytes = NULL`;

const SAVE_CLAIM = `
  INSERT INTO hawser_heads (queue, seq, state, due_at, token, attempts, last_attempt_at, bytes)
  VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7)
  ON CONFLICT DO UPDATE
  SET state = ?3, due_at = ?4, token = ?5, attempts = attempts + (reason IS NULL),
    last_attempt_at = ?6, bytes = ?7`;

/**
 * The suspect with the fewest counted attempts goes on trial first, so that kills from outside do
 * not all count against one. A suspect that was overtaken is less likely to be the cause, and goes
 * further back.
 */
const TRIAL_RANK =
  'SELECT attempts - excused + 3 * overtaken FROM hawser_heads WHERE queue = ? AND seq = ?';
/** Larger than any `seq`, so that the `seq` only breaks ties between suspects of one rank. */
const RANK_WEIGHT = 2 ** 40;

/** The part of a thread's lane before its first slash. */
function parentOf(column: string): string | undefined {
  const slash = column.indexOf('/');
  return slash < 0 ? undefined : column.slice(0, slash);
}

export class Lanes {
  readonly ordinary = new LaneHeaps({ isLow: false });
  readonly low = new LaneHeaps({ isLow: true });
  readonly controls = new LaneHeaps({ isLow: false });
  readonly waiting = new LaneHeap((lane) => lane.state === 'waiting', 'dueAt');
  readonly byColumn = new Map<string, Lane>();
  /** By token. */
  readonly claimed = new Map<string, Lane>();
  /** The number of items in all the lanes. */
  size = 0;
  /** The queue's count of wakes, up to which these lanes are right. */
  wakes: number;
  /** The lanes of threads, by their parent. It is built when it is first needed. */
  #threads: Map<string, Set<Lane>> | undefined;
  readonly #db: Database;
  readonly #queue: number;
  #lastSeq = 0;
  /** Since `track`: the lanes that have changed, each with the items that it has lost. */
  #changed: Map<string, number[]> | undefined;

  constructor(db: Database, queue: number, wakes: number, isTracked: boolean) {
    this.wakes = wakes;
    this.#db = db;
    this.#queue = queue;
    this.track(isTracked);
    this.catchUp();
    this.readHeads();
  }

  /** Loads the state of every lane that is not ready, or whose head was put first. */
  readHeads(): void {
    this.#addHeads(this.#db.all<Head>(SPECIAL_HEADS, this.#queue));
  }

  /** Loads the items that have been added since the last call, by this process or another. */
  catchUp(): void {
    let page: Item[];
    do {
      page = this.#db.all(ITEMS_AFTER, this.#queue, this.#lastSeq);
      for (const item of page) this.#add(item);
      this.#lastSeq = page.at(-1)?.[0] ?? this.#lastSeq;
    } while (page.length === PAGE_ROWS);
  }

  /** Begins or ends a record of which lanes change. */
  track(isOn: boolean): void {
    this.#changed = isOn ? new Map() : undefined;
  }

  /**
   * After a rollback, reads the lanes that have changed since `track` again, and only those.
   * `firstNewSeq` is the first that the transaction gave out.
   */
  undo(firstNewSeq: number, wakes: number): void {
    const seqs = [...this.#changed!].flatMap(([column, removed]) => {
      const lane = this.byColumn.get(column);
      if (!lane) return removed;
      this.size -= lane.depth;
      this.#delete(lane);
      return [...removed, ...lane.seqs()];
    });
    const old = JSON.stringify(seqs.filter((seq) => seq < firstNewSeq));
    for (const item of this.#db.all<Item>(ITEMS_AMONG, this.#queue, old)) this.#add(item);
    this.#addHeads(this.#db.all<Head>(`${SPECIAL_HEADS} ${AMONG}`, this.#queue, old));
    this.#lastSeq = Math.min(this.#lastSeq, firstNewSeq - 1);
    this.wakes = wakes;
  }

  /** The lane of an item. */
  of(seq: number): Lane {
    const column = this.#db.value<string>('SELECT lane FROM hawser_items WHERE seq = ?', seq)!;
    return this.byColumn.get(column)!;
  }

  /** A lane, and those that begin with it and a slash. */
  withThreads(column: string): Lane[] {
    if (!this.#threads) {
      this.#threads = new Map();
      for (const lane of this.byColumn.values()) this.#addThread(lane);
    }
    const related = this.#threads.get(parentOf(column) ?? column) ?? [];
    const threads = [...related].filter((lane) => lane.column.startsWith(`${column}/`));
    const own = this.byColumn.get(column);
    return own ? [own, ...threads] : threads;
  }

  /** Counts an attempt at the lane's head. `bytes` is given if the claim is large. */
  claim(
    lane: Lane,
    claim: { state: LaneState; token: string; now: number; dueAt: number; bytes: number | null },
  ): void {
    const { state, token, now, dueAt, bytes } = claim;
    this.#db.run(SAVE_CLAIM, this.#queue, lane.head, state, dueAt, token, now, bytes);
    this.#setState(lane, state, dueAt, token);
  }

  /** Lets other lanes overtake a ready one until there is room for its large head. */
  defer(lane: Lane): void {
    this.#noteChange(lane.column);
    lane.isDeferred = true;
    this.#offer(lane);
  }

  renew(lane: Lane, dueAt: number): void {
    const sql = 'UPDATE hawser_heads SET due_at = ? WHERE queue = ? AND seq = ?';
    this.#db.run(sql, dueAt, this.#queue, lane.head);
    this.#noteChange(lane.column);
    lane.dueAt = dueAt;
  }

  /** Ends any claim on a lane, and leaves its head in place. */
  free(lane: Lane, state: 'ready' | 'suspect' | 'in line'): void {
    this.#db.run(SAVE_HEAD, this.#queue, lane.head, state, 0, null);
    this.#setState(lane, state, 0, null);
  }

  /** As `free`, but the head cannot be claimed until `dueAt`. */
  wait(lane: Lane, { now, dueAt }: Wait): void {
    this.#db.run(SAVE_HEAD, this.#queue, lane.head, 'waiting', dueAt, now);
    this.#setState(lane, 'waiting', dueAt, null);
  }

  /** Makes another item the head of a ready lane. */
  promote(lane: Lane, seq: number): void {
    lane.head = seq;
    this.#setState(lane, 'ready', 0, null);
  }

  /** Makes a new item the head of its lane, which must be ready. It is due after `wait` if given. */
  putFirst(seq: number, wait?: Wait): void {
    const lane = this.of(seq);
    this.#db.run(SAVE_NEXT, this.#queue, seq);
    lane.putFirst(seq);
    if (wait) this.wait(lane, wait);
    else this.promote(lane, seq);
  }

  /** Deletes an item. If it was its lane's head, the next item becomes the head, after `wait` if given. */
  remove(column: string, seq: number, low: boolean, wait?: Wait): void {
    const lane = this.byColumn.get(column)!;
    const wasLow = lane.isLow;
    this.#db.run('DELETE FROM hawser_items WHERE seq = ?', seq);
    this.#db.run('DELETE FROM hawser_heads WHERE queue = ? AND seq = ?', this.#queue, seq);
    this.size -= 1;
    lane.remove(seq, low);
    this.#noteChange(column)?.push(seq);

    const next = lane.oldest;
    if (seq !== lane.head) {
      if (lane.isLow !== wasLow) this.#offer(lane);
    } else if (next === undefined) {
      this.#delete(lane);
    } else if (wait) {
      lane.head = next;
      this.wait(lane, wait);
    } else {
      this.promote(lane, next);
    }
  }

  #noteChange(column: string): number[] | undefined {
    if (this.#changed && !this.#changed.has(column)) this.#changed.set(column, []);
    return this.#changed?.get(column);
  }

  #add([seq, column, control, low]: Item): void {
    this.#noteChange(column);
    this.size += 1;
    const existing = this.byColumn.get(column);
    if (existing) {
      const isRaised = existing.isLow && low === 0;
      existing.push(seq, low === 1);
      if (isRaised) this.#offer(existing);
      return;
    }
    const lane = new Lane(column, control === 1, seq, low === 1);
    this.byColumn.set(column, lane);
    this.#addThread(lane);
    this.#offer(lane);
  }

  #addHeads(heads: Head[]): void {
    for (const [column, head, state, dueAt, token, isNext] of heads) {
      const lane = this.byColumn.get(column)!;
      if (isNext) lane.putFirst(head);
      else lane.head = head;
      this.#setState(lane, state, dueAt, token);
    }
  }

  #delete(lane: Lane): void {
    lane.isDeleted = true;
    this.#endClaim(lane);
    this.byColumn.delete(lane.column);
    this.#removeThread(lane);
  }

  #addThread(lane: Lane): void {
    const parent = this.#threads && parentOf(lane.column);
    if (parent === undefined) return;
    this.#threads!.set(parent, (this.#threads!.get(parent) ?? new Set<Lane>()).add(lane));
  }

  #removeThread(lane: Lane): void {
    const parent = this.#threads && parentOf(lane.column);
    if (parent === undefined) return;
    const related = this.#threads!.get(parent)!;
    if (related.delete(lane) && related.size === 0) this.#threads!.delete(parent);
  }

  /** Puts a lane in the heap from which it can be claimed, if it can be. */
  #offer(lane: Lane): void {
    if (lane.control) this.controls.add(lane);
    else (lane.isLow ? this.low : this.ordinary).add(lane);
  }

  #endClaim({ token }: Lane): void {
    if (token !== null) this.claimed.delete(token);
  }

  #setState(lane: Lane, state: LaneState, dueAt: number, token: string | null): void {
    this.#noteChange(lane.column);
    this.#endClaim(lane);
    lane.state = state;
    lane.dueAt = dueAt;
    lane.token = token;
    lane.facts = undefined;
    lane.isDeferred = false;
    if (state === 'suspect') {
      const rank = this.#db.value<number>(TRIAL_RANK, this.#queue, lane.head)!;
      lane.trialOrder = rank * RANK_WEIGHT + lane.head;
    }
    if (token !== null) this.claimed.set(token, lane);
    else if (state === 'waiting') this.waiting.add(lane);
    else this.#offer(lane);
  }
}
