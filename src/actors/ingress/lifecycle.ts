import { HawserError } from '../../core/errors.ts';

/** The claim on an event ended before it was adopted. Whoever was adopting must drop the work. */
export class IngressAdoptionLostError extends HawserError {
  override readonly name = 'IngressAdoptionLostError';

  constructor() {
    super(
      'adoption_lost',
      'The claim on this event stalled, was superseded or was taken over.',
      'Drop this work; the event is no longer yours.',
    );
  }
}

/** How a consumer says that it has made an event durable on its own side. */
export interface IngressLifecycle {
  /** Completes the record and frees its lane. It may be repeated. Resolves at the commit. */
  onAdopted: () => Promise<void>;
  /** Keeps the claim and its lane after `deliver` returns, until adoption or the stall limit. */
  onDeferred: () => void;
  /** Like `onDeferred`, and stops the stall timer. */
  onAdoptionFinalizing: () => void;
  /** Gives the event back as a failed attempt. */
  onAbandoned: () => Promise<void>;
  /** Fires on stop, stall, supersede or a lost claim, and never after adoption. */
  readonly abortSignal: AbortSignal;
  /** This lifecycle belongs to one event, and is never merged with another's. */
  readonly admission: 'exclusive';
}

/** Nothing, or `completed`, adopts an event that was not deferred. After an abort, only `completed` does. */
export type DeliveryResult =
  { kind: 'completed' } | { kind: 'deferred' } | { kind: 'failed-retryable'; error: unknown };
