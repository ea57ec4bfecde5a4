/**
 * A queue's lanes, in memory, so that a claim costs the same whatever waits behind blocked lanes.
 * They are only an index: all of it is read from `items` and `heads`, and can be dropped at any time.
 */
import FlatQueue from 'flatqueue';
import type { Database } from './database.ts';

type LaneState = 'ready' | 'waiting' | 'claimed' | 'suspect' | 'on trial';

export interface Wait {
  now: number;
  dueAt: number;
}

const PAGE_ROWS = 10_000;

const ITEMS_AFTER = `
  SELECT seq, lane, control FROM hawser_items INDEXED BY hawser_items_in_order
  WHERE queue = +? AND seq > +? ORDER BY seq LIMIT ${PAGE_ROWS}`;

const UNREADY_HEADS = `
  SELECT i.lane, seq, h.state, h.due_at, h.token FROM hawser_heads h CROSS JOIN hawser_items i USING (seq)
  WHERE h.queue = +? AND h.state != 'ready'`;

const SAVE_HEAD = `
  INSERT INTO hawser_heads (queue, seq, state, due_at, since) VALUES (?1, ?2, ?3, ?4, ?5)
  ON CONFLICT DO UPDATE SET state = ?3, due_at = ?4, since = ?5, token = NULL, excuse = NULL, bytes = NULL`;

const SAVE_CLAIM = `
  INSERT INTO hawser_heads (queue, seq, state, due_at, token, attempts, last_attempt_at, bytes)
  VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7)
  ON CONFLICT DO UPDATE
  SET state = ?3, due_at = ?4, token = ?5, attempts = attempts + 1, last_attempt_at = ?6, bytes = ?7`;

/**
 * The suspect with the fewest counted attempts goes on trial first, so that kills from outside do
 * not all count against one. A suspect that was overtaken is less likely to be the cause, and goes
 * further back.
 */
const TRIAL_RANK =
  'SELECT attempts - excused + 3 * overtaken FROM hawser_heads WHERE queue = ? AND seq = ?';
/** Larger than any `seq`, so that the `seq` only breaks ties between suspects of one rank. */
const RANK_WEIGHT = 2 ** 40;

/** A lane with unfinished items, each known by its `seq`. */
export class Lane {
  readonly column: string;
  readonly control: boolean;
  /** The item that is claimed or is next: the oldest, unless items are taken by id. */
  head: number;
  state: LaneState = 'ready';
  /** The end of the wait or of the lease. */
  dueAt = 0;
  token: string | null = null;
  /** Suspects go on trial in ascending order of this. */
  trialOrder = 0;
  /** It is ready, but its head is large and there was no room for it. */
  isDeferred = false;
  /** In ascending order. Entries before `#first` are removed ones: `shift` would copy a long array. */
  #seqs: number[];
  #first = 0;

  constructor(column: string, control: boolean, seq: number) {
    this.column = column;
    this.control = control;
    this.head = seq;
    this.#seqs = [seq];
  }

  get depth(): number {
    return this.#seqs.length - this.#first;
  }

  get oldest(): number | undefined {
    return this.#seqs[this.#first];
  }

