/**
 * XState works out the same exits, entries and actions afresh for every event, at about 25 µs each.
 * A queue's actors take the same few steps for every message, so they remember the chart's answers.
 */
import type { AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject } from 'xstate';

type Action = Parameters<AnyActorScope['actionExecutor']>[0];
type Fields = Record<string, unknown>;

/** What the chart made of one event in one snapshot. */
interface Step {
  event: EventObject;
  actions: Action[];
  next: AnyMachineSnapshot;
}

/** One actor's steps, by the snapshot that they start from. Equal snapshots are one object. */
interface Memory {
  steps: Map<AnyMachineSnapshot, Step[]>;
  size: number;
}

/** Past this many steps an actor starts afresh, so that events which never recur cannot pile up. */
const MAX_STEPS = 32;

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

function remember(memory: Memory, from: AnyMachineSnapshot, step: Step): AnyMachineSnapshot {
  const { steps } = memory;
  if (++memory.size > MAX_STEPS) {
    steps.clear();
    memory.size = 1;
  }
  steps.set(from, [...(steps.get(from) ?? []), step]);
  step.next = [...steps.keys()].find((known) => areEqual(known, step.next)) ?? step.next;
  return step.next;
}

/**
 * The same chart, whose actors repeat a step that they have taken before without working it out again.
 *
 * A step is repeated only for an equal event in an equal snapshot, and never if it started or stopped
 * a child. So guards, assignments and delays must read nothing that can change behind the context or
 * the event. Inspectors see a repeated step's event, actions and snapshot, but no microsteps.
 */
export function memoize<Chart extends AnyStateMachine>(chart: Chart): Chart {
  const copy: AnyStateMachine = chart.provide({});
  const workOut = copy.transition.bind(copy);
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
      next = workOut(snapshot, event, scope) as AnyMachineSnapshot;
    } finally {
      scope.actionExecutor = execute;
    }
    if (next.status !== 'active' || next.children !== snapshot.children) return next;

    if (!memories.has(scope)) memories.set(scope, { steps: new Map(), size: 0 });
    return remember(memories.get(scope)!, snapshot, { event, actions, next });
  }

  copy.transition = (snapshot: AnyMachineSnapshot, event: EventObject, scope: AnyActorScope) => {
    const known = memories.get(scope)?.steps.get(snapshot);
    const step = known?.find(
      (each) => each.event.type === event.type && haveSameFields(each.event, event),
    );
    if (!step) return learn(snapshot, event, scope);
    for (const action of step.actions) scope.actionExecutor(action);
    return step.next;
  };
  return copy as Chart;
}
