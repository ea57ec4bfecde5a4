/**
 * A queue's lanes, in memory, so that a claim costs the same whatever waits behind blocked lanes.
 * They are only an index: all of it is read from `items` and `heads`, and can be dropped at any time.
 */
import FlatQueue from 'flatqueue';
import type { Database } from './database.ts';
import { Lane, type LaneState } from './lane.ts';

export interface Wait {
  now: number;
  dueAt: number;
}

const PAGE = 10_000;

const ITEMS_AFTER = `
  SELECT seq, lane, control FROM items INDEXED BY items_in_order
  WHERE queue = +? AND seq > +? ORDER BY seq LIMIT ${PAGE}`;

const HELD_HEADS = `
  SELECT i.lane, seq, h.state, h.due_at, h.token FROM heads h CROSS JOIN items i USING (seq)
  WHERE h.queue = +? AND h.state != 'ready'`;

const SAVE_HEAD = `
  INSERT INTO heads (queue, seq, state, due_at, since) VALUES (?1, ?2, ?3, ?4, ?5)
  ON CONFLICT DO UPDATE SET state = ?3, due_at = ?4, since = ?5, token = NULL, excuse = NULL, bytes = NULL`;

const SAVE_CLAIM = `
  INSERT INTO heads (queue, seq, state, due_at, token, attempts, last_attempt_at, bytes)
  VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7)
  ON CONFLICT DO UPDATE
  SET state = ?3, due_at = ?4, token = ?5, attempts = attempts + 1, last_attempt_at = ?6, bytes = ?7`;

/**
 * Suspects take turns, so that kills from outside do not all count against one. A suspect whose
 * trial outlasted its time is less likely to be the cause, and goes further back.
 */
const TRIAL_RANK =
  'SELECT attempts - excused + 3 * overtaken FROM heads WHERE queue = ? AND seq = ?';
/** More than any "seq", which orders the suspects of one rank. */
const RANK_STEP = 2 ** 40;

/** Lanes of one kind, lowest rank first. A lane that has moved on is dropped when it comes up. */
class Line {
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

  /** Every lane in the line, once, in order. */
  all(): Lane[] {
    const lanes = new Set<Lane>();
    for (let lane; (lane = this.first); this.#heap.pop()) lanes.add(lane);
    for (const lane of lanes) this.add(lane);
    return [...lanes];
  }
}

export type { Line };

/** The lanes that could be claimed, of ordinary rows or of control rows. */
export class Lines {
  readonly ready = new Line((lane) => lane.state === 'ready' && !lane.isDeferred, 'head');
  readonly deferred = new Line((lane) => lane.isDeferred, 'head');
  readonly suspects = new Line((lane) => lane.state === 'suspect', 'trialOrder');
}

export class Lanes {
  readonly ordinary = new Lines();
  readonly controls = new Lines();
  readonly waiting = new Line((lane) => lane.state === 'waiting', 'dueAt');
  /** By token. */
  readonly claimed = new Map<string, Lane>();
  /** How many items they hold. */
  size = 0;
  readonly #byColumn = new Map<string, Lane>();
  readonly #db: Database;
  readonly #queue: number;
  #lastSeq = 0;

  constructor(db: Database, queue: number) {
    this.#db = db;
    this.#queue = queue;
    this.catchUp();
    this.readHeads();
  }

  /** Takes in the state of every lane that is not ready. */
  readHeads(): void {
    type Held = [string, number, LaneState, number, string | null];
    const heads = this.#db.all<Held>(HELD_HEADS, this.#queue);
    for (const [column, head, state, dueAt, token] of heads) {
      const lane = this.get(column)!;
      lane.head = head;
      this.#place(lane, state, dueAt, token);
    }
  }

  get(column: string): Lane | undefined {
    return this.#byColumn.get(column);
  }

  /** Every lane, in no order. */
  all(): Iterable<Lane> {
    return this.#byColumn.values();
  }

