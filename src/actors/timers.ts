import type { AnyActor, AnyActorRef } from 'xstate';

/**
 * XState keeps a system's timers in one table, and searches it whenever any actor ends, even a
 * promise. With many endpoints that outweighs all other work, so a system of ours keeps them by actor.
 */
export function keepTimersByActor({ system: { scheduler }, clock }: AnyActor): void {
  const byActor = new WeakMap<AnyActorRef, Map<unknown, unknown>>();

  scheduler.schedule = (source, target, event, delayMs, name) => {
    const id = name ?? Symbol();
    const timers = byActor.get(source) ?? new Map<unknown, unknown>();
    const fire = (): void => {
      timers.delete(id);
      target.send(event);
    };
    byActor.set(source, timers.set(id, clock.setTimeout(fire, delayMs)));
  };
  scheduler.cancel = (source, id) => {
    const timers = byActor.get(source);
    if (timers?.get(id) === undefined) return;
    clock.clearTimeout(timers.get(id));
    // A chart uses the same few names again, and a map that loses keys keeps being rebuilt.
    timers.set(id, undefined);
  };
  scheduler.cancelAll = (source) => {
    for (const timer of byActor.get(source)?.values() ?? [])
      if (timer !== undefined) clock.clearTimeout(timer);
    byActor.delete(source);
  };
}
