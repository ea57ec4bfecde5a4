/** Reads dead letters, which here include parked sends: every row that has been set aside. */
import { parseJson } from '../../core/json.ts';
import { lanesNamed } from '../../core/lanes.ts';
import type { FailureFilter, Row } from '../../core/queue.ts';
import { contentsOf, type Contents } from './contents.ts';
import type { QueueInfo, QueueRef, Range } from './queues.ts';

/** Names one row of one queue. */
export interface LetterRef {
  endpoint: string;
  direction: 'in' | 'out';
  id: string;
}

/** A message, event or send that was set aside. */
export interface Letter extends LetterRef, Contents {
  conversation?: string;
  /** `parked` for a send that may or may not have arrived. */
  reason: string;
  error?: string;
  attempts: number;
  /** Epoch milliseconds, like `failedAt`. */
  receivedAt: number;
  failedAt?: number;
  /** Everything that was stored: parsed, or as text if it is not JSON. */
  payload: unknown;
  /** For a send, how far each part got. */
  progress?: unknown;
}

/** A letter without its content, which may be large. */
export type LetterInfo = Omit<Letter, keyof Contents | 'payload' | 'progress'>;

/** Picks the letters that match every field given. */
export interface LetterFilter {
  endpoint?: string | undefined;
  direction?: 'in' | 'out' | undefined;
  conversation?: string | undefined;
  reason?: string | undefined;
  id?: string | undefined;
  /**
   * Text to find in the id, conversation, reason, error or payload, whatever the case of its ASCII
   * letters. It cannot be given with `id`.
   */
  search?: string | undefined;
}

const PAGE = { limit: 100, maxBytes: 4 * 1024 * 1024 };

/** An unreadable row is exactly what an operator may need to see, so it stays as text. */
function parse(json: string | undefined): unknown {
  const value = json && parseJson(json);
  return value === undefined ? json : value;
}

/** The ids of the later messages that were merged with a letter, and set aside with it. */
export function burstOf({ progress }: Letter): string[] {
  const { burst } = Object(progress) as { burst?: string[] };
  return Array.isArray(burst) ? burst : [];
}

export function toLetter({ endpoint, direction }: QueueRef, row: Row): Letter {
  const payload = parse(row.payload);
  return {
    endpoint,
    direction,
    id: row.id,
    conversation: row.lane,
    reason: row.reason ?? 'failed',
    error: row.lastError,
    attempts: row.attempts,
    receivedAt: row.receivedAt,
    failedAt: row.settledAt,
    ...contentsOf(direction, row.id, payload),
    payload,
    progress: parse(row.progress),
  };
}

function toFailureFilter({ direction }: QueueInfo, filter: LetterFilter): FailureFilter {
  const { conversation, reason, search } = filter;
  const lanes = conversation === undefined ? undefined : lanesNamed(conversation, direction);
  return { lanes, reason, search };
}

/** Oldest first, read as they are asked for. */
export async function* lettersIn(queue: QueueInfo, filter: LetterFilter): AsyncGenerator<Letter> {
  if (queue.summary.failed === 0) return;
  const matching = toFailureFilter(queue, filter);
  if (filter.id !== undefined) {
    const { lanes, reason } = matching;
    const row = await queue.rows.find({ id: filter.id });
    if (row?.state !== 'failed' || (lanes && !lanes.includes(row.lane!))) return;
    if (reason === undefined || row.reason === reason) yield toLetter(queue, row);
    return;
  }
  for (let after: string | undefined; ;) {
    const rows = await queue.rows.list({ state: 'failed', matching, after, ...PAGE });
    for (const listed of rows) {
      const row = listed.payload === undefined ? await queue.rows.find({ id: listed.id }) : listed;
      if (row?.state === 'failed') yield toLetter(queue, row);
    }
    if (rows.length < PAGE.limit) return;
    after = rows.at(-1)!.id;
  }
}

export async function countLetters(queues: QueueInfo[], filter: LetterFilter): Promise<number> {
  const counts = queues
    .filter(({ summary }) => summary.failed > 0)
    .map((queue) => queue.rows.count({ failed: toFailureFilter(queue, filter) }));
  return (await Promise.all(counts)).reduce((sum, { failed }) => sum + failed, 0);
}

/** The last to be set aside comes first, whatever its queue. */
export async function latestLetters(
  queues: QueueInfo[],
  filter: LetterFilter,
  { skip, limit }: Range,
): Promise<LetterInfo[]> {
  const query = { state: 'failed', latest: true, limit: skip + limit } as const;
  const lists = queues
    .filter(({ summary }) => summary.failed > 0)
    .map(async (queue) => {
      const rows = await queue.rows.list({ ...query, matching: toFailureFilter(queue, filter) });
      return rows.map((row) => toLetter(queue, row));
    });
  return (await Promise.all(lists))
    .flat()
    .sort((a, b) => b.failedAt! - a.failedAt!)
    .slice(skip, skip + limit);
}
