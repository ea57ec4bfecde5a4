import type { AnyActorRef } from 'xstate';

/**
 * Whenever any actor ends, even a promise, XState searches every timer of the system for that
 * actor's. With many endpoints the search outweighs all other work, so keep an index beside it.
 */
export function indexTimers({ system: { scheduler } }: AnyActorRef): void {
  const original = { ...scheduler };
  const idsByActor = new WeakMap<AnyActorRef, Set<string>>();
  let unnamed = 0;

  scheduler.schedule = (source, target, event, delay, id = `unnamed.${unnamed++}`) => {
    idsByActor.set(source, (idsByActor.get(source) ?? new Set<string>()).add(id));
    original.schedule(source, target, event, delay, id);
  };
  scheduler.cancel = (source, id) => {
    idsByActor.get(source)?.delete(id);
    original.cancel(source, id);
  };
  scheduler.cancelAll = (source) => {
    for (const id of idsByActor.get(source) ?? []) scheduler.cancel(source, id);
  };
}
