import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { activeStates } from '../../charts/graph.ts';
import { actorsAt, branchesBelow, machineOf, snapshotOf, tallyOf, type Branch } from './tree.ts';

/** The part of the tree that one viewer has chosen. */
export interface Focus {
  root: Branch['states'];
  /** What runs under the chosen account. */
  branches: Branch[];
  /** Absent while no actor is at the path. */
  chart?: string;
  active: string[];
  /** States that were active at some moment since the last frame. */
  passed: string[];
}

/** In a larger pool, the other actors are read only at each frame. */
const MAX_SUBSCRIPTIONS = 8;

export function watchFocus(root: AnyActorRef, path: string[]): { take(): Focus; stop(): void } {
  const passed = new Set<string>();
  let subscriptions: { unsubscribe(): void }[] = [];

  function stop(): void {
    for (const subscription of subscriptions) subscription.unsubscribe();
  }

  function record(snapshot: AnyMachineSnapshot): void {
    for (const state of activeStates(snapshot)) passed.add(state);
  }

  function take(): Focus {
    const actors = actorsAt(root, path).filter((actor) => snapshotOf(actor).status !== 'error');
    const focus = {
      root: tallyOf([root]),
      branches: path.length > 0 ? branchesBelow(actorsAt(root, path.slice(0, 1))) : [],
      chart: actors[0] && machineOf(actors[0])!.id,
      active: [...new Set(actors.flatMap((actor) => activeStates(snapshotOf(actor))))],
      passed: [...passed].sort(),
    };
    passed.clear();
    stop();
    subscriptions = actors
      .slice(0, MAX_SUBSCRIPTIONS)
      .map((actor) => actor.subscribe({ next: record, error() {} }));
    return focus;
  }

  return { take, stop };
}
