import type { Fault } from '../reports.ts';
import type { Frame } from '../transport.ts';

/** `reconnecting` covers both the wait and the retry. Only `start` leaves `closed` or `stopped`. */
export type EndpointState = 'idle' | 'connecting' | 'open' | 'reconnecting' | 'closed' | 'stopped';

/** The report of a change in an endpoint's state or retry count. */
export interface EndpointStatus {
  readonly type: 'endpoint.state';
  readonly name: string;
  readonly state: EndpointState;
  /** Failed retries since the last connection that lasted. */
  readonly retries: number;
  /** When the next attempt begins, in epoch milliseconds. Set only during the wait for it. */
  readonly nextRetryAt?: number;
  /** Why the last attempt or connection ended. Opening and starting clear it. */
  readonly error?: Fault;
}

/** The status of an account's connection. In `standby`, another host has the connection. */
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
    }
  /** The response to the `request` event with this `id`. */
  | {
      readonly type: 'endpoint.response';
      readonly name: string;
      readonly id: string | number;
      readonly frame: Frame;
    }
  /** A `request` event got no response. Unless it is `unsent`, the peer may have acted on it. */
  | {
      readonly type: 'endpoint.unanswered';
      readonly name: string;
      readonly id: string | number;
      readonly outcome: 'unsent' | 'unknown';
      readonly error: Fault;
    };
