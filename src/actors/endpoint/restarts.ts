import type { AnyActorLogic, AnyActorRef } from 'xstate';
import type { ConnectionManager } from './connection-manager.ts';

/**
 * `@xstate/react` stops an actor without telling its subscribers, and under StrictMode starts it
 * again in the state that it was in. Only the actor's logic sees both, so it tells the manager.
 */
export function followRestarts(
  logic: AnyActorLogic,
  managers: WeakMap<AnyActorRef, ConnectionManager>,
): void {
  const { start, transition } = logic;
  logic.start = (snapshot, scope) => {
    start?.call(logic, snapshot, scope);
    managers.get(scope.self)?.restart();
  };
  logic.transition = (snapshot, event, scope) => {
    if (event.type === 'xstate.stop') managers.get(scope.self)?.release();
    return transition.call(logic, snapshot, event, scope);
  };
}
