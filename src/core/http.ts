/** What both the transports and the adapters read from an HTTP message. */

/** Parses a `Retry-After` value, in seconds or as a date, to milliseconds. `undefined` if it is neither. */
export function parseRetryAfter(value: string, now: number): number | undefined {
  const seconds = value.trim() === '' ? NaN : Number(value);
  if (seconds >= 0 && seconds < Infinity) return Math.ceil(seconds * 1000);
  // An HTTP date has letters. Without this check, `Date.parse` would accept "-5".
  const waitMs = /[a-z]/i.test(value) ? Date.parse(value) - now : NaN;
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

/** Reads a whole body. If it exceeds `maxBytes`, stops reading and returns `undefined`. */
export async function readBytes(
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array> | null,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
