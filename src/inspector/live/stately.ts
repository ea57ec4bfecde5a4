/**
 * The bridge to Stately's inspector. The library is given only what is built here, so this is the
 * whole allow-list: actors' names, their charts without data, state values and event types.
 */
import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent } from 'xstate';
import { toJson } from '../../charts/config.ts';
import { redact } from '../../core/secrets.ts';
import { machineOf, snapshotOf, type Tree } from './tree.ts';

const MAX_ACTORS = 500;
const MAX_FRAME_EVENTS = 100;

export interface Bridge {
  /** What has happened since the last call. Each actor that changed appears with its latest state. */
  take(): StatelyInspectionEvent[];
  stop(): void;
}

/** Logic other than a machine may be sent anything, even `undefined`. */
function typeOf(event: unknown): string {
  const { type } = Object(event);
  return typeof type === 'string' ? redact(type) : '';
}

export function bridgeToStately(root: AnyActorRef, tree: Tree): Bridge {
  const known = new Set<AnyActorRef>();
  /** An actor that has ended may stay among its parent's children. */
  const registered = new WeakSet<AnyActorRef>();
  const changed = new Map<AnyActorRef, string>();
  const received: { to: AnyActorRef; source: string | undefined; type: string }[] = [];
  const output: StatelyInspectionEvent[] = [];
  const rootId = root.sessionId;
  const inspector = createInspector({ send: (event) => output.push({ ...event, rootId }) });

  function allowed(actor: AnyActorRef): Pick<AnyMachineSnapshot, 'status' | 'value' | 'context'> {
    const { status, value } = snapshotOf(actor);
    return { status, value: machineOf(actor) && value, context: {} };
  }

  /** Breadth first, so that the limit leaves out workers before it leaves out endpoints. */
  function registerNewActors(): void {
    const queue: [AnyActorRef, AnyActorRef?][] = [[root]];
    for (const [actor, parent] of queue) {
      if (!registered.has(actor)) {
        if (known.size >= MAX_ACTORS) return;
        known.add(actor);
        registered.add(actor);
        inspector.actor(actor.sessionId, allowed(actor));
        const machine = machineOf(actor);
        Object.assign(output.at(-1)!, {
          name: tree.nameOf(actor),
          parentId: parent?.sessionId,
          ...(machine && { definition: toJson(machine) }),
        });
        changed.set(actor, 'xstate.init');
      }
      for (const child of tree.childrenOf(actor)) queue.push([child, actor]);
    }
  }

  // The bridge exists only while its page is open, so the bot pays for this only then.
  const subscription = root.system.inspect((event: InspectionEvent) => {
    const actor = event.actorRef as AnyActorRef;
    if (!known.has(actor)) return;
    if (event.type === '@xstate.snapshot') changed.set(actor, typeOf(event.event));
    if (event.type === '@xstate.event' && received.length < MAX_FRAME_EVENTS) {
      const source = known.has(event.sourceRef as AnyActorRef) ? event.sourceRef : undefined;
      received.push({ to: actor, source: source?.sessionId, type: typeOf(event.event) });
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
      for (const actor of known) if (tree.hasEnded(actor)) known.delete(actor);
      return output.splice(0);
    },
    stop: () => subscription.unsubscribe(),
  };
}
