import { HawserError } from '../errors.ts';

/** How one request is matched to its response, and how long it waits. */
export interface RequestOptions {
  /** What the endpoint's `responseId` returns for the response. Use each id once. */
  id: string | number;
  /** Milliseconds to wait for the response, or `Infinity`. Default 30000. */
  timeoutMs?: number | undefined;
  /** Aborting it ends the wait. The peer is not told. */
  signal?: AbortSignal | undefined;
}

/** Why a request got no response. An endpoint never sends it again. */
export class RequestError extends HawserError {
  override readonly name = 'RequestError';
  /** `unsent`: nothing was written, so it is safe to repeat. `unknown`: the peer may have acted on it. */
  readonly outcome: 'unsent' | 'unknown';

  constructor(outcome: 'unsent' | 'unknown', reason: string, code: string) {
    super(
      code,
      `The request failed: ${reason.replace(/\.?\s*$/, '.')}`,
      outcome === 'unsent' ? 'It was not written.' : 'The peer may have acted on it.',
    );
    this.outcome = outcome;
  }
}
