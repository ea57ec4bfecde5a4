import type { Fault } from './reports.ts';
import { isSecretName } from './secrets.ts';

const MAX_MESSAGE_CHARS = 4000;
const MAX_CODE_CHARS = 200;
/** How many causes of an error are described, and how many members of an object are printed. */
const MAX_SHOWN = 10;
const MAX_DEPTH = 3;

/** An error that says what went wrong and what to do about it. */
export class HawserError extends Error {
  override readonly name: string = 'HawserError';
  /** Stable and safe to branch on, such as `backlog_full`. */
  readonly code: string;

  constructor(code: string, problem: string, remedy: string, options?: ErrorOptions) {
    super(`${problem} ${remedy}`, options);
    this.code = code;
  }

  /** @internal The error that a fault describes. */
  static from({ code, message }: Fault): HawserError {
    return Object.assign(new HawserError(code, message, ''), { message });
  }
}

/** Proof that a send never left, as after a DNS or connect failure. It will be tried again. */
export class PlatformMessageNotDispatchedError extends Error {
  override readonly name = 'PlatformMessageNotDispatchedError';
  readonly code = 'message_not_dispatched';
}

export interface RejectionOptions extends ErrorOptions {
  /** Whether the same request could succeed later. */
  retryable: boolean;
  /** The wait that a rate limit asks for, in milliseconds. It does not count as an attempt. */
  retryAfterMs?: number | undefined;
  /** What `retryAfterMs` delays: this `destination` (default), or the whole `account`. */
  scope?: 'destination' | 'account' | undefined;
  /** The platform refused the text's markup, so the part is sent once more as plain text. */
  markup?: boolean | undefined;
}

/** The platform's definite refusal of a send, such as a 400 or a 429. */
export class PlatformMessageRejectedError extends Error {
  override readonly name = 'PlatformMessageRejectedError';
  readonly code = 'message_rejected';
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  readonly scope: 'destination' | 'account';
  readonly markup: boolean;

  constructor(message: string, options: RejectionOptions = { retryable: false }) {
    super(message, options);
    this.retryable = options.retryable;
    this.retryAfterMs = options.retryAfterMs;
    this.scope = options.scope ?? 'destination';
    this.markup = options.markup ?? false;
  }
}

// Application code can throw any value at all: a revoked proxy, an object whose getters throw, an
// error whose message is a list. Read a caught value only with the functions below, which never throw.

/** A member of anything thrown. One that cannot be read is `undefined`. */
export function memberOf(error: unknown, key: PropertyKey): unknown {
  try {
    return (error as Record<PropertyKey, unknown> | undefined)?.[key];
  } catch {
    return undefined;
  }
}

/** `instanceof` for anything thrown. */
export function isInstance<T>(error: unknown, type: new (...args: never[]) => T): error is T {
  try {
    return error instanceof type;
  } catch {
    return false;
  }
}

/** The `code` of anything thrown, if it has one that is a string. */
export function codeOf(error: unknown): string | undefined {
  const code = memberOf(error, 'code');
  return typeof code === 'string' ? code : undefined;
}

/** Prints the start of a value. Strings stay whole, so that redaction can still find a credential. */
function print(value: unknown, depth = 0): string {
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth === MAX_DEPTH) return '...';
  if (Array.isArray(value)) {
    const items = value.slice(0, MAX_SHOWN).map((item: unknown) => print(item, depth + 1));
    return depth === 0 ? items.join(', ') : `[${items.join(', ')}]`;
  }
  // Its address may hold a credential.
  if (isInstance(value, Response)) return `HTTP ${value.status} ${value.statusText}`.trim();
  const toString = memberOf(value, 'toString');
  if (typeof toString === 'function' && toString !== Object.prototype.toString)
    return String(toString.call(value));
  const members = Object.keys(value)
    .slice(0, MAX_SHOWN)
    .map((key) => `${key}: ${isSecretName(key) ? '***' : print(memberOf(value, key), depth + 1)}`);
  return `{ ${members.join(', ')} }`;
}

/** The text of anything thrown, without its causes. It has not been redacted. */
export function messageOf(error: unknown): string {
  const name = isInstance(error, Error) && memberOf(error, 'name');
  try {
    return print(memberOf(error, 'message') || name || error);
  } catch {
    return 'an error that cannot be printed';
  }
}

/** An error's direct causes: its `cause`, and the `errors` of an `AggregateError`. */
function causesOf(error: unknown): unknown[] {
  const errors = memberOf(error, 'errors');
  const listed = Array.from({ length: MAX_SHOWN }, (_, index) =>
    typeof errors === 'object' ? memberOf(errors, String(index)) : undefined,
  );
  return [memberOf(error, 'cause'), ...listed].filter((cause) => (cause ?? '') !== '');
}

/** The text of anything thrown, then that of its nearest causes. It has not been redacted. */
export function describeError(error: unknown): string {
  const message = messageOf(error);
  const causes = causesOf(error);
  const texts = new Set<string>();
  for (const cause of causes) {
    const text = messageOf(cause);
    // A wrapper often quotes its cause.
    if (!message.includes(text)) texts.add(text);
    if (texts.size === MAX_SHOWN) break;
    if (causes.length < MAX_SHOWN) causes.push(...causesOf(cause));
  }
  return texts.size === 0 ? message : `${message} (caused by: ${[...texts].join('; ')})`;
}

/** Anything thrown, as data that is safe to store and show. */
export function toFault(error: unknown, redact: (text: string) => string): Fault {
  // Redacted before it is cut, so that no cut leaves half a credential behind.
  return {
    code: redact(codeOf(error) ?? 'error').slice(0, MAX_CODE_CHARS),
    message: redact(describeError(error)).slice(0, MAX_MESSAGE_CHARS),
  };
}
