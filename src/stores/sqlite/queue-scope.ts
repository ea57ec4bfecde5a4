import { escapeText, unescapeText } from '../../core/json.ts';
import type { Counts, QueueAddress } from '../../core/store.ts';
import type { Database } from './database.ts';

/** No escaped text starts like this, so a row's own lane can never meet a named one. */
const OWN_LANE = '\\#';

export function toLaneColumn(lane: string | undefined, idColumn: string): string {
  return lane === undefined ? OWN_LANE + idColumn : escapeText(lane);
}

export function fromLaneColumn(column: string): string | undefined {
  return column.startsWith(OWN_LANE) ? undefined : unescapeText(column);
}

/** One queue within one transaction. Its counts are changed in memory and saved once, at the end. */
export interface QueueScope {
  readonly db: Database;
  readonly queue: number;
  readonly counts: Counts;
  /** Unique to each time a store is acquired. Every token begins with it. */
  readonly owner: string;
  nextSeq(): number;
  nextToken(): string;
  /** The same account's queue in the other direction. */
  sibling(): QueueScope;
}

export interface Scopes {
  of(address: QueueAddress): QueueScope;
  save(): void;
}

type Tokens = Pick<QueueScope, 'owner' | 'nextToken'>;

/** Without `writing`, an unknown queue is not created; it reads as empty. */
export function createScopes(db: Database, tokens: Tokens, writing: boolean): Scopes {
  const open = new Map<string, QueueScope & { saved: string }>();
  let lastSeq: number | undefined;

  function nextSeq(): number {
    lastSeq ??= db.value<number>('SELECT last FROM sequence')!;
    return ++lastSeq;
  }

  function of(address: QueueAddress): QueueScope {
    const columns = [escapeText(address.channel), escapeText(address.accountId), address.direction];
    const key = columns.join('\0');
    const known = open.get(key);
    if (known) return known;

    const [found, backlog = 0, backlogBytes = 0, completed = 0, failed = 0] =
      db.get<number[]>(
        `SELECT queue, backlog, backlog_bytes, completed, failed FROM queues
         WHERE channel = ? AND account = ? AND direction = ?`,
        ...columns,
      ) ?? [];
    const create =
      'INSERT INTO queues (channel, account, direction) VALUES (?, ?, ?) RETURNING queue';
    const counts = { backlog, backlogBytes, completed, failed };
    const scope = {
      ...tokens,
      db,
      queue: found ?? (writing ? db.value<number>(create, ...columns)! : 0),
      counts,
      saved: JSON.stringify(counts),
      nextSeq,
      sibling: () => of({ ...address, direction: address.direction === 'in' ? 'out' : 'in' }),
    };
    open.set(key, scope);
    return scope;
  }

  // Nothing unchanged is written, so a commit that found nothing to do costs no sync.
  function save(): void {
    if (lastSeq !== undefined) db.run('UPDATE sequence SET last = ?', lastSeq);
    for (const { queue, counts, saved } of open.values()) {
      if (JSON.stringify(counts) === saved) continue;
      db.run(
        'UPDATE queues SET backlog = ?, backlog_bytes = ?, completed = ?, failed = ? WHERE queue = ?',
        counts.backlog,
        counts.backlogBytes,
        counts.completed,
        counts.failed,
        queue,
      );
    }
  }

  return { of, save };
}
