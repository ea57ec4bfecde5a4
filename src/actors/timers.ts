import type { AnyActor, AnyActorRef } from 'xstate';
import type { NamingClock } from '../core/clock.ts';
import { checkPatch } from '../machines/shared/xstate-check.ts';

function replaceScheduler({ system: { scheduler }, clock }: AnyActor, onUse?: () => void): void {
  const naming: Pick<NamingClock, 'setTimeout'> = clock;
  const byActor = new WeakMap<AnyActorRef, Map<unknown, unknown>>();

  scheduler.schedule = (source, target, event, delayMs, name) => {
    onUse?.();
    const id = name ?? Symbol();
    const timers = byActor.get(source) ?? new Map<unknown, unknown>();
    const fire = (): void => {
      timers.delete(id);
      target.send(event);
    };
    byActor.set(source, timers.set(id, naming.setTimeout(fire, delayMs, event.type)));
  };
  scheduler.cancel = (source, id) => {
    const timers = byActor.get(source);
    if (timers?.get(id) === undefined) return;
    clock.clearTimeout(timers.get(id));
    // A chart uses the same few names again, and deleting a key would have the map rebuilt each time.
    timers.set(id, undefined);
  };
  scheduler.cancelAll = (source) => {
    for (const timer of byActor.get(source)?.values() ?? [])
      if (timer !== undefined) clock.clearTimeout(timer);
    byActor.delete(source);
  };
}

const canReplace = checkPatch('timer table', { actor: replaceScheduler });

/**
 * XState keeps a system's timers in one table, and searches it whenever any actor ends, even a
 * promise. With many endpoints that outweighs all other work, so this keeps them by actor instead.
 * Call it on a root actor before it starts.
 */
export function keepTimersByActor(root: AnyActor): void {
  if (canReplace) replaceScheduler(root);
}