  /** Oldest first. */
  seqs(after = 0, limit = Infinity): number[] {
    let from = this.#first;
    while (from < this.#seqs.length && this.#seqs[from]! <= after) from++;
    return this.#seqs.slice(from, from + limit);
  }

  push(seq: number): void {
    this.#seqs.push(seq);
  }

  remove(seq: number): void {
    const index = this.#seqs.indexOf(seq, this.#first);
    // The older entries are moved to close the gap, since there are usually fewer of them.
    this.#seqs.copyWithin(this.#first + 1, this.#first, index);
    if (++this.#first <= this.depth) return;
    this.#seqs = this.#seqs.slice(this.#first);
    this.#first = 0;
  }
}

/** A min-heap of the lanes in one state. A stale entry is dropped when it reaches the top. */
export class LaneHeap {
  readonly #heap = new FlatQueue<Lane>();
  readonly #belongs: (lane: Lane) => boolean;
  readonly #rank: 'head' | 'dueAt' | 'trialOrder';

  constructor(belongs: (lane: Lane) => boolean, rank: 'head' | 'dueAt' | 'trialOrder') {
    this.#belongs = belongs;
    this.#rank = rank;
  }

  add(lane: Lane): void {
    this.#heap.push(lane, lane[this.#rank]);
  }

  get first(): Lane | undefined {
    for (let lane; (lane = this.#heap.peek()); this.#heap.pop()) {
      const isCurrent = this.#belongs(lane) && lane[this.#rank] === this.#heap.peekValue();
      if (isCurrent && lane.depth > 0) return lane;
    }
    this.#heap.shrink();
    return undefined;
  }

  /** Every lane in the heap, once, in order. */
  all(): Lane[] {
    const lanes = new Set<Lane>();
    for (let lane; (lane = this.first); this.#heap.pop()) lanes.add(lane);
    for (const lane of lanes) this.add(lane);
    return [...lanes];
  }
}

/** The lanes that could be claimed, of ordinary rows or of control rows. */
export class LaneHeaps {
  readonly ready = new LaneHeap((lane) => lane.state === 'ready' && !lane.isDeferred, 'head');
  readonly deferred = new LaneHeap((lane) => lane.isDeferred, 'head');
  readonly suspects = new LaneHeap((lane) => lane.state === 'suspect', 'trialOrder');
}

export class Lanes {
  readonly ordinary = new LaneHeaps();
  readonly controls = new LaneHeaps();
  readonly waiting = new LaneHeap((lane) => lane.state === 'waiting', 'dueAt');
  readonly byColumn = new Map<string, Lane>();
  /** By token. */
  readonly claimed = new Map<string, Lane>();
  /** The number of items in all the lanes. */
  size = 0;
  readonly #db: Database;
  readonly #queue: number;
  #lastSeq = 0;

  constructor(db: Database, queue: number) {
    this.#db = db;
    this.#queue = queue;
    this.catchUp();
    this.readHeads();
  }

  /** Loads the state of every lane that is not ready. */
  readHeads(): void {
    type Head = [string, number, LaneState, number, string | null];
    const heads = this.#db.all<Head>(UNREADY_HEADS, this.#queue);
    for (const [column, head, state, dueAt, token] of heads) {
      const lane = this.byColumn.get(column)!;
      lane.head = head;
      this.#setState(lane, state, dueAt, token);
    }
  }

  /** Loads the items that have been added since the last call, by this process or another. */
  catchUp(): void {
    let page: [seq: number, lane: string, control: number][];
    do {
      page = this.#db.all(ITEMS_AFTER, this.#queue, this.#lastSeq);
      for (const [seq, column, control] of page) this.#add(seq, column, control === 1);
    } while (page.length === PAGE_ROWS);
  }

  heapsOf({ control }: Lane): LaneHeaps {
    return control ? this.controls : this.ordinary;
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
    lane.isDeferred = true;
    this.heapsOf(lane).deferred.add(lane);
  }

  renew(lane: Lane, dueAt: number): void {
    const sql = 'UPDATE hawser_heads SET due_at = ? WHERE queue = ? AND seq = ?';
    this.#db.run(sql, dueAt, this.#queue, lane.head);
    lane.dueAt = dueAt;
  }

  /** Ends any claim on a lane, and leaves its head in place. */
  free(lane: Lane, state: 'ready' | 'suspect'): void {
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

  /** Deletes an item. If it was its lane's head, the next item becomes the head, after `wait` if given. */
  remove(lane: Lane, seq: number, wait?: Wait): void {
    this.#db.run('DELETE FROM hawser_items WHERE seq = ?', seq);
    this.#db.run('DELETE FROM hawser_heads WHERE queue = ? AND seq = ?', this.#queue, seq);
    this.size -= 1;
    lane.remove(seq);
    if (seq !== lane.head) return;

    const next = lane.oldest;
    if (next === undefined) {
      this.#endClaim(lane);
      this.byColumn.delete(lane.column);
    } else if (wait) {
      lane.head = next;
      this.wait(lane, wait);
    } else {
      this.promote(lane, next);
    }
  }

  #add(seq: number, column: string, control: boolean): void {
    this.#lastSeq = seq;
    this.size += 1;
    const existing = this.byColumn.get(column);
    if (existing) return existing.push(seq);
    const lane = new Lane(column, control, seq);
    this.byColumn.set(column, lane);
    this.#setState(lane, 'ready', 0, null);
  }

  #endClaim({ token }: Lane): void {
    if (token !== null) this.claimed.delete(token);
  }

  #setState(lane: Lane, state: LaneState, dueAt: number, token: string | null): void {
    this.#endClaim(lane);
    lane.state = state;
    lane.dueAt = dueAt;
    lane.token = token;
    lane.isDeferred = false;
    if (token !== null) this.claimed.set(token, lane);
    else if (state === 'waiting') this.waiting.add(lane);
    else if (state === 'ready') this.heapsOf(lane).ready.add(lane);
    else {
      const rank = this.#db.value<number>(TRIAL_RANK, this.#queue, lane.head)!;
      lane.trialOrder = rank * RANK_WEIGHT + lane.head;
      this.heapsOf(lane).suspects.add(lane);
    }
  }
}
