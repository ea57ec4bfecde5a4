import { ConnectionError } from '../../core/connection/failure.ts';
import { isInstance } from '../../core/errors.ts';

/** The fatal answers that a proxy also gives while what is behind it is deployed or restarted. */
const DOUBTFUL = new Set([
  'wrong_address',
  'wrong_content_type',
  'wrong_subprotocol',
  'unsupported_encoding',
  'proxy_refused',
]);

/** Says whether a fatal answer is doubted, because the address has worked. Times are monotonic. */
export class Grace {
  readonly #lengthMs: number;
  #hasWorked = false;
  #firstDoubtAt: number | undefined;

  constructor(lengthMs: number) {
    this.#lengthMs = lengthMs;
  }

  noteOpen(): void {
    this.#hasWorked = true;
    this.#firstDoubtAt = undefined;
  }

  covers(reason: unknown, now: number): boolean {
    if (!this.#hasWorked || !isInstance(reason, ConnectionError)) return false;
    if (!DOUBTFUL.has(reason.code)) return false;
    this.#firstDoubtAt ??= now;
    return now - this.#firstDoubtAt < this.#lengthMs;
  }
}
