import { toRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';

const MINUTE_MS = 60_000;
/** The hour at which a quota is renewed differs between versions and visitors, so we try again. */
const QUOTA_WAIT_MS = 30 * MINUTE_MS;

/** The rows with a `waitMs` are limits that last longer than the few seconds of the one on requests. */
const REFUSALS: RefusalRule[] = [
  { reason: [42904, 42905, 42911], scope: 'destination' },
  // ntfy counts requests by visitor, whatever the topic.
  { outcome: 'http', scope: 'account' },
  { reason: 42904, waitMs: MINUTE_MS, remedy: "Raise the server's global-topic-limit." },
  {
    reason: 42905,
    waitMs: QUOTA_WAIT_MS,
    remedy:
      'The daily bandwidth quota is spent, so the cache cannot be read. Wait, or raise visitor-attachment-daily-bandwidth-limit.',
  },
  {
    reason: 42908,
    waitMs: QUOTA_WAIT_MS,
    remedy:
      "The daily message quota is spent, and edits count toward it. Wait, or raise visitor-message-daily-limit or the account's tier.",
  },
  { reason: 42909, waitMs: MINUTE_MS, remedy: 'Check the token.' },
  { reason: 42911, waitMs: MINUTE_MS, remedy: 'Use fewer new topics.' },
  {
    reason: 40014,
    remedy: "To upload files, set the server's attachment-cache-dir and base-url. Or send { url }.",
  },
  {
    status: 413,
    remedy:
      "Send a smaller file, or raise the server's attachment-file-size-limit, its limits for a visitor, or any proxy's.",
  },
  { status: [401, 403], remedy: 'Check the token and its access to the topic.' },
  { status: /^([1-3]..|404)$/, remedy: 'Check the url.' },
];

/** What to throw for an error response. `body` is its JSON, if it has any. */
export function toError(
  { status, headers }: Pick<Response, 'status' | 'headers'>,
  body: unknown,
  now: number,
): Error {
  const { error, code: reason } = Object(body);
  const problem = `ntfy answered ${status}${typeof error === 'string' ? ` (${error.slice(0, 200)})` : ''}.`;
  return toRefusal(REFUSALS, { problem, status, headers, reason }, now);
}
