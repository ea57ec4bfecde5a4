/** What can commit together with a write to a claimed row. Values and payloads are JSON text. */
import type { NewRow, QueueAddress } from './new-row.ts';

/** A question is stored as a timer for its deadline. Each kind has its own names. */
export type TimerKind = 'timer' | 'question';

/**
 * A row that waits outside its lane, and joins it as a `low` row once the wall clock has reached
 * `dueAt`. Timers fire in order of `dueAt`, and then of being set. No backlog limit or clock step
 * applies to them. A timer that has fired stays stored until its row is completed or set aside.
 */
export interface Timer {
  /** The id of its row. It must be new. */
  id: string;
  payload: string;
  /** Without one, it never fires. */
  dueAt?: number | undefined;
  /** The rule that gave `dueAt`. A timer that replaces one with the same rule keeps that one's `dueAt`. */
  rule?: string | undefined;
  /** Words from `A-Za-z0-9_-` by which it can be found. */
  tags?: string[] | undefined;
}

/**
 * Sets a lane's timer, or removes it if `timer` is absent. If the old timer has fired, its row
 * completes too, even if it is claimed.
 */
export interface TimerChange {
  kind: TimerKind;
  name: string;
  timer?: Timer | undefined;
}

export interface StoredTimer extends Omit<Timer, 'payload' | 'tags'> {
  lane: string;
  kind: TimerKind;
  name: string;
  payload?: string | undefined;
  /** When it was set, on the scale of `Claim.order`. */
  order: number;
}

/** An entry of the data that the whole store shares. Keys are well-formed text without NUL. */
export interface SharedEntry {
  key: string;
  value: string;
  /** Above 0, and new at every write. */
  version: number;
}

/** One key, or the keys with a prefix, in order of their UTF-8 bytes. `after` is where the last page ended. */
export type SharedQuery =
  | { key: string }
  | { prefix: string; limit: number; reverse?: boolean | undefined; after?: string | undefined };

export interface SharedSource {
  readShared(query: SharedQuery): Promise<SharedEntry[]>;
}

/** How long a row that has lost a conflict has its keys to itself, once it is first in line. */
export const RESERVATION_MS = 10_000;

/**
 * Changes to shared data. They conflict if a key in `reads` has another version by now, or if a
 * key in `writes` is reserved for another row.
 *
 * On a conflict nothing of the write is applied. The row is released with a refund, and joins the
 * line for each key that it read or wrote. Its lane waits until it is first in all those lines.
 * The keys are then reserved for it until its next claim ends. After `RESERVATION_MS`, a sweep
 * lets the next in line go too, but only a changed version can still stop the slow row's commit.
 * A row that conflicts again keeps its place.
 */
export interface SharedChange {
  /** An absent key has the version 0. */
  reads: { key: string; version: number }[];
  /** `null` deletes the key. */
  writes: { key: string; value: string | null }[];
}

export type SqlValue = string | number | bigint | boolean | null | Uint8Array;

/** One of the application's own statements, in the engine's dialect. */
export interface SqlStatement {
  text: string;
  params: SqlValue[];
}

/**
 * Erases a conversation: the state, timers, steps and results of `lane` and of every lane that
 * begins with `lane` and a slash. The unfinished and failed rows in those lanes, and the control
 * rows `about` them, are discarded, with no progress kept, which ends their claims. The outbox's
 * results are deleted if their rows were `about` those lanes, whatever their destination or id.
 */
export interface Erasure {
  lane: string;
  /** The same goes for the rows of this outbox lane that are `about` those lanes. */
  destination: string;
  /** Rows of `destination` that have no `about` are erased too, and so are their results. */
  includesUnmarked: boolean;
  /** Outbox rows whose ids begin with this are kept. */
  keepPrefix?: string | undefined;
  /** The shared keys that begin with this are deleted. It is never empty. */
  sharedPrefix?: string | undefined;
}

/**
 * A value to keep under `id`, in place of any earlier one. The default is the row's id. The first
 * prune after `keepUntil` deletes it, and so does erasing the row's conversation.
 */
export interface KeptResult {
  id?: string;
  value: string;
  keepUntil: number;
}

/** Other changes that commit atomically with a write. They are applied after it, `forget` first. */
export interface Effects {
  /** Replaces the lane's state. `null` deletes it. */
  laneState?: string | null;
  /** Rows to add to the account's outbox. A row whose id is already stored is ignored. */
  outbound?: NewRow[];
  /** Rows to add to any queue, in order, after `outbound` and in the same way. */
  rows?: { address: QueueAddress; row: NewRow }[];
  /** Ids of other rows of this queue, unfinished or failed, which complete as well and keep no progress. */
  completes?: string[];
  /** Changes to the lane's timers, each to a different one. */
  timers?: TimerChange[];
  /**
   * With a `hold` of a row that has progress: results to keep with the row, under new names. They
   * last until it is completed, discarded or pruned.
   */
  steps?: { name: string; value: string }[];
  /** With a `complete` or a `fail`. Each has a different id. */
  results?: KeptResult[];
  /** With a `complete`. */
  shared?: SharedChange;
  /**
   * With a `complete`: statements to run in order. If one fails, or breaks a deferred constraint,
   * nothing of this write is applied and the claim stays. Other writes are unaffected.
   */
  sql?: SqlStatement[];
  /** With a `complete`. */
  forget?: Erasure;
}
