/** The endpoint chart's input and context. */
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
