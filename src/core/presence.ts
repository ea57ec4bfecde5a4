/** What a runtime posts in its store, so that an operator's process can read it. */
import type { Fault } from './reports.ts';

export interface EndpointCondition {
  id: string;
  state: string;
  error?: Fault;
  storeError?: Fault;
  /** Epoch milliseconds. */
  nextRetryAt?: number;
}

export interface PostedStatus {
  state: string;
  endpoints: EndpointCondition[];
  /** The longest time until the next post, in milliseconds. Default `SLOW_POST_INTERVAL_MS`. */
  beatMs?: number;
}

/** A runtime posts this often even when nothing changes, so that a missing post shows that it is stuck. */
export const POST_INTERVAL_MS = 2000;
/** The interval under a custom clock: a test may skip through days, and each post takes real time. */
export const SLOW_POST_INTERVAL_MS = 10_000;
