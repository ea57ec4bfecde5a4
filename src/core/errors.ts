import type { Fault } from './reports.ts';

const LONGEST_MESSAGE = 4000;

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
  /** The wait that a rate limit asks for, in milliseconds. It spends no attempt. */
  retryAfterMs?: number | undefined;
  /** What `retryAfterMs` holds back: this `destination` (default), or the whole `account`. */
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

/** The `code` of anything thrown, if it has one. */
export function codeOf(error: unknown): unknown {
  return error instanceof Object && 'code' in error ? error.code : undefined;
}

/** The text of anything thrown. It never throws itself, and has not been redacted. */
export function messageOf(error: unknown): string {
  try {
    return error instanceof Error ? error.message || error.name : String(error);
  } catch {
    return 'an error that cannot be printed';
  }
}

/** Anything thrown, as data that is safe to store and show. */
export function toFault(error: unknown, redact: (text: string) => string): Fault {
  const code = codeOf(error);
  // Redacted before it is cut, so that no cut leaves half a credential behind.
  const message = redact(messageOf(error)).slice(0, LONGEST_MESSAGE);
  return { code: typeof code === 'string' ? redact(code) : 'error', message };
}
