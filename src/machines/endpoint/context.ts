/** What the endpoint chart is given, and what it remembers. */
import type { AnyActorRef } from 'xstate';
import type { Verdict } from '../../core/connection/failure.ts';
import type { ConnectionPolicy } from './policy.ts';
import type { EndpointStatus } from '../../core/connection/report.ts';
import type { Fault } from '../../core/reports.ts';
import type { ConnectionSettings } from '../../core/transport.ts';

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
  /** The number of the current attempt. Facts that carry another are stale. */
  readonly attempt: number;
  readonly retries: number;
  /** Failures in a row that blamed the cursor. */
  readonly refusals: number;
  readonly error: Fault | undefined;
  readonly verdict: Verdict['kind'];
  readonly retry: { readonly waitMs: number; readonly dueAt: number } | undefined;
  readonly beat: { readonly intervalMs: number; readonly nextMs: number; readonly misses: number };
  /** How long data had been missing at the last check. */
  readonly quietMs: number;
  /** Whether a connection has opened yet, and whether the last one's data stopped before it did. */
  readonly feed: 'new' | 'live' | 'stale';
  readonly announced: Pick<EndpointStatus, 'state' | 'retries' | 'nextRetryAt'>;
}
