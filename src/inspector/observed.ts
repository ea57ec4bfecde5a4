import type { Observable } from 'rxjs';
import type { AnyActorRef } from 'xstate';
import { OptionsError } from '../core/options.ts';
import type { EndpointCondition } from '../core/presence.ts';
import type { REDACT } from '../core/secrets.ts';
import type { Store } from '../core/store.ts';

export interface ObservedEndpoint extends EndpointCondition {
  healthy: boolean;
  inbox: { backlog: number };
  outbox: { backlog: number };
}

export interface ObservedEvent {
  type: string;
  endpoint?: string | undefined;
  state?: string;
  retries?: number;
  duplicate?: boolean;
}

/** What the live page and the health routes need of a runtime. `createRuntime` gives one. */
export interface ObservedRuntime {
  readonly actor: AnyActorRef;
  readonly events$: Observable<ObservedEvent>;
  /** @internal */
  readonly store: Store;
  /** @internal */
  readonly [REDACT]: (text: string) => string;
  status(): {
    state: string;
    healthy: boolean;
    endpoints: ObservedEndpoint[];
    removed?: Pick<ObservedEndpoint, 'inbox' | 'outbox'>[];
  };
}

export function isRuntime(value: unknown): value is ObservedRuntime {
  const { status, actor, store } = Object(value);
  return typeof status === 'function' && Boolean(actor && store);
}

export function checkRuntime(where: string, runtime: ObservedRuntime): void {
  if (!isRuntime(runtime)) {
    throw new OptionsError(`${where}: the first argument must be what createRuntime returned.`);
  }
}

/** A read reopens a store that its runtime has closed, so each reader calls this when it is done. */
export async function closeStoreIfStopped(runtime: ObservedRuntime): Promise<void> {
  if (runtime.status().state === 'stopped') await runtime.store.close();
}
