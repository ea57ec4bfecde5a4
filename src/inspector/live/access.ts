import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

/** Any port, so that a tunnel may choose its own. No other name can be trusted to stay loopback. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

export const TOKEN = /^[\w-]{16,}$/;
export const TOKEN_RULE = 'must be 16 or more letters, digits, "-" and "_"';

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Returns the reason to refuse a request, or nothing to allow it. `given` is the token in its path. */
export function checkAccess(
  { headers: { host = '', origin } }: IncomingMessage,
  given: string,
  token: string,
): string | undefined {
  if (!LOOPBACK.test(host)) return 'This page answers only as 127.0.0.1 or localhost.';
  if (origin !== undefined && origin !== `http://${host}`)
    return 'Other sites may not use this page.';
  if (!timingSafeEqual(digest(given), digest(token))) {
    return 'Use the whole address that the bot printed when it started.';
  }
  return undefined;
}
