import type { AnyActorLogic, AnyActorRef, InspectionEvent } from 'xstate';
import { isMachine } from '../../charts/graph.ts';
import { ChildState, type Mail } from './child-state.ts';

const FINISH = 'hawser.finish';

/** The children of one actor system. */
interface Children {
  /** Those that have started and not yet ended. */
  readonly running: Set<AnyActorRef>;
  mail: ReadonlyMap<AnyActorRef, Mail>;
}

const bySystem = new WeakMap<object, Children>();
const states = new WeakMap<AnyActorRef, ChildState>();
const stubs = new WeakSet<AnyActorLogic>();

export function childrenIn(system: object): Children {
  if (!bySystem.has(system)) bySystem.set(system, { running: new Set(), mail: new Map() });
  return bySystem.get(system)!;
}

/** Notes that a child machine was sent an event. The table is copied, since a model keeps the old one. */
export function deliver(child: AnyActorRef, event: Mail['event']): void {
  if (!states.has(child)) return;
  const children = childrenIn(child.system);
  children.mail = new Map(children.mail).set(child, { event, earlier: children.mail.get(child) });
}

/** The state of a child machine after this mail, if its parent has ever looked at it. */
export function stateIfRead(child: AnyActorRef, mail: Children['mail']): unknown {
  const state = states.get(child);
  if (!state?.isRead) return undefined;
  const { value, context } = state.after(mail.get(child));
  return { value, context };
}

/** Takes the place of a child. It does nothing until it is finished or stopped. */
export function stubFor(logic: unknown): AnyActorLogic {
  const stub: AnyActorLogic = {
    getInitialSnapshot({ self, system }, input) {
      const snapshot = { status: 'active', input, stub: true };
      if (isMachine(logic)) states.set(self, new ChildState(logic, input));
      states.get(self)?.showOn(snapshot, () => childrenIn(system).mail.get(self));
      return snapshot;
    },
    getPersistedSnapshot: (snapshot) => snapshot,
    start: (_, { self, system }) => void childrenIn(system).running.add(self),
    transition(snapshot, event, { self, system }) {
      if (event.type !== FINISH && event.type !== 'xstate.stop') {
        deliver(self, event);
        return snapshot;
      }
      childrenIn(system).running.delete(self);
      return Object.assign(Object.create(snapshot), { status: 'stopped' }, event.outcome);
    },
  };
  stubs.add(stub);
  return stub;
}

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
    const { logic } = event.actorRef as AnyActorRef & { logic: AnyActorLogic };
    if (!stubs.has(logic)) Object.assign(event.actorRef, { logic: stubFor(logic) });
  };
}
