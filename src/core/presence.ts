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
}

/** A runtime posts this often even when nothing changes, so that silence means something. */
export const POST_INTERVAL_MS = 10_000;
