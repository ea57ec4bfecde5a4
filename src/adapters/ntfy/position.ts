import type { NtfyItem } from './client.ts';

/**
 * An item can reach us this long after its `time`: a scheduled one waits for a sweep that runs
 * every 10 s. Each replay reads the overlap again, and the inbox drops what it has seen.
 */
const OVERLAP_SECONDS = 15;

/**
 * Where a topic's replay begins. It is a time, because resuming from an id skips whatever the
 * server cached in another order than it delivered, and replays everything when the id is gone.
 */
export interface Position {
  /** Unix seconds, on the server's clock. Zero is the beginning. */
  readonly since: number;
  /** For `since: now`: the items of that very second that came before the first connection. */
  readonly before?: readonly string[];
}

/** Whether a replay from `position` should deliver `item`. */
export function covers(position: Position, item: NtfyItem): boolean {
  return item.time >= position.since && !position.before?.includes(item.id);
}

/** The position once everything up to `item` has been stored. */
export function positionAfter(position: Position, { time, event }: NtfyItem): Position {
  const since = time - OVERLAP_SECONDS;
  const hasCurrentTime = event === 'open' || event === 'keepalive';
  const clockWentBack = hasCurrentTime && time < position.since - OVERLAP_SECONDS;
  return since > position.since || clockWentBack ? { since } : position;
}
