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
