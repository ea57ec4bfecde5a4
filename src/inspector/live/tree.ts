/** Reads the actor tree from snapshots. Only names and states leave it, never context or events. */
import type { AnyActorRef, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { isMachine, leavesOf } from '../../charts/graph.ts';

/** Siblings of one name, such as the workers of a pool. */
export interface Branch {
  name: string;
  /** How many of its actors are in each state. */
  states: [state: string, count: number][];
  children: Branch[];
}

/** How to read the actors below a root. */
export interface Tree {
  nameOf(actor: AnyActorRef): string;
  childrenOf(actor: AnyActorRef): AnyActorRef[];
  hasEnded(actor: AnyActorRef): boolean;
}

export function machineOf(actor: AnyActorRef): AnyStateMachine | undefined {
  const { logic } = actor as { logic?: unknown };
  return isMachine(logic) ? logic : undefined;
}

export function snapshotOf(actor: AnyActorRef): AnyMachineSnapshot {
  return actor.getSnapshot() as AnyMachineSnapshot;
}

const names = new WeakMap<AnyActorRef, string>();

/** An account is named by its endpoint's id, which two generations can share. Others, by their chart's. */
export function nameOf(actor: AnyActorRef): string {
  const { id } = machineOf(actor)!;
  if (id !== 'account') return id;
  if (!names.has(actor)) names.set(actor, snapshotOf(actor).context.ports.status().id);
  return names.get(actor)!;
}

/** The children that are charts. Promises and callbacks show as states of their parent. */
export function childrenOf(actor: AnyActorRef): AnyActorRef[] {
  return Object.values<AnyActorRef | undefined>(snapshotOf(actor).children ?? {}).filter(
    (child): child is AnyActorRef => child !== undefined && machineOf(child) !== undefined,
  );
}

export const runtimeTree: Tree = {
  nameOf,
  childrenOf,
  hasEnded: (actor) => snapshotOf(actor).status !== 'active',
};

/** Every actor that a path of names leads to. */
export function actorsAt(root: AnyActorRef, path: readonly string[]): AnyActorRef[] {
  return path.reduce(
    (found, name) => found.flatMap(childrenOf).filter((child) => nameOf(child) === name),
    [root],
  );
}

function stateOf(actor: AnyActorRef): string {
  const { status, value } = snapshotOf(actor);
  if (status === 'error') return 'crashed';
  return leavesOf(value)
    .map((leaf) => leaf.slice(leaf.lastIndexOf('.') + 1))
    .join(', ');
}

export function tallyOf(actors: AnyActorRef[]): Branch['states'] {
  const counts = new Map<string, number>();
  for (const state of actors.map(stateOf)) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts];
}

export function branchesBelow(actors: AnyActorRef[]): Branch[] {
  const children = actors.flatMap(childrenOf);
  return [...new Set(children.map(nameOf))].map((name) => {
    const group = children.filter((child) => nameOf(child) === name);
    return { name, states: tallyOf(group), children: branchesBelow(group) };
  });
}
