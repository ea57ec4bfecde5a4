import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { leavesOf } from '../../charts/graph.ts';
import { childrenOf, nameOf, snapshotOf } from './tree.ts';

export interface Transition {
  /** 1 for the first that was recorded. */
  number: number;
  at: number;
  /** The names that lead from the root to the actor. */
  path: string[];
  from: string[];
  to: string[];
}

export interface TransitionLog {
  /** Newest first. */
  recent(): Transition[];
  stop(): void;
}

export const MAX_TRANSITIONS = 100;
/** Covers the runtime, its accounts and their children. Deeper actors change with every message. */
const MAX_DEPTH = 2;
/** States that are entered at every heartbeat or lease renewal, and would flood the log. */
const ROUTINE = /\.(heartbeat|data)\.|\.(fresh|renewing)$/;

function notable({ value }: AnyMachineSnapshot): string[] {
  return leavesOf(value).filter((leaf) => !ROUTINE.test(leaf));
}

/** Records the transitions of the actors near the root, including those that start later. */
export function recordTransitions(root: AnyActorRef): TransitionLog {
  const followed = new Map<AnyActorRef, { unsubscribe(): void }>();
  const log: Transition[] = [];

  function follow(actor: AnyActorRef, path: string[]): void {
    let last = snapshotOf(actor);
    if (last.status !== 'active') return;

    function followChildren(): void {
      // On a shared store the endpoint runs under its lease.
      if (path.length >= MAX_DEPTH && path.at(-1) !== 'lease') return;
      for (const child of childrenOf(actor)) {
        if (!followed.has(child)) follow(child, [...path, nameOf(child)]);
      }
    }

    function next(snapshot: AnyMachineSnapshot): void {
      const before = last;
      last = snapshot;
      if (snapshot.children !== before.children) followChildren();
      if (snapshot === before) return;
      const [was, is] = [notable(before), notable(snapshot)];
      const from = was.filter((leaf) => !is.includes(leaf));
      const to = is.filter((leaf) => !was.includes(leaf));
      if (to.length === 0) return;
      const number = (log.at(-1)?.number ?? 0) + 1;
      if (log.push({ number, at: Date.now(), path, from, to }) > MAX_TRANSITIONS) log.shift();
    }

    const unfollow = (): boolean => followed.delete(actor);
    followed.set(actor, actor.subscribe({ next, error: unfollow, complete: unfollow }));
    followChildren();
  }

  follow(root, []);
  return {
    recent: () => log.toReversed(),
    stop: () => followed.forEach((subscription) => subscription.unsubscribe()),
  };
}
