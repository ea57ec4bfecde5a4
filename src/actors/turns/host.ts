import type { AdapterContext } from '../../core/adapter.ts';
import type { SharedSource } from '../../core/effects.ts';
import type { Logger } from '../../core/logger.ts';
import type { EndpointRef, InboundMessage } from '../../core/message.ts';
import type { Queue } from '../../core/queue.ts';
import type { Lookups } from '../content/lookups.ts';
import type { Outbox } from '../sender/outbox.ts';
import type { Directory, Peer } from './address.ts';
import type { CatchUp } from './catch-up/catch-up.ts';
import type { MergeSettings } from './options.ts';
import type { Handlers } from './types.ts';

/** All that the turns of one account know of the runtime. */
export interface TurnHost extends Pick<AdapterContext, 'now' | 'monotonic' | 'within'> {
  readonly endpoint: EndpointRef;
  /** Its own endpoint, and the runtime's others. */
  readonly peer: Peer;
  readonly directory: Directory;
  readonly handlers: Handlers<unknown>;
  readonly merge: MergeSettings | undefined;
  readonly maxBacklogAgeMs: number;
  /** How many attempts an event gets before it is set aside. */
  readonly maxAttempts: number;
  readonly logger: Logger;
  readonly inbox: Pick<Queue, 'address' | 'find' | 'list' | 'lanes' | 'timers' | 'step'>;
  readonly store: SharedSource;
  /** Absent on an endpoint that only receives. */
  readonly outbox: Outbox | undefined;
  /** The outbox's rows and cursors. Unlike `outbox.queue`, it works on a host without the lease. */
  readonly outboxRows: Queue;
  /** The platform's own client, if the adapter has one. */
  readonly client: unknown;
  readonly lookups: Pick<Lookups, 'resolve'>;
  readonly catchUp: CatchUp;
  /** Makes a key that is unique everywhere. */
  readonly nextKey: () => string;
  /** Whether the platform is handing back a message that this account sent. */
  isEcho(message: InboundMessage): boolean | Promise<boolean>;
}
