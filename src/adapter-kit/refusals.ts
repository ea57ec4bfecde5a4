/** Turns a platform's error response into what the outbox acts on, by a table of rules. */
import { PlatformMessageRejectedError, type RejectionOptions } from '../core/errors.ts';
import { fromHttpStatus, RATE_LIMIT_MS, UnavailableError } from './http-failure.ts';

/** What a platform said about a call that failed. */
interface Refusal {
  /** The HTTP status. */
  readonly status: number;
  /** The platform's own error code, such as `not_in_channel` or 10008. */
  readonly reason?: unknown;
  /** The platform's own words, where its codes are not specific enough. */
  readonly description?: string | undefined;
  /** The parsed response, if the adapter needs more of it later. */
  readonly answer?: unknown;
}

type Pattern = string | number | readonly (string | number)[] | RegExp;

/** Matches a refusal if every given member does: one value, any value of a list, or a pattern. */
export type RefusalPattern = Partial<Record<'status' | 'reason' | 'description', Pattern>>;

/** One row of a table. Of the rows that match, the first to give each member decides it. */
export interface RefusalRule extends RefusalPattern {
  remedy?: string | undefined;
  /**
   * Default: the refusal is final. After `unknown` the call may have taken effect. `http` goes by
   * the status and `Retry-After`, as every 5xx does whatever the table says.
   */
  outcome?: 'retry' | 'rate_limit' | 'unknown' | 'http';
  /** The text's markup was refused, so it is sent again as plain text. */
  markup?: boolean;
  /** The wait after a rate limit that names none, in milliseconds. Default 5000. */
  waitMs?: number;
  /** What a rate limit holds back. Default `destination`. */
  scope?: RejectionOptions['scope'];
}

/** A definite refusal by the platform itself, as opposed to a proxy. */
export class PlatformRefusal extends PlatformMessageRejectedError {
  declare readonly status: number;
  declare readonly reason?: unknown;
  declare readonly answer?: unknown;

  constructor(message: string, refusal: Refusal, options: RejectionOptions) {
    super(message, options);
    Object.assign(this, refusal);
  }
}

function matches(refusal: Refusal, pattern: RefusalPattern): boolean {
  return (['status', 'reason', 'description'] as const).every((key) => {
    const wanted = pattern[key];
    if (wanted instanceof RegExp) return wanted.test(String(refusal[key]));
    return wanted === undefined || [wanted].flat().some((value) => value === refusal[key]);
  });
}

interface FailedCall extends Refusal {
  /** The start of the error's message. The rule's remedy follows it. */
  problem: string;
  headers: Headers;
  /** The wait that the body asks for, in milliseconds. */
  askedMs?: number | undefined;
}

/** What a call should throw for an error response. `now` is in epoch milliseconds. */
export function toRefusal(rules: readonly RefusalRule[], call: FailedCall, now: number): Error {
  const { problem, headers, askedMs, ...refusal } = call;
  const matching = rules.filter((rule) => matches(refusal, rule));
  const rule: RefusalRule = Object.assign({}, ...matching.reverse());
  const { remedy, outcome, markup, waitMs, scope } = rule;
  const message = remedy ? `${problem} ${remedy}`.trimEnd() : problem;
  const { status } = refusal;
  if (status >= 500 && askedMs && askedMs > 0) return new UnavailableError(message, askedMs);
  if (status >= 500 || outcome === 'http')
    return fromHttpStatus({ status, headers }, { message, now, scope, waitMs });
  if (outcome === 'unknown') return new Error(message);
  return new PlatformRefusal(message, refusal, {
    retryable: outcome === 'retry' || outcome === 'rate_limit',
    retryAfterMs: outcome === 'rate_limit' ? (askedMs ?? waitMs ?? RATE_LIMIT_MS) : undefined,
    scope,
    markup,
  });
}

export function isRefusal(error: unknown, pattern: RefusalPattern): boolean {
  return error instanceof PlatformRefusal && matches(error, pattern);
}

/** A `catch` handler for a refusal that means success, as when a deleted message is already gone. */
export function ignoreRefusal(pattern: RefusalPattern): (error: unknown) => undefined {
  return (error) => {
    if (!isRefusal(error, pattern)) throw error;
  };
}
