/** The endpoint chart's input, context and events. */
import type { AnyActorRef } from 'xstate';
import type { Verdict } from '../../core/connection/failure.ts';
import type { EndpointReport, EndpointStatus } from '../../core/connection/report.ts';
import type { Fault } from '../../core/reports.ts';
import type { ConnectionSettings } from '../../core/transport.ts';
import type { ConnectionPolicy } from './policy.ts';

export interface EndpointChartInput extends Partial<ConnectionSettings> {
  name: string;
  replyTo?: AnyActorRef;
  autoStart?: boolean;
}

export interface EndpointContext {
  readonly name: string;
  readonly replyTo: AnyActorRef | undefined;
  readonly autoStart: boolean;
  readonly policy: ConnectionPolicy;
  /** The number of the current attempt. Events that carry another number are stale. */
  readonly attempt: number;
  readonly retries: number;
  /** How many times in a row the source has refused to resume from the cursor. */
  readonly refusals: number;
  readonly error: Fault | undefined;
  readonly verdict: Verdict['kind'];
  readonly retry: { readonly waitMs: number; readonly dueAt: number } | undefined;
  readonly beat: { readonly intervalMs: number; readonly nextMs: number; readonly misses: number };
  /** How long data had been missing at the last check. */
  readonly quietMs: number;
  /** `new` until a connection opens. `stale` if the last one was dropped because its data stopped. */
  readonly feed: 'new' | 'live' | 'stale';
  readonly announced: Pick<EndpointStatus, 'state' | 'retries' | 'nextRetryAt'>;
}

/** What an application may ask of an endpoint. */
export type EndpointCommand =
  /** Connects, from `idle`, `closed` or `stopped`. */
  | { type: 'start' }
  /** Releases the connection and every timer, in any state. */
  | { type: 'stop' }
  /** Replaces an open connection, or skips the wait for a retry. */
  | { type: 'reconnect' }
  /** A failure comes back as `endpoint.unsent`, with this `id`. */
  | { type: 'send'; data: string | Uint8Array; id?: string | undefined }
  /** Sends once, and reports `endpoint.response` or `endpoint.unanswered`. It needs `responseId`. */
  | {
      type: 'request';
      data: string | Uint8Array;
      id: string | number;
      /** Milliseconds to wait for the response, or `Infinity`. Default 30000. */
      timeoutMs?: number | undefined;
    };

/** The events that the endpoint's I/O sends to its chart. `attempt` is the number of the connection. */
export type EndpointFact =
  /** `resumed`: it was given a cursor, or the link that it replaces is still read. */
  | { type: 'link.ready'; attempt: number; resumed?: boolean }
  | {
      type: 'link.lost';
      attempt: number;
      error: Fault;
      verdict: Verdict['kind'];
      resume?: 'refused' | 'invalid';
    }
  /** The peer is connected but cannot serve. `link.ready` ends that. */
  | { type: 'link.suspended'; attempt: number; error: Fault }
  /** The peer asked for a planned handover. */
  | { type: 'link.retiring'; attempt: number }
  /** The link that was handed over has ended. */
  | { type: 'link.drained' }
  | { type: 'retry.planned'; waitMs: number; dueAt: number }
  | { type: 'heartbeat.start'; intervalMs: number; firstBeatAfterMs?: number }
  | { type: 'heartbeat.stop' }
  /** Whether the peer showed life, or we had paused reading, since the last tick. */
  | { type: 'pulse.taken'; alive: boolean }
  | { type: 'poll.answered'; attempt: number }
  /** Every frame of the answer was accepted. */
  | { type: 'poll.accepted'; attempt: number; pauseMs: number }
  | { type: 'data.checked'; quietMs: number }
  /** The page has its network back. */
  | { type: 'online' }
  /** The actor was stopped, which released its link, and has been started again. */
  | { type: 'restarted' }
  /** The `replyTo` actor has stopped. */
  | { type: 'orphaned' }
  | { type: 'report'; report: EndpointReport };
