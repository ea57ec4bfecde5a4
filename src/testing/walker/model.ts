import {
  createEmptyActor,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
} from 'xstate';
import type { Mail } from './child-state.ts';
import { MAX_MICROSTEPS, type RunState, type Instrumented, type Timer } from './instrument.ts';
import { eventOf, toStep, type Action, type Step } from './step.ts';
import { childrenIn, deliver, replaceChildren } from './stub.ts';
import type { Cause } from './types.ts';

interface ModelTimer extends Timer {
  readonly id: string | undefined;
  readonly toSelf: boolean;
  readonly to: unknown;
}

/** The params of XState's own `raise`, `sendTo` and `cancel`. */
interface Delivery {
  event: AnyEventObject;
  delay?: number;
  id?: string;
  sendId?: string;
  to?: unknown;
}

export interface ModelState extends RunState<ModelTimer> {
  readonly mail: ReadonlyMap<AnyActorRef, Mail>;
}
export type ModelStep = Step<ModelState>;

/** Predicts steps from guards and assigns alone: no action runs and no actor starts. */
export function createModel(
  instrumented: Instrumented,
): (cause: Cause, from?: ModelState) => ModelStep {
  const { machine } = instrumented;
  let snapshot: AnyMachineSnapshot;
  const self = createEmptyActor() as AnyActorRef;
  Object.assign(self, { _parent: createEmptyActor(), getSnapshot: () => snapshot });
  // One system serves every branch of the graph, so system ids are looked up in the branch at hand.
  Object.assign(self.system, {
    _set: () => {},
    get: (id: string) => childrenOf(snapshot).find((child) => Object(child).systemId === id),
  });
  self.system.inspect(replaceChildren(() => true));

  return (cause, from) => {
    const event = eventOf(cause, from);
    const fired = cause.kind === 'after' ? from?.timerByName.get(cause.timer) : undefined;
    const timers = [...(from?.timerByName.values() ?? [])].filter((timer) => timer !== fired);
    const mailbox = cause.kind === 'init' || fired?.toSelf === false ? [] : [event];
    const actions: Action[] = [];
    const stubs = childrenIn(self.system);
    stubs.mail = from?.mail ?? new Map();
    if (fired) deliver(fired.to as AnyActorRef, event);
    const sent: Delivery[] = [];
    // XState delivers only once the step is over, and may find the receiver only then.
    const deliverSent = (): void => {
      for (const { to, event } of sent.splice(0)) deliver(to as AnyActorRef, event);
    };

    function actionExecutor(action: Action): void {
      actions.push(action);
      if (action.type === 'xstate.cancel') {
        const index = timers.findLastIndex(({ id }) => id === (action.params as Delivery).sendId);
        if (index >= 0) timers.splice(index, 1);
      } else if (action.type === 'xstate.raise' || action.type === 'xstate.sendTo') {
        const { event, delay, id, to } = action.params as Delivery;
        const toSelf = action.type === 'xstate.raise' || to === self;
        if (typeof delay === 'number') timers.push({ event, delayMs: delay, id, toSelf, to });
        else if (to === self) mailbox.push(event);
        else sent.push(action.params as Delivery);
      }
    }
    const scope: AnyActorScope = {
      self,
      id: self.id,
      sessionId: self.sessionId,
      system: self.system,
      actionExecutor,
      logger() {},
      defer() {},
      emit() {},
      stopChild() {},
    };

    if (!from) instrumented.resetContext();
    snapshot = from?.snapshot ?? machine.getInitialSnapshot(scope, event.input);
    for (const [count, next] of mailbox.entries()) {
      if (snapshot.status !== 'active') break;
      if (count > MAX_MICROSTEPS) throw new Error(`It keeps sending itself "${next.type}".`);
      deliverSent();
      snapshot = machine.transition(snapshot, next, scope);
    }
    deliverSent();
    if (snapshot.status === 'error') throw snapshot.error;

    // A child that has ended stays in the snapshot until it is stopped.
    const known = new Set(childrenOf(from?.snapshot));
    const running = new Set(from?.childByName.values());
    if ('child' in cause) running.delete(from!.childByName.get(cause.child)!);
    const children = childrenOf(snapshot).filter((each) => running.has(each) || !known.has(each));
    const active = snapshot.status === 'active';
    const to = instrumented.toState(snapshot, active ? timers : [], active ? children : []);
    return toStep(cause, event, from, { ...to, mail: stubs.mail }, actions);
  };
}

function childrenOf(snapshot: AnyMachineSnapshot | undefined): AnyActorRef[] {
  return Object.values<AnyActorRef | undefined>(snapshot?.children ?? {}).filter((ref) => !!ref);
}