  /** Takes in the items that have been added since the last time, by this process or another. */
  catchUp(): void {
    let page: [seq: number, lane: string, control: number][];
    do {
      page = this.#db.all(ITEMS_AFTER, this.#queue, this.#lastSeq);
      for (const [seq, column, control] of page) this.#add(seq, column, control === 1);
    } while (page.length === PAGE);
  }

  linesOf({ control }: Lane): Lines {
    return control ? this.controls : this.ordinary;
  }

  /** Counts an attempt at the lane's head. `bytes` is given if the claim is large. */
  claim(
    lane: Lane,
    claim: { state: LaneState; token: string; now: number; dueAt: number; bytes: number | null },
  ): void {
    const { state, token, now, dueAt, bytes } = claim;
    this.#db.run(SAVE_CLAIM, this.#queue, lane.head, state, dueAt, token, now, bytes);
    this.#place(lane, state, dueAt, token);
  }

  /** Lets other lanes pass one that is ready, until there is room for its large head. */
  defer(lane: Lane): void {
    lane.isDeferred = true;
    this.linesOf(lane).deferred.add(lane);
  }

  renew(lane: Lane, dueAt: number): void {
    const sql = 'UPDATE heads SET due_at = ? WHERE queue = ? AND seq = ?';
    this.#db.run(sql, dueAt, this.#queue, lane.head);
    lane.dueAt = dueAt;
  }

  /** Ends any claim on a lane, and leaves its head in place. */
  free(lane: Lane, state: 'ready' | 'suspect'): void {
    this.#db.run(SAVE_HEAD, this.#queue, lane.head, state, 0, null);
    this.#place(lane, state, 0, null);
  }

  /** The same, with a wait before the head can be claimed. */
  wait(lane: Lane, { now, dueAt }: Wait): void {
    this.#db.run(SAVE_HEAD, this.#queue, lane.head, 'waiting', dueAt, now);
    this.#place(lane, 'waiting', dueAt, null);
  }

  /** Gives the turn in a lane that is ready to another of its items. */
  promote(lane: Lane, seq: number): void {
    lane.head = seq;
    this.#place(lane, 'ready', 0, null);
  }

  /** Deletes an item. If it was its lane's head, the next item's turn comes after `rest`. */
  remove(lane: Lane, seq: number, rest?: Wait): void {
    this.#db.run('DELETE FROM items WHERE seq = ?', seq);
    this.#db.run('DELETE FROM heads WHERE queue = ? AND seq = ?', this.#queue, seq);
    this.size -= 1;
    lane.remove(seq);
    if (seq !== lane.head) return;

    const next = lane.oldest;
    if (next === undefined) {
      this.#endClaim(lane);
      this.#byColumn.delete(lane.column);
    } else if (rest) {
      lane.head = next;
      this.wait(lane, rest);
    } else {
      this.promote(lane, next);
    }
  }

  #add(seq: number, column: string, control: boolean): void {
    this.#lastSeq = seq;
    this.size += 1;
    const known = this.#byColumn.get(column);
    if (known) return known.push(seq);
    const lane = new Lane(column, control, seq);
    this.#byColumn.set(column, lane);
    this.#place(lane, 'ready', 0, null);
  }

  #endClaim({ token }: Lane): void {
    if (token !== null) this.claimed.delete(token);
  }

  #place(lane: Lane, state: LaneState, dueAt: number, token: string | null): void {
    this.#endClaim(lane);
    lane.state = state;
    lane.dueAt = dueAt;
    lane.token = token;
    lane.isDeferred = false;
    if (token !== null) this.claimed.set(token, lane);
    else if (state === 'waiting') this.waiting.add(lane);
    else if (state === 'ready') this.linesOf(lane).ready.add(lane);
    else {
      const rank = this.#db.value<number>(TRIAL_RANK, this.#queue, lane.head)!;
      lane.trialOrder = rank * RANK_STEP + lane.head;
      this.linesOf(lane).suspects.add(lane);
    }
  }
}
