import { ConnectionError } from '../core/connection/failure.ts';
import { isInstance, messageOf } from '../core/errors.ts';
import { readBytes } from '../core/http.ts';
import type { NetworkOptions } from '../core/network.ts';
import { check, hook, object, optional, rule } from '../core/rules.ts';
import { refusePromise } from '../core/thenable.ts';
import type { PollAnswer, Transport } from '../core/transport.ts';
import { Address, requestShape, type AddressOptions, type StreamRequest } from './address.ts';
import { broken, oversized, refusal } from './failures.ts';
import { undecodable } from './network/content-encoding.ts';
import { createStreamFetch } from './network/fetch-stream.ts';
import { checkHeader, networkRules, withoutFetchConflict } from './network/options.ts';

/** What one poll should ask for. */
export interface Poll {
  readonly signal: AbortSignal;
  /** From the last answer that was accepted whole. */
  readonly cursor: string | undefined;
  /** How long to ask the server to hold it. It is 0 for a connection's first, so that it opens at once. */
  readonly waitMs: number;
}

/** What `parse` makes of the answer to a poll. */
export interface PollResult {
  /** Each becomes a frame. */
  events: readonly string[];
  /** For the next poll. `null` forgets the cursor, and leaving it out keeps it. */
  cursor?: string | null | undefined;
}

type PerPoll<T> = T | ((poll: Poll) => T | Promise<T>);

/** The options of `longPoll`. */
export interface LongPollOptions extends NetworkOptions {
  url: PerPoll<string | URL>;
  /** A header whose value is `undefined` is left out. */
  headers?: PerPoll<Record<string, string | undefined>> | undefined;
  /** How long the server holds a poll, in milliseconds. Default 30,000. */
  waitMs?: number | undefined;
  /** How much longer its answer may take, in milliseconds. Default 10,000. */
  graceMs?: number | undefined;
  /** After a poll that returned nothing new, the least milliseconds from its start to the next. Default 250. */
  minIntervalMs?: number | undefined;
  /** Reads a successful answer, unless it is a 204 or 304. Default: a body is one event. */
  parse?: ((body: string) => PollResult) | undefined;
  /** Says why the server refused a poll. `undefined` leaves that to the status. */
  explain?: ((status: number, body: string) => Error | undefined) | undefined;
  /** The largest answer, in bytes once decoded. A larger one ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Makes the request in place of `node:http`, `proxy` and `tls`, and decodes its body. */
  fetch?: ((url: string, init: StreamRequest) => Promise<Response>) | undefined;
}

const wait = rule<number>(
  'a finite number, zero or more',
  (value) => Number.isFinite(value) && Number(value) >= 0,
);
const grace = rule<number>(
  'a finite number above zero',
  (value) => Number.isFinite(value) && Number(value) > 0,
);

const longPollOptions = withoutFetchConflict(
  object({
    ...requestShape,
    ...networkRules,
    waitMs: optional(wait, 30_000),
    graceMs: optional(grace, 10_000),
    minIntervalMs: optional(wait, 250),
    parse: hook,
    explain: hook,
  }),
);

function wholeBody(body: string): PollResult {
  return { events: body === '' ? [] : [body] };
}

function conflict(host: string): ConnectionError {
  return new ConnectionError(
    'poll_conflict',
    `${host} refused the poll as a conflict (HTTP 409).`,
    'If this lasts, stop the other process that polls the same account.',
    { status: 409 },
  );
}

/** A long-polling client, using GET. The endpoint schedules each poll, and abandons one that hangs. */
export function longPoll(options: LongPollOptions): Transport {
  const settings = check('longPoll', longPollOptions, options);
  const { waitMs, graceMs, minIntervalMs, maxFrameBytes } = settings;
  const { parse = wholeBody, explain } = options;
  const address = new Address(
    'longPoll',
    options as AddressOptions,
    ['http:', 'https:'],
    checkHeader,
  );
  const get = createStreamFetch(settings);

  async function request(poll: Poll): Promise<PollAnswer> {
    const { url, headers } = await address.resolve(poll);
    const { host } = url;
    const response = await get(url, {
      signal: poll.signal,
      // One poll follows another, so a TLS handshake for each would be most of the cost.
      headers: { 'cache-control': 'no-cache', connection: 'keep-alive', ...headers },
    });
    const bytes = await readBytes(response.body, maxFrameBytes).catch((error: unknown) => {
      throw broken(host, error);
    });
    if (!bytes) throw oversized(host, maxFrameBytes);
    const { status } = response;
    if (status === 204 || status === 304) return { frames: [], cursor: poll.cursor };
    const problem = response.ok && undecodable(host, response.headers);
    if (problem) throw problem;
    const body = new TextDecoder().decode(bytes);
    if (!response.ok) {
      const retryAfter = response.headers.get('retry-after') ?? undefined;
      throw (
        refusePromise('explain', explain?.(status, body)) ??
        (status === 409 ? conflict(host) : refusal(host, status, retryAfter))
      );
    }
    try {
      const { events, cursor = poll.cursor } = refusePromise('parse', parse(body));
      return { frames: events.map((data) => ({ data })), cursor: cursor ?? undefined };
    } catch (error) {
      if (isInstance(error, ConnectionError)) throw error;
      throw new ConnectionError(
        'unreadable_answer',
        `The answer of ${host} could not be read (${messageOf(error)}).`,
        'Check the url, and that no proxy or login page is in the way.',
      );
    }
  }

  return {
    polling: { timeoutMs: waitMs + graceMs, minIntervalMs },
    redact: (text) => address.redact(text),
    async connect(dial) {
      /** Each poll has a signal of its own, because `fetch` leaves its listener on the one it is given. */
      async function pollOnce(cursor: string | undefined, holdMs: number): Promise<PollAnswer> {
        const own = new AbortController();
        const abort = (): void => own.abort();
        dial.signal.addEventListener('abort', abort);
        try {
          return await request({ signal: own.signal, cursor, waitMs: holdMs });
        } finally {
          dial.signal.removeEventListener('abort', abort);
        }
      }

      // Only an answer shows that the link works, so connecting makes the first poll.
      let first: PollAnswer | undefined = await pollOnce(dial.cursor, 0);
      let { cursor } = first;
      return {
        async poll() {
          const answer = first ?? (await pollOnce(cursor, waitMs));
          first = undefined;
          cursor = answer.cursor;
          return answer;
        },
      };
    },
  };
}
