import type { Fault } from '../reports.ts';
import type { Frame } from '../transport.ts';

/** `reconnecting` covers the wait and the retry. Only a start leaves `closed` or `stopped`. */
export type EndpointState = 'idle' | 'connecting' | 'open' | 'reconnecting' | 'closed' | 'stopped';

/** The report of a change in an endpoint's state or retry count. */
export interface EndpointStatus {
  readonly type: 'endpoint.state';
  readonly name: string;
  readonly state: EndpointState;
  /** Failed retries since the last connection that lasted. */
  readonly retries: number;
  /** When the next attempt begins, in epoch milliseconds. Only while it is waited for. */
  readonly nextRetryAt?: number;
  /** Why the last attempt or connection ended. Opening and starting clear it. */
  readonly error?: Fault;
}

/** An account's link. `standby`: another host has the connection. */
export interface LinkStatus extends Omit<EndpointStatus, 'state'> {
  readonly state: EndpointState | 'standby';
}

/** What an endpoint emits, and sends to its `replyTo`. */
export type EndpointReport =
  | EndpointStatus
  /** The new connection did not resume the last, so frames may have been missed. */
  | { readonly type: 'endpoint.gap'; readonly name: string }
  /** Only for an endpoint that has no `receive`. */
  | { readonly type: 'endpoint.frames'; readonly name: string; readonly frames: readonly Frame[] }
  /** A `send` event failed. `id` is that event's. */
  | {
      readonly type: 'endpoint.unsent';
      readonly name: string;
      readonly id?: string;
      readonly error: Fault;
    };
