/** Follows any XState actor and those below it. Only names, states and event types leave here. */
import type { AnyActorRef, InspectionEvent } from 'xstate';
import { leavesOf } from '../../charts/graph.ts';
import { redact } from '../../core/secrets.ts';
import { machineOf, snapshotOf, type Tree } from './tree.ts';

type Status = 'not started' | 'running' | 'done' | 'stopped' | 'crashed';

/** An actor's snapshot has changed. */
export interface Change {
  actor: AnyActorRef;
  /** The names that lead to it from the root. */
  path: string[];
  from: string[];
  to: string[];
  /** The type of the event that caused it, if XState says. */
  event: string | undefined;
}

export interface ActorTree extends Tree {
  statusOf(actor: AnyActorRef): Status;
  /** Its innermost active states, or else its status. */
  statesOf(actor: AnyActorRef): string[];
  /** Looks for a change that XState does not announce, such as the root's crash. */
  check(actor: AnyActorRef): void;
  /** Returns a function that unsubscribes. */
  onChange(listener: (change: Change) => void): () => void;
  stop(): void;
}

/** The values of `_processingStatus`. A snapshot says `active` before the start too. */
const NOT_STARTED = 0;
const STOPPED = 2;
/** The ids that XState makes up: `x:3` for a spawned child, `0.form.saving` for an invoked one. */
const GENERATED_ID = /^(x:\d+$|\d+\.\D)/;

/** Tests the shape, since the actor may come from another copy of XState. */
export function isActor(value: unknown): value is AnyActorRef {
  const { getSnapshot, system } = Object(value);
  return typeof getSnapshot === 'function' && typeof system?.inspect === 'function';
}

function describe(actor: AnyActorRef): string {
  const id = String(actor.id);
  if (!GENERATED_ID.test(id)) return id;
  const { src } = actor;
  const isNamed = typeof src === 'string' && !src.startsWith('xstate.');
  const kind = isNamed ? src : machineOf(actor)?.id.replace(/^\(machine\)$/, '');
  if (!actor._parent) return kind || 'actor';
  return kind ? `${kind} (${id})` : id;
}

/**
 * It listens to the actor's system and subscribes to no actor: a subscriber changes which errors
 * XState reports as unhandled.
 */
export function followActor(root: AnyActorRef): ActorTree {
  const names = new WeakMap<AnyActorRef, string>();
  const seen = new WeakMap<AnyActorRef, { snapshot: unknown; states: string[] }>();
  const stopped = new WeakSet<AnyActorRef>();
  /** A snapshot lists only the last of the children that `spawnChild` started without an id. */
  const running = new WeakMap<AnyActorRef, Set<AnyActorRef>>();
  const listeners = new Set<(change: Change) => void>();

  function nameOf(actor: AnyActorRef): string {
    if (!names.has(actor)) names.set(actor, redact(describe(actor)));
    return names.get(actor)!;
  }

  function statusOf(actor: AnyActorRef): Status {
    const { status } = snapshotOf(actor);
    const { _processingStatus: progress } = actor as { _processingStatus?: number };
    if (status === 'error') return 'crashed';
    if (progress === NOT_STARTED) return 'not started';
    if (status === 'done') return 'done';
    return status === 'stopped' || progress === STOPPED || stopped.has(actor)
      ? 'stopped'
      : 'running';
  }

  function statesOf(actor: AnyActorRef): string[] {
    const status = statusOf(actor);
    const hasStates = machineOf(actor) && (status === 'running' || status === 'done');
    const leaves = hasStates ? leavesOf(snapshotOf(actor).value) : [];
    if (leaves.length === 0) return [status];
    return status === 'done' ? leaves.map((leaf) => `${leaf} (done)`) : leaves;
  }

  function childrenOf(actor: AnyActorRef): AnyActorRef[] {
    const listed = machineOf(actor) ? Object.values(snapshotOf(actor).children ?? {}) : [];
    return [...new Set([...listed.filter(isActor), ...(running.get(actor) ?? [])])];
  }

  /** Nothing for an actor of the same system that is not below the root. */
  function pathOf(actor: AnyActorRef): string[] | undefined {
    if (actor === root) return [];
    const above = actor._parent && pathOf(actor._parent);
    return above && [...above, nameOf(actor)];
  }

  function check(actor: AnyActorRef, eventType?: unknown): void {
    const path = pathOf(actor);
    if (!path) return;
    const { snapshot: before, states: from = ['not started'] } = seen.get(actor) ?? {};
    const [snapshot, to] = [snapshotOf(actor), statesOf(actor)];
    if (snapshot === before && String(from) === String(to)) return;
    seen.set(actor, { snapshot, states: to });
    if (actor._parent) {
      const siblings = running.get(actor._parent) ?? new Set();
      running.set(actor._parent, siblings);
      siblings[statusOf(actor) === 'running' ? 'add' : 'delete'](actor);
    }
    const event = typeof eventType === 'string' ? redact(eventType) : undefined;
    for (const listener of listeners) listener({ actor, path, from, to, event });
  }

  function observe(inspection: InspectionEvent): void {
    try {
      if (inspection.type === '@xstate.snapshot') {
        const actor = inspection.actorRef as AnyActorRef;
        if (inspection.event?.type === 'xstate.stop') stopped.add(actor);
        check(actor, inspection.event?.type);
      } else if (inspection.type === '@xstate.event' && inspection.sourceRef) {
        // A child whose transition threw announces no snapshot, but it tells its parent.
        const source = inspection.sourceRef as AnyActorRef;
        if (statusOf(source) === 'crashed') check(source);
      }
    } catch {
      // XState would fail the actor for an error that its observer throws.
    }
  }

  const found = [root];
  for (const actor of found) {
    check(actor);
    for (const child of childrenOf(actor)) found.push(child);
  }
  const subscription = root.system.inspect(observe);

  return {
    nameOf,
    childrenOf,
    statusOf,
    statesOf,
    check,
    hasEnded: (actor) => !['not started', 'running'].includes(statusOf(actor)),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    stop: () => subscription.unsubscribe(),
  };
}
