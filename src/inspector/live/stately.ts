/**
 * The bridge to Stately's inspector. The library is given only what is built here, so this is the
 * whole allow-list: actors' names, their charts without data, state values and event types.
 */
import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent } from 'xstate';
import { toJson } from '../../charts/config.ts';
import { childrenOf, machineOf, nameOf, snapshotOf } from './tree.ts';

const MAX_ACTORS = 500;
const MAX_FRAME_EVENTS = 100;

export interface Bridge {
  /** What has happened since the last call. Each actor that changed appears with its latest state. */
  take(): StatelyInspectionEvent[];
  stop(): void;
}

export function bridgeToStately(root: AnyActorRef): Bridge {
  const known = new Set<AnyActorRef>();
  const changed = new Map<AnyActorRef, string>();
  const received: { to: AnyActorRef; source: string | undefined; type: string }[] = [];
  const output: StatelyInspectionEvent[] = [];
  const rootId = root.sessionId;
  const inspector = createInspector({ send: (event) => output.push({ ...event, rootId }) });

  function allowed(actor: AnyActorRef): Pick<AnyMachineSnapshot, 'status' | 'value' | 'context'> {
    const { status, value } = snapshotOf(actor);
    return { status, value, context: {} };
  }

  /** Breadth first, so that the limit leaves out workers before it leaves out endpoints. */
  function registerNewActors(): void {
    const queue: [AnyActorRef, AnyActorRef?][] = [[root]];
    for (const [actor, parent] of queue) {
      if (!known.has(actor)) {
        if (known.size >= MAX_ACTORS) return;
        known.add(actor);
        inspector.actor(actor.sessionId, allowed(actor));
        const definition = toJson(machineOf(actor)!);
        Object.assign(output.at(-1)!, {
          name: nameOf(actor),
          parentId: parent?.sessionId,
          definition,
        });
        changed.set(actor, 'xstate.init');
      }
      for (const child of childrenOf(actor)) queue.push([child, actor]);
    }
  }

  // The bridge exists only while its page is open, so the bot pays for this only then.
  const subscription = root.system.inspect((event: InspectionEvent) => {
    const actor = event.actorRef as AnyActorRef;
    if (!known.has(actor)) return;
    if (event.type === '@xstate.snapshot') changed.set(actor, event.event.type);
    if (event.type === '@xstate.event' && received.length < MAX_FRAME_EVENTS) {
      const source = known.has(event.sourceRef as AnyActorRef) ? event.sourceRef : undefined;
      received.push({ to: actor, source: source?.sessionId, type: event.event.type });
    }
  });

  return {
    take() {
      registerNewActors();
      for (const { to, source, type } of received.splice(0)) {
        inspector.event(to.sessionId, { type }, { source });
      }
      for (const [actor, type] of changed) {
        inspector.snapshot(actor.sessionId, allowed(actor), { event: { type } });
      }
      changed.clear();
      for (const actor of known) if (snapshotOf(actor).status !== 'active') known.delete(actor);
      return output.splice(0);
    },
    stop: () => subscription.unsubscribe(),
  };
}
