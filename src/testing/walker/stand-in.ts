import type { AnyActorLogic, AnyActorRef, InspectionEvent } from 'xstate';

const SETTLE = 'hawser.settle';

/** The children that have started and not yet ended, per actor system. */
const running = new WeakMap<object, Set<AnyActorRef>>();

export function runningIn(system: object): Set<AnyActorRef> {
  if (!running.has(system)) running.set(system, new Set());
  return running.get(system)!;
}

/** Takes the place of any child. It does nothing until it is settled or stopped. */
export const standIn: AnyActorLogic = {
  getInitialSnapshot: (_, input) => ({ status: 'active', input, standIn: true }),
  getPersistedSnapshot: (snapshot) => snapshot,
  start: (_, { self, system }) => void runningIn(system).add(self),
  transition(snapshot, event, { self, system }) {
    if (event.type !== SETTLE && event.type !== 'xstate.stop') return snapshot;
    runningIn(system).delete(self);
    return { ...snapshot, status: 'stopped', ...event.outcome };
  },
};

/** Ends a stand-in, so that XState itself tells the parent. */
export function settleChild(child: AnyActorRef, kind: 'done' | 'error', value: unknown): void {
  const outcome = { status: kind, [kind === 'done' ? 'output' : 'error']: value };
  child.send({ type: SETTLE, outcome });
}

/**
 * An inspector that swaps each child for a stand-in. `provide` cannot reach logic
 * that is written in place, but XState announces every actor before it first uses its logic.
 */
export function replaceChildren(
  isChild: (actor: AnyActorRef) => boolean,
): (event: InspectionEvent) => void {
  return (event) => {
    if (event.type !== '@xstate.actor' || !isChild(event.actorRef as AnyActorRef)) return;
    Object.assign(event.actorRef, { logic: standIn });
  };
}
