/**
 * The bridge to Stately's inspector. The library is only ever handed what is built here, so this is
 * the whole allow-list: actors' names, their charts without data, state values and event types.
 */
import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent } from 'xstate';
import { toJson } from '../../charts/config.ts';
import { childrenOf, machineOf, nameOf, snapshotOf } from './tree.ts';

const MOST_ACTORS = 500;
const MOST_EVENTS_A_FRAME = 100;

export interface Bridge {
  /** What has happened since the last call. Each actor that moved appears with its latest state. */
  take(): StatelyInspectionEvent[];
  stop(): void;
}

export function bridgeToStately(root: AnyActorRef): Bridge {
  const known = new Set<AnyActorRef>();
  const moved = new Map<AnyActorRef, string>();
  const received: { to: AnyActorRef; source: string | undefined; type: string }[] = [];
  const made: StatelyInspectionEvent[] = [];
  const rootId = root.sessionId;
  const inspector = createInspector({ send: (event) => made.push({ ...event, rootId }) });

  function allowed(actor: AnyActorRef): Pick<AnyMachineSnapshot, 'status' | 'value' | 'context'> {
    const { status, value } = snapshotOf(actor);
    return { status, value, context: {} };
  }

  /** Breadth first, so that the limit leaves out workers before it leaves out endpoints. */
  function introduceNew(): void {
    const queue: [AnyActorRef, AnyActorRef?][] = [[root]];
    for (const [actor, parent] of queue) {
      if (!known.has(actor)) {
        if (known.size >= MOST_ACTORS) return;
        known.add(actor);
        inspector.actor(actor.sessionId, allowed(actor));
        const definition = toJson(machineOf(actor)!);
        Object.assign(made.at(-1)!, {
          name: nameOf(actor),
          parentId: parent?.sessionId,
          definition,
        });
        moved.set(actor, 'xstate.init');
      }
      for (const child of childrenOf(actor)) queue.push([child, actor]);
    }
  }

  // Set only while someone watches, and gone when they leave.
  const subscription = root.system.inspect((seen: InspectionEvent) => {
    const actor = seen.actorRef as AnyActorRef;
    if (!known.has(actor)) return;
    if (seen.type === '@xstate.snapshot') moved.set(actor, seen.event.type);
    if (seen.type === '@xstate.event' && received.length < MOST_EVENTS_A_FRAME) {
      const source = known.has(seen.sourceRef as AnyActorRef) ? seen.sourceRef : undefined;
      received.push({ to: actor, source: source?.sessionId, type: seen.event.type });
    }
  });

  return {
    take() {
      introduceNew();
      for (const { to, source, type } of received.splice(0)) {
        inspector.event(to.sessionId, { type }, { source });
      }
      for (const [actor, type] of moved) {
        inspector.snapshot(actor.sessionId, allowed(actor), { event: { type } });
      }
      moved.clear();
      for (const actor of known) if (snapshotOf(actor).status !== 'active') known.delete(actor);
      return made.splice(0);
    },
    stop: () => subscription.unsubscribe(),
  };
}
