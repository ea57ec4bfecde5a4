import { memberOf } from './errors.ts';

/** Marks a `PermanentError`, also one from another copy of this package. */
const PERMANENT: unique symbol = Symbol.for('hawser.permanent');

/** Throw it from a handler when no retry can help. The message or event becomes a dead letter at once. */
export class PermanentError extends Error {
  override readonly name: string = 'PermanentError';
  /** The `error.code` of the `failure` event. A subclass may give its own. */
  readonly code: string = 'permanent';

  /** @internal */
  get [PERMANENT](): true {
    return true;
  }
}

export function isPermanentError(error: unknown): boolean {
  return memberOf(error, PERMANENT) === true;
}
