import { fromHttpStatus } from '../../adapter-kit/http-failure.ts';

const MINUTE_MS = 60_000;
/** The hour at which a quota is renewed differs between versions and visitors, so it is asked again. */
const QUOTA_WAIT_MS = 30 * MINUTE_MS;

interface Limit {
  waitMs: number;
  scope: 'destination' | 'account';
  advice: string;
}

/** By ntfy's error code: the limits that outlast the few seconds of its limit on requests. */
const LIMITS: Partial<Record<number, Limit>> = {
  42904: {
    waitMs: MINUTE_MS,
    scope: 'destination',
    advice: "Raise the server's global-topic-limit.",
  },
  42905: {
    waitMs: QUOTA_WAIT_MS,
    scope: 'destination',
    advice:
      'The daily bandwidth quota is spent, so the cache cannot be read. Wait, or raise visitor-attachment-daily-bandwidth-limit.',
  },
  42908: {
    waitMs: QUOTA_WAIT_MS,
    scope: 'account',
    advice:
      "The daily message quota is spent, and edits count toward it. Wait, or raise visitor-message-daily-limit or the account's tier.",
  },
  42909: { waitMs: MINUTE_MS, scope: 'account', advice: 'Check the token.' },
  42911: { waitMs: MINUTE_MS, scope: 'destination', advice: 'Use fewer new topics.' },
};

function adviceFor(status: number): string | undefined {
  if (status === 401 || status === 403) return 'Check the token and its access to the topic.';
  return status < 400 || status === 404 ? 'Check the url.' : undefined;
}

/** What to throw for an unsuccessful answer. `body` is its JSON, if it has any. */
export function toRefusal(
  response: Pick<Response, 'status' | 'headers'>,
  body: unknown,
  now: number,
): Error {
  const { status } = response;
  const { error, code } = Object(body);
  const limit = typeof code === 'number' ? LIMITS[code] : undefined;
  const said = `ntfy answered ${status}${typeof error === 'string' ? ` (${error.slice(0, 200)})` : ''}.`;
  const advice = limit?.advice ?? adviceFor(status);
  const message = advice ? `${said} ${advice}` : said;
  // ntfy counts requests by visitor, whatever the topic.
  const { waitMs, scope = 'account' } = limit ?? {};
  return fromHttpStatus(response, { message, now, scope, waitMs });
}
