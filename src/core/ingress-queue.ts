import { z } from 'zod';
import { HawserError } from './errors.ts';
import { toStoredJson } from './json.ts';
import { READ_BUDGET_BYTES } from './memory-budget.ts';
import { OptionsError, strictOptions } from './options.ts';
import type { BacklogLimits, Claim, EntryResult, NewRow, Queue, Row } from './queue.ts';
import type { RowQuery, RowState } from './queue.ts';

export const DEFAULT_BACKLOG: BacklogLimits = { maxEvents: 1_000_000, maxBytes: 1024 ** 3 };
export const DEFAULT_LEASE_MS = 15_000;

/** The backlog is at its limit. Nothing was stored, so the source should wait or replay. */
export class IngressBacklogFullError extends HawserError {
  override readonly name = 'IngressBacklogFullError';

  constructor() {
    super(
      'backlog_full',
      "The account's backlog is full, so the event was refused.",
      'Let the handlers catch up, or raise backlog.maxEvents and backlog.maxBytes.',
    );
  }
}

/** A stored event. Its times are in epoch milliseconds. */
export interface IngressRecord<Payload = unknown> {
  id: string;
  laneKey?: string;
  /** Erased once the record is completed. */
  payload: Payload;
  receivedAt: number;
  attempts: number;
  lastAttemptAt?: number;
  lastError?: string;
}

/** An event that is being delivered. Its `token` is valid until it settles or is recovered. */
export interface IngressClaim<Payload = unknown> extends IngressRecord<Payload> {
  token: string;
}

/** An event that was set aside, with its payload. `failedAt` is in epoch milliseconds. */
export interface DeadLetter<Payload = unknown> extends IngressRecord<Payload> {
  reason: string;
  message: string;
  failedAt: number;
}

/** A duplicate id changes nothing, and `kind` is then the state of the existing record. */
export type EnqueueResult<Payload = unknown> =
  | { kind: 'accepted'; duplicate: false; record: IngressRecord<Payload> }
  | { kind: RowState; duplicate: true; record: IngressRecord<Payload | undefined> };

/**
 * One page of records, oldest first. It ends early once its payloads would exceed a sixteenth of the
 * heap's limit, or 256 MiB, so read on until a page is empty.
 */
export interface Page {
  /** Default 1000. */
  limit?: number | undefined;
  /** The id of the previous page's last record. */
  after?: string | undefined;
}

/** One account's inbox. The calls that take a claim resolve to `false` if its token is stale. */
export interface IngressQueue<Payload = unknown> {
  /** Stores an event, unless its id is already known. The payload is stored as JSON. */
  enqueue(
    id: string,
    payload: Payload,
    options?: { laneKey?: string | undefined; receivedAt?: number | undefined },
  ): Promise<EnqueueResult<Payload>>;
  /** Claims the oldest eligible record, for `leaseMs` milliseconds (default 15000). */
  claimNext(options?: { leaseMs?: number | undefined }): Promise<IngressClaim<Payload> | undefined>;
  /** Extends a claim to `leaseMs` milliseconds from now (default 15000). */
  refreshClaim(
    claim: { token: string },
    options?: { leaseMs?: number | undefined },
  ): Promise<boolean>;
  complete(claim: { token: string }): Promise<boolean>;
  /** Releases the record, to be claimed again after `delayMs` milliseconds (default 0). */
  release(
    claim: { token: string },
    options?: { lastError?: string | undefined; delayMs?: number | undefined },
  ): Promise<boolean>;
  fail(
    claim: { token: string },
    failure: { reason: string; message?: string | undefined },
  ): Promise<boolean>;
  /** Pending and claimed records. */
  listUnfinished(page?: Page): Promise<(IngressRecord<Payload> & { state: RowState })[]>;
  listFailed(page?: Page): Promise<DeadLetter<Payload>[]>;
  /** Puts a dead letter last in its lane, with no attempts. `false` if there is none by that id. */
  resubmit(id: string): Promise<boolean>;
  /** Erases a dead letter's payload. Its id is still remembered. */
  discard(id: string): Promise<boolean>;
  /** @internal The store's own queue, which Hawser's actors use in batches. */
  readonly rows: Queue;
}

export function toNewRow(id: string, payload: unknown, lane: string | undefined): NewRow {
  if (typeof id !== 'string' || id.trim() === '') {
    throw new OptionsError('An event id must be a string that is not blank.');
  }
  if (lane !== undefined && typeof lane !== 'string') {
    throw new OptionsError('A lane key must be a string, or left out.');
  }
  return { id, lane, payload: toStoredJson('The event', payload) };
}

export function toRecord<Payload>(row: Row): IngressRecord<Payload> {
  const { id, lane, receivedAt, attempts, lastAttemptAt, lastError } = row;
  const payload = (row.payload === undefined ? undefined : JSON.parse(row.payload)) as Payload;
  return { id, laneKey: lane, payload, receivedAt, attempts, lastAttemptAt, lastError };
}

export function toIngressClaim<Payload>(claim: Claim, now: number): IngressClaim<Payload> {
  const { token, id, lane, receivedAt, attempts, lastError } = claim;
  const payload = JSON.parse(claim.payload) as Payload;
  return { token, id, laneKey: lane, payload, receivedAt, attempts, lastAttemptAt: now, lastError };
}

export function toEnqueueResult<Payload>(
  result: EntryResult,
  { id, lane }: NewRow,
  payload: Payload,
  receivedAt: number,
): EnqueueResult<Payload> {
  if (result === 'full') throw new IngressBacklogFullError();
  if (result !== 'accepted')
    return { kind: result.state, duplicate: true, record: toRecord(result) };
  const record = { id, laneKey: lane, payload, receivedAt, attempts: 0 };
  return { kind: result, duplicate: false, record };
}

export const pageOptions = strictOptions({
  limit: z.int().nonnegative().default(1000),
  after: z.string().optional(),
});

/** As many rows as fit in memory with their payloads, and at least one if there is any. */
export async function readPage(queue: Queue, query: RowQuery): Promise<Row[]> {
  const rows = await queue.list({ maxBytes: READ_BUDGET_BYTES, ...query });
  const whole = rows.filter(({ payload }) => payload !== undefined);
  if (whole.length > 0 || rows.length === 0) return whole;
  return queue.list({ ...query, limit: 1, maxBytes: Infinity });
}
