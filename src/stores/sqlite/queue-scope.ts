import { escapeText } from '../../core/json.ts';
import type { Counts, QueueAddress } from '../../core/queue.ts';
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
  /** By queue. Only the owner changes a lane's state, so any other process's copy can go stale. */
  lanes: Map<number, Lanes>;
  /** The latest trial. A process has one at a time, for all its inboxes. */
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
  readonly cache: Pick<Cache, 'trial'>;
  readonly tokens: Tokens;
  ids(): Ids;
  /** The lanes, brought up to date with every item added so far. */
  lanes(): Lanes;
  nextSeq(): number;
  /** The same account's queue in the other direction. */
  sibling(): QueueScope;
}

export interface Scopes {
  of(address: QueueAddress): QueueScope;
  save(): void;
  /** After a rollback: drops whatever the transaction may have changed in memory. */
  invalidateCache(): void;
}

const FIND_QUEUE = `
  SELECT queue, backlog, backlog_bytes, completed, failed FROM hawser_queues
  WHERE channel = ? AND account = ? AND direction = ?`;
const CREATE_QUEUE = 'INSERT INTO hawser_queues (channel, account, direction) VALUES (?, ?, ?)';
const SAVE_COUNTS = `
  UPDATE hawser_queues SET backlog = ?1, backlog_bytes = ?2, completed = ?3, failed = ?4
  WHERE queue = ?5 AND (backlog, backlog_bytes, completed, failed) != (?1, ?2, ?3, ?4)`;

/** Without `writing`, an unknown queue is not created; it reads as empty. */
export function createScopes(db: Database, cache: Cache, tokens: Tokens, writing: boolean): Scopes {
  const open = new Map<string, QueueScope>();
  const usedLanes = new Set<number>();
  let usedIds: Ids | undefined;
  let lastSeq: number | undefined;

  function nextSeq(): number {
    lastSeq ??= db.value<number>('SELECT last_seq FROM hawser_store')!;
    return ++lastSeq;
  }

  function ids(): Ids {
    if (usedIds) return usedIds;
    usedIds = cache.ids ??= new Ids(db);
    usedIds.catchUp();
    return usedIds;
  }

  function lanesOf(queue: number, { backlog }: Counts): Lanes {
    let lanes = cache.lanes.get(queue);
    if (usedLanes.has(queue) && lanes?.size === backlog) return lanes;
    usedLanes.add(queue);
    lanes?.catchUp();
    // The cached lanes hold too many items if another process has withdrawn one.
    if (lanes?.size !== backlog) cache.lanes.set(queue, (lanes = new Lanes(db, queue)));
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
      cache,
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
    if (lastSeq !== undefined) db.run('UPDATE hawser_store SET last_seq = ?', lastSeq);
    for (const { queue, counts } of open.values()) {
      const { backlog, backlogBytes, completed, failed } = counts;
      db.run(SAVE_COUNTS, backlog, backlogBytes, completed, failed, queue);
    }
  }

  function invalidateCache(): void {
    if (usedIds) cache.ids = undefined;
    for (const queue of usedLanes) cache.lanes.delete(queue);
  }

  return { of, save, invalidateCache };
}
