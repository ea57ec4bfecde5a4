/** The milliseconds that a `Retry-After` value asks for, in seconds or as a date, if it names any. */
export function parseRetryAfter(value: string, now: number): number | undefined {
  const seconds = value.trim() === '' ? NaN : Number(value);
  if (seconds >= 0 && seconds < Infinity) return Math.ceil(seconds * 1000);
  // Without a letter it is no date, though `Date.parse` would make one of "-5".
  const waitMs = /[a-z]/i.test(value) ? Date.parse(value) - now : NaN;
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
