import type { AnyActorLogic, AnyActorRef, InspectionEvent } from 'xstate';

const FINISH = 'hawser.finish';

/** The children that have started and not yet ended, per actor system. */
const running = new WeakMap<object, Set<AnyActorRef>>();

export function runningIn(system: object): Set<AnyActorRef> {
  if (!running.has(system)) running.set(system, new Set());
  return running.get(system)!;
}

/** Takes the place of any child. It does nothing until it is finished or stopped. */
export const stub: AnyActorLogic = {
  getInitialSnapshot: (_, input) => ({ status: 'active', input, stub: true }),
  getPersistedSnapshot: (snapshot) => snapshot,
  start: (_, { self, system }) => void runningIn(system).add(self),
  transition(snapshot, event, { self, system }) {
    if (event.type !== FINISH && event.type !== 'xstate.stop') return snapshot;
    runningIn(system).delete(self);
    return { ...snapshot, status: 'stopped', ...event.outcome };
  },
};

/** Ends a stub, so that XState itself notifies the parent. */
export function finishStub(child: AnyActorRef, kind: 'done' | 'error', value: unknown): void {
  const outcome = { status: kind, [kind === 'done' ? 'output' : 'error']: value };
  child.send({ type: FINISH, outcome });
}

/**
 * An inspector that swaps each child for a stub. `provide` cannot reach logic
 * that is written in place, but XState announces every actor before it first uses its logic.
 */
export function replaceChildren(
  isChild: (actor: AnyActorRef) => boolean,
): (event: InspectionEvent) => void {
  return (event) => {
    if (event.type !== '@xstate.actor' || !isChild(event.actorRef as AnyActorRef)) return;
    Object.assign(event.actorRef, { logic: stub });
  };
}
