/** Parses a `Retry-After` value, in seconds or as a date, to milliseconds. `undefined` if it is neither. */
export function parseRetryAfter(value: string, now: number): number | undefined {
  const seconds = value.trim() === '' ? NaN : Number(value);
  if (seconds >= 0 && seconds < Infinity) return Math.ceil(seconds * 1000);
  // An HTTP date has letters. Without this check, `Date.parse` would accept "-5".
  const waitMs = /[a-z]/i.test(value) ? Date.parse(value) - now : NaN;
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
