import { parseJson } from '../../core/json.ts';
import type { Row } from '../../core/queue.ts';

/** Names one row of one queue. */
export interface LetterRef {
  endpoint: string;
  direction: 'in' | 'out';
  id: string;
}

/** A message or a send that was set aside. */
export interface Letter extends LetterRef {
  conversation?: string;
  /** `parked` for a send that may or may not have arrived. */
  reason: string;
  error?: string;
  attempts: number;
  /** Epoch milliseconds, like `failedAt`. */
  receivedAt: number;
  failedAt?: number;
  /** The words of the message or send, where it has any. */
  text?: string;
  /** Everything that was stored: parsed, or as text if it is not JSON. */
  payload: unknown;
  /** For a send, how far each part got. */
  progress?: unknown;
}

/** A letter without its content, which may be large. */
export type LetterHead = Omit<Letter, 'text' | 'payload' | 'progress'>;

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

/** An unreadable row is exactly what an operator may need to see, so it stays as text. */
function parse(json: string | undefined): unknown {
  const value = json && parseJson(json);
  return value === undefined ? json : value;
}

function textOf(payload: unknown): string | undefined {
  const { message, parts } = Object(payload) as { message?: unknown; parts?: unknown };
  const texts = (Array.isArray(parts) ? parts : [message])
    .map((part): unknown => Object(part).text)
    .filter((text) => typeof text === 'string');
  return texts.length > 0 ? texts.join('\n') : undefined;
}

export function toLetter({ endpoint, direction }: Omit<LetterRef, 'id'>, row: Row): Letter {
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
    text: textOf(payload),
    payload,
    progress: parse(row.progress),
  };
}
