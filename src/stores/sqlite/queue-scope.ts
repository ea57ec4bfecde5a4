import type { SqlStatement } from '../../core/effects.ts';
import { escapeText, unescapeText } from '../../core/json.ts';
import type { Counts, QueueAddress, Write } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import type { Database } from './database.ts';
import { Ids } from './ids.ts';
import { Lanes } from './lanes.ts';

/** The state of crash isolation, which `crash-isolation.ts` explains. */
export interface Trial {
  phase: 'shared' | 'clearing' | 'isolated' | 'resting';
  queue: number;
  /** The suspect's claim, in the phases in which it runs. */
  token?: string;
  since: number;
  until: number;
}

/** What a connection keeps in memory from one transaction to the next. */
export interface Cache {
  ids?: Ids;
  /** By queue. The owner can tell from the counts when its copy is stale, and other processes cannot. */
  lanes: Map<number, Lanes>;
  /** The latest trial. A process has one at a time, for all its inboxes. */
  trial?: Trial;
}

export interface Tokens {
  /** Unique to each time a store is acquired. Every token begins with it. */
  readonly owner: string;
  next(): string;
}

/** What a transaction is given by the engine. */
export interface Transaction {
  db: Database;
  cache: Cache;
  tokens: Tokens;
  /** Without it, an unknown queue is not created; it reads as empty. */
  writing: boolean;
  /** A statement may end it, so that `repairCache` may be needed. */
  mayRollBack: boolean;
  /** Runs all of a write's statements, or none and returns why. */
  runStatements(this: void, write: Write, statements: SqlStatement[]): Fault | undefined;
}

/** The columns of `hawser_queues`, which `schema.ts` explains. */
export interface KeptCounts extends Required<Counts> {
  steps: number;
  places: number;
  wakes: number;
  fileUses: number;
}

/** One queue within one transaction. Its counts are changed in memory and saved once, at the end. */
export interface QueueScope extends Pick<Transaction, 'db' | 'tokens' | 'runStatements'> {
  readonly queue: number;
  readonly direction: QueueAddress['direction'];
  readonly counts: KeptCounts;
  readonly cache: Pick<Cache, 'trial'>;
  ids(): Ids;
  /** The lanes, brought up to date with every item added so far. */
  lanes(): Lanes;
  nextSeq(): number;
  /** The same account's queue in the other direction. */
  sibling(): QueueScope;
  /** Any queue, by its address or its number. */
  other(queue: QueueAddress | number): QueueScope;
  /** Notes that a lane of this queue has stopped waiting in line. */
  wake(): void;
}

export interface Scopes {
  of(address: QueueAddress): QueueScope;
  /** The queues that have been woken since the last call. */
  takeWoken(): QueueAddress[] | undefined;
  save(): void;
  /** After a rollback: drops whatever the transaction may have changed in memory. */
  invalidateCache(): void;
  /** The same, but it reads again only the lanes that changed, so its cost does not grow with the backlog. */
  repairCache(): void;
}

const COUNTS =
  'backlog, backlog_bytes, completed, failed, timers, questions, steps, places, wakes, file_uses';
const NEW_COUNTS = '?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11';

const FIND_QUEUE = `
  SELECT queue, ${COUNTS} FROM hawser_queues WHERE channel = ? AND account = ? AND direction = ?`;
const READ_ADDRESS = 'SELECT channel, account, direction FROM hawser_queues WHERE queue = ?';
const CREATE_QUEUE = 'INSERT INTO hawser_queues (channel, account, direction) VALUES (?, ?, ?)';
const SAVE_COUNTS = `
  UPDATE hawser_queues SET (${COUNTS}) = (${NEW_COUNTS})
  WHERE queue = ?1 AND (${COUNTS}) != (${NEW_COUNTS})`;

function fromColumns(columns: number[]): KeptCounts {
  const [backlog = 0, backlogBytes = 0, completed = 0, failed = 0, ...rest] = columns;
  const [timers = 0, questions = 0, steps = 0, places = 0, wakes = 0, fileUses = 0] = rest;
  return {
    backlog,
    backlogBytes,
    completed,
    failed,
    timers,
    questions,
    steps,
    places,
    wakes,
    fileUses,
  };
}

