import { escapeText, unescapeText } from '../../core/json.ts';
import type { Counts, QueueAddress } from '../../core/queue.ts';
import type { Database } from './database.ts';
import { Ids } from './ids.ts';
import { Lanes } from './lanes.ts';
import type { Trial } from './trials.ts';

/** No escaped text starts like this, so a row's own lane can never meet a named one. */
const OWN_LANE = '\\#';

export function toLaneColumn(lane: string | undefined, idColumn: string): string {
  return lane === undefined ? OWN_LANE + idColumn : escapeText(lane);
}

export function fromLaneColumn(column: string): string | undefined {
  return column.startsWith(OWN_LANE) ? undefined : unescapeText(column);
}

/** What a connection keeps in memory from one transaction to the next. */
export interface Memory {
  ids?: Ids;
  /** By queue. Only the owner changes a lane's state, so only the owner's stay true. */
  lanes: Map<number, Lanes>;
  /** The owner's latest trial, in whichever inbox. */
  trial?: Trial;
}

export interface Tokens {
  /** Unique to each time a store is acquired. Every token begins with it. */
  readonly owner: string;
  next(): string;
}

/** One queue within one transaction. Its counts are changed in memory and saved once, at the end. */
export interface QueueScope {
  readonly db: Database;
  readonly queue: number;
  readonly direction: QueueAddress['direction'];
  readonly counts: Counts;
  readonly memory: Pick<Memory, 'trial'>;
  readonly tokens: Tokens;
  ids(): Ids;
  /** With every item that has been added so far. */
  lanes(): Lanes;
  nextSeq(): number;
  /** The same account's queue in the other direction. */
  sibling(): QueueScope;
}

export interface Scopes {
  of(address: QueueAddress): QueueScope;
  save(): void;
  /** After a rollback: drops whatever the transaction may have changed in memory. */
  forget(): void;
}

const FIND_QUEUE = `
  SELECT queue, backlog, backlog_bytes, completed, failed FROM queues
  WHERE channel = ? AND account = ? AND direction = ?`;
const CREATE_QUEUE = 'INSERT INTO queues (channel, account, direction) VALUES (?, ?, ?)';
const SAVE_COUNTS = `
  UPDATE queues SET backlog = ?1, backlog_bytes = ?2, completed = ?3, failed = ?4
  WHERE queue = ?5 AND (backlog, backlog_bytes, completed, failed) != (?1, ?2, ?3, ?4)`;

/** Without `writing`, an unknown queue is not created; it reads as empty. */
export function createScopes(
  db: Database,
  memory: Memory,
  tokens: Tokens,
  writing: boolean,
): Scopes {
  const open = new Map<string, QueueScope>();
  const usedLanes = new Set<number>();
  let usedIds: Ids | undefined;
  let lastSeq: number | undefined;

  function nextSeq(): number {
    lastSeq ??= db.value<number>('SELECT last_seq FROM store')!;
    return ++lastSeq;
  }

  function ids(): Ids {
    if (usedIds) return usedIds;
    usedIds = memory.ids ??= new Ids(db);
    usedIds.catchUp();
    return usedIds;
  }

  function lanesOf(queue: number, { backlog }: Counts): Lanes {
    let lanes = memory.lanes.get(queue);
    if (usedLanes.has(queue) && lanes?.size === backlog) return lanes;
    usedLanes.add(queue);
    lanes?.catchUp();
    // They hold too many if another process has withdrawn an item.
    if (lanes?.size !== backlog) memory.lanes.set(queue, (lanes = new Lanes(db, queue)));
    return lanes;
  }

  function of(address: QueueAddress): QueueScope {
    const columns = [escapeText(address.channel), escapeText(address.accountId), address.direction];
    const key = columns.join('\0');
    const known = open.get(key);
    if (known) return known;

    const [found, backlog = 0, backlogBytes = 0, completed = 0, failed = 0] =
      db.get<number[]>(FIND_QUEUE, ...columns) ?? [];
    const queue = found ?? (writing ? db.insert(CREATE_QUEUE, ...columns) : 0);
    const counts = { backlog, backlogBytes, completed, failed };
    let sibling: QueueScope | undefined;
    const scope: QueueScope = {
      db,
      queue,
      direction: address.direction,
      counts,
      memory,
      tokens,
      ids,
      lanes: () => lanesOf(queue, counts),
      nextSeq,
      sibling: () =>
        (sibling ??= of({ ...address, direction: address.direction === 'in' ? 'out' : 'in' })),
    };
    open.set(key, scope);
    return scope;
  }

  // Nothing unchanged is written, so a commit that found nothing to do costs no sync.
  function save(): void {
    if (!writing) return;
    if (lastSeq !== undefined) db.run('UPDATE store SET last_seq = ?', lastSeq);
    for (const { queue, counts } of open.values()) {
      const { backlog, backlogBytes, completed, failed } = counts;
      db.run(SAVE_COUNTS, backlog, backlogBytes, completed, failed, queue);
    }
  }

  function forget(): void {
    if (usedIds) memory.ids = undefined;
    for (const queue of usedLanes) memory.lanes.delete(queue);
  }

  return { of, save, forget };
}
