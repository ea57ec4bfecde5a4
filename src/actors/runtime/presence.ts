import { hostname } from 'node:os';
import type { Observable } from 'rxjs';
import { createActor, type AnyActorRef, type AnyMachineSnapshot } from 'xstate';
import type { PostedStatus } from '../../core/presence.ts';
import { presenceChart } from '../../machines/presence.ts';
import { keepTimersByActor } from '../timers.ts';
import type { RuntimeReport } from './events.ts';
import type { RuntimeSettings } from './options.ts';
import type { RuntimeStatus } from './status.ts';

const CHANGES = new Set<RuntimeReport['type']>([
  'endpoint.state',
  'store.failed',
  'store.restored',
  'adapter.failed',
  'account.crashed',
]);

function holdsStore(snapshot: AnyMachineSnapshot): boolean {
  return snapshot.matches('serving') || snapshot.matches('stopping');
}

/** Keeps the runtime's status posted in its store, for as long as it holds the store. */
export function startPresence(
  runtime: { actor: AnyActorRef; events$: Observable<RuntimeReport>; status(): RuntimeStatus },
  { store, clock }: RuntimeSettings,
  beatMs: number,
  recountRemoved: () => Promise<void>,
): void {
  // Deno may refuse this, which would go unnoticed in a post.
  const host = hostname();

  async function post(): Promise<void> {
    const { state, endpoints } = runtime.status();
    const posted: PostedStatus = {
      state,
      beatMs,
      endpoints: endpoints.map(({ id, state, error, storeError, nextRetryAt }) => ({
        id,
        state,
        error,
        storeError,
        nextRetryAt,
      })),
    };
    const status = JSON.stringify(posted);
    const notice = { host, pid: process.pid, at: clock.now(), status };
    await Promise.all([store.post(notice), recountRemoved()]);
  }

  const presence = createActor(presenceChart, { input: { beatMs, post }, clock });
  keepTimersByActor(presence);
  presence.start();
  runtime.actor.subscribe({
    next(snapshot: AnyMachineSnapshot) {
      presence.send({ type: 'changed' });
      presence.send({ type: holdsStore(snapshot) ? 'held' : 'released' });
    },
    error: () => presence.stop(),
  });
  runtime.events$.subscribe(({ type }) => {
    if (CHANGES.has(type)) presence.send({ type: 'changed' });
  });
}
