/**
 * XState works out the same exits, entries and actions afresh for every event, at about 25 µs each.
 * A queue's actors take the same few transitions for every message, so they remember the results.
 */
import type { AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject } from 'xstate';
import { checkPatch } from './xstate-check.ts';

type Action = Parameters<AnyActorScope['actionExecutor']>[0];
type Fields = Record<string, unknown>;

/** The result of one event in one snapshot. */
interface Transition {
  event: EventObject;
  actions: Action[];
  next: AnyMachineSnapshot;
}

/** One actor's transitions, by the snapshot that they start from. Equal snapshots are one object. */
interface Memory {
  transitions: Map<AnyMachineSnapshot, Transition[]>;
  size: number;
}

/** Past this many transitions an actor starts afresh, so that events which never recur cannot pile up. */
const MAX_TRANSITIONS = 32;

function haveSameFields(one: object, other: object): boolean {
  if (one === other) return true;
  const [a, b] = [one as Fields, other as Fields];
  for (const key in a) if (a[key] !== b[key]) return false;
  for (const key in b) if (b[key] !== a[key]) return false;
  return true;
}

function areEqual(a: AnyMachineSnapshot, b: AnyMachineSnapshot): boolean {
  return (
    a.historyValue === b.historyValue &&
    haveSameFields(a.context as object, b.context as object) &&
    haveSameFields(a.children as object, b.children as object) &&
    JSON.stringify(a.value) === JSON.stringify(b.value)
  );
}

function remember(memory: Memory, from: AnyMachineSnapshot, taken: Transition): AnyMachineSnapshot {
  const { transitions } = memory;
  if (++memory.size > MAX_TRANSITIONS) {
    transitions.clear();
    memory.size = 1;
  }
  transitions.set(from, [...(transitions.get(from) ?? []), taken]);
  taken.next = [...transitions.keys()].find((known) => areEqual(known, taken.next)) ?? taken.next;
  return taken.next;
}

function withMemory(chart: AnyStateMachine, onReplay?: () => void): AnyStateMachine {
  const copy: AnyStateMachine = chart.provide({});
  const compute = copy.transition.bind(copy);
  const memories = new WeakMap<AnyActorScope, Memory>();

  function learn(
    snapshot: AnyMachineSnapshot,
    event: EventObject,
    scope: AnyActorScope,
  ): AnyMachineSnapshot {
    const execute = scope.actionExecutor;
    const actions: Action[] = [];
    let next: AnyMachineSnapshot;
    scope.actionExecutor = (action) => {
      actions.push(action);
      execute(action);
    };
    try {
      next = compute(snapshot, event, scope) as AnyMachineSnapshot;
    } finally {
      scope.actionExecutor = execute;
    }
    if (next.status !== 'active' || next.children !== snapshot.children) return next;

    if (!memories.has(scope)) memories.set(scope, { transitions: new Map(), size: 0 });
    return remember(memories.get(scope)!, snapshot, { event, actions, next });
  }

  copy.transition = (snapshot: AnyMachineSnapshot, event: EventObject, scope: AnyActorScope) => {
    const known = memories.get(scope)?.transitions.get(snapshot);
    const taken = known?.find(
      (each) => each.event.type === event.type && haveSameFields(each.event, event),
    );
    if (!taken) return learn(snapshot, event, scope);
    onReplay?.();
    for (const action of taken.actions) scope.actionExecutor(action);
    return taken.next;
  };
  return copy;
}

const canMemoize = checkPatch('memoized charts', { chart: withMemory });

/**
 * The same chart, whose actors replay a transition that they have taken before instead of computing it.
 *
 * It is replayed only for an equal event in an equal snapshot, and never if it started or stopped a
 * child. So guards, assignments and delays must read only the context and the event, and nothing
 * mutable inside them. Inspectors see a replay's event, actions and snapshot, but no microsteps.
 */
export function memoize<Chart extends AnyStateMachine>(chart: Chart): Chart {
  return canMemoize ? (withMemory(chart) as Chart) : chart;
}
