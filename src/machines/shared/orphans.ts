import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';

/** XState leaves the children of a machine whose action threw running, and lets only a parent call `stop`. */
export function stopOrphans(actor: AnyActorRef): void {
  const { children = {} } = actor.getSnapshot() as Partial<AnyMachineSnapshot>;
  for (const child of Object.values<AnyActorRef | undefined>(children)) {
    if (!child) continue;
    stopOrphans(child);
    if (child.getSnapshot().status === 'active') child.send({ type: 'xstate.stop' });
  }
}

/** The error that ended an actor, or one of its ancestors. `isOwn` is true for the former. */
export interface Crash {
  error: unknown;
  isOwn: boolean;
}

/** The crash that ended an actor, or undefined if it was only stopped. */
export function findCrash(actor: object | undefined): Crash | undefined {
  for (let each = actor as AnyActorRef | undefined; each; each = each._parent) {
    const { status, error } = each.getSnapshot() as AnyMachineSnapshot;
    if (status === 'error') return { error, isOwn: each === actor };
  }
  return undefined;
}