function toColumns(counts: KeptCounts): number[] {
  const { backlog, backlogBytes, completed, failed, timers, questions, steps } = counts;
  return [
    backlog,
    backlogBytes,
    completed,
    failed,
    timers,
    questions,
    steps,
    counts.places,
    counts.wakes,
    counts.fileUses,
  ];
}

/** The counts that the queue port reports. */
export function countsOf({ counts }: QueueScope): Counts {
  const { backlog, backlogBytes, completed, failed, timers, questions } = counts;
  const reported: Counts = { backlog, backlogBytes, completed, failed };
  if (timers > 0) reported.timers = timers;
  if (questions > 0) reported.questions = questions;
  return reported;
}

export function createScopes(transaction: Transaction): Scopes {
  const { db, cache, tokens, writing, mayRollBack, runStatements } = transaction;
  const woken = new Set<QueueAddress>();
  const open = new Map<string, QueueScope>();
  /** By queue, its count of wakes when its lanes were first used. */
  const usedLanes = new Map<number, number>();
  let usedIds: Ids | undefined;
  let firstSeq = Infinity;
  let lastSeq: number | undefined;

  function nextSeq(): number {
    lastSeq ??= db.value<number>('SELECT last_seq FROM hawser_store')!;
    firstSeq = Math.min(firstSeq, ++lastSeq);
    return lastSeq;
  }

  function ids(): Ids {
    if (usedIds) return usedIds;
    usedIds = cache.ids ??= new Ids(db);
    usedIds.catchUp();
    return usedIds;
  }

  function lanesOf(queue: number, { backlog, wakes }: KeptCounts): Lanes {
    let lanes = cache.lanes.get(queue);
    if (usedLanes.has(queue) && lanes?.size === backlog) return lanes;
    if (!usedLanes.has(queue)) {
      usedLanes.set(queue, wakes);
      lanes?.track(mayRollBack);
    }
    lanes?.catchUp();
    // The counts differ if another process has removed an item, or ended a wait in line.
    if (lanes?.size !== backlog || lanes.wakes !== wakes)
      cache.lanes.set(queue, (lanes = new Lanes(db, queue, wakes, mayRollBack)));
    return lanes;
  }

  function addressOf(queue: number): QueueAddress {
    type Columns = [string, string, QueueAddress['direction']];
    const [channel, account, direction] = db.get<Columns>(READ_ADDRESS, queue)!;
    return { channel: unescapeText(channel), accountId: unescapeText(account), direction };
  }

  function of(address: QueueAddress): QueueScope {
    const columns = [escapeText(address.channel), escapeText(address.accountId), address.direction];
    const key = columns.join('\0');
    const known = open.get(key);
    if (known) return known;

    const [found, ...kept] = db.get<number[]>(FIND_QUEUE, ...columns) ?? [];
    const queue = found ?? (writing ? db.insert(CREATE_QUEUE, ...columns) : 0);
    const counts = fromColumns(kept);
    let sibling: QueueScope | undefined;
    const scope: QueueScope = {
      db,
      queue,
      direction: address.direction,
      counts,
      cache,
      tokens,
      ids,
      lanes: () => lanesOf(queue, counts),
      nextSeq,
      runStatements,
      other: (other) => of(typeof other === 'number' ? addressOf(other) : other),
      wake: () => void woken.add(address),
      sibling: () =>
        (sibling ??= of({ ...address, direction: address.direction === 'in' ? 'out' : 'in' })),
    };
    open.set(key, scope);
    return scope;
  }

  // Nothing unchanged is written, so a commit that found nothing to do costs no sync.
  function save(): void {
    if (!writing) return;
    if (lastSeq !== undefined) db.run('UPDATE hawser_store SET last_seq = ?', lastSeq);
    for (const { queue, counts } of open.values()) db.run(SAVE_COUNTS, queue, ...toColumns(counts));
  }

  function takeWoken(): QueueAddress[] | undefined {
    if (woken.size === 0) return undefined;
    const addresses = [...woken];
    woken.clear();
    return addresses;
  }

  function invalidateCache(): void {
    if (usedIds) cache.ids = undefined;
    for (const queue of usedLanes.keys()) cache.lanes.delete(queue);
  }

  function repairCache(): void {
    if (usedIds) cache.ids = undefined;
    for (const [queue, wakes] of usedLanes) cache.lanes.get(queue)!.undo(firstSeq, wakes);
  }

  return { of, takeWoken, save, invalidateCache, repairCache };
}
