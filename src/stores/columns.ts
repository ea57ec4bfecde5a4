/** Conversions between values and columns that both stores use. */
import { escapeText, unescapeText } from '../core/json.ts';

/** A row with no lane gets one of its own. No escaped text starts like this, so no name clashes. */
const OWN_LANE = '\\#';

export function toLaneColumn(lane: string | undefined, idColumn: string): string {
  return lane === undefined ? OWN_LANE + idColumn : escapeText(lane);
}

export function fromLaneColumn(column: string): string | undefined {
  return column.startsWith(OWN_LANE) ? undefined : unescapeText(column);
}

/** Stands for the conversation of an outbox row that is `about` none, in the `lane` of its result. */
export const UNMARKED = '\\@';

export function toColumn(text: string | undefined): string | null {
  return text === undefined ? null : escapeText(text);
}

export function fromColumn(column: string | null | undefined): string | undefined {
  return typeof column === 'string' ? unescapeText(column) : undefined;
}

/** SQL takes no `Infinity` as a limit. */
export function toSqlLimit(limit: number): number {
  return Math.min(limit, Number.MAX_SAFE_INTEGER);
}
