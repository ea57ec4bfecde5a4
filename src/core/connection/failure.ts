import { HawserError } from '../errors.ts';

/** What to do about a failure. */
export type Verdict =
  | {
      kind: 'retry';
      /** Milliseconds to wait in place of the backoff, as for a login quota. */
      afterMs?: number | undefined;
      /** `invalid` forgets the cursor at once, `refused` on the third time in a row. */
      resume?: 'refused' | 'invalid' | undefined;
    }
  /** Trying again cannot help. `message` replaces the failure's own text. */
  | { kind: 'fatal'; message?: string | undefined }
  /** The source has ended normally. */
  | { kind: 'ended' };

/** What a classifier sees of a failed attempt or a lost connection. */
export interface ConnectionFailure {
  /** What was thrown, or given as the reason for closing. */
  readonly error: unknown;
  /** The HTTP status of a refused request. */
  readonly status: number | undefined;
  /** The WebSocket close code. */
  readonly closeCode: number | undefined;
  /** The `Retry-After` header, as it was sent. */
  readonly retryAfter: string | undefined;
}

/** Decides what a failure means. `undefined` leaves that to the transport. */
export type Classifier = (failure: ConnectionFailure) => Verdict | 'retry' | 'fatal' | undefined;

export interface ConnectionErrorDetails {
  status?: number | undefined;
  closeCode?: number | undefined;
  retryAfter?: string | undefined;
  /** Default: retry. */
  verdict?: Verdict | undefined;
}

/** Why a connection failed or ended. Throw one from a handshake, or pass it to `link.drop`. */
export class ConnectionError extends HawserError {
  override readonly name = 'ConnectionError';
  readonly status: number | undefined;
  readonly closeCode: number | undefined;
  readonly retryAfter: string | undefined;
  readonly verdict: Verdict;

  constructor(code: string, problem: string, remedy: string, details: ConnectionErrorDetails = {}) {
    super(code, problem, remedy);
    this.message = this.message.trimEnd();
    this.status = details.status;
    this.closeCode = details.closeCode;
    this.retryAfter = details.retryAfter;
    this.verdict = details.verdict ?? { kind: 'retry' };
  }
}
