/** The milliseconds that a `Retry-After` value asks for, in seconds or as a date, if it names any. */
export function parseRetryAfter(value: string, now: number): number | undefined {
  if (/^\d+(\.\d+)?$/.test(value.trim())) return Math.ceil(Number(value) * 1000);
  // Without a letter it is no date, though `Date.parse` would make one of "-5".
  const waitMs = /[a-z]/i.test(value) ? Date.parse(value) - now : NaN;
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
