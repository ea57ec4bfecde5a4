import type { ActorRefFrom, AnyActorRef, EventObject } from 'xstate';
import type { EndpointReport } from '../../core/connection/report.ts';
import { check } from '../../core/rules.ts';
import { endpointChart } from '../../machines/endpoint.ts';
import type { EndpointCommand, EndpointContext } from '../../machines/endpoint/types.ts';
import type { Composable } from '../composable.ts';
import { ConnectionManager } from './connection-manager.ts';
import { toConnectionError } from './diagnostics.ts';
import { inputRules, type EndpointInput } from './input.ts';
import { followRestarts } from './restarts.ts';

/** Managers are kept beside their actors, so that no snapshot can reach a socket or a credential. */
const managers = new WeakMap<AnyActorRef, ConnectionManager>();

export function managerOf(actor: AnyActorRef): ConnectionManager {
  const manager = managers.get(actor);
  if (!manager)
    throw new TypeError('An endpoint cannot be restored from a snapshot. Spawn it anew.');
  return manager;
}

type Action = (args: { self: AnyActorRef; context: EndpointContext }) => void;

/** An error thrown by an action stays in the actor's snapshot, so only a redacted copy is thrown. */
function action(work: (manager: ConnectionManager, context: EndpointContext) => void): Action {
  return ({ self, context }) => {
    const manager = managerOf(self);
    try {
      work(manager, context);
    } catch (error) {
      throw toConnectionError(manager.input, error);
    }
  };
}

const bound = endpointChart.provide({
  actions: {
    bind: ({ self, context, event }) => {
      const { input } = event as EventObject as EventObject & { input: EndpointInput };
      check('endpointMachine', inputRules, input);
      managers.set(self, new ConnectionManager(self, input, context.policy));
    },
    write: ({ self, event }) => event.type === 'send' && managerOf(self).write(event),
    dial: action((manager, { attempt }) => manager.dial(attempt)),
    noteOpen: action((manager, context) => manager.noteOpen(context)),
    hangUp: action((manager) => manager.hangUp()),
    retire: action((manager) => manager.retire()),
    hangUpRetired: action((manager) => manager.hangUpRetired()),
    dropOverdue: action((manager) => manager.dropOverdue()),
    dropSilent: action((manager) => manager.dropSilent()),
    dropStale: action((manager) => manager.dropStale()),
    dropUnanswered: action((manager) => manager.dropUnanswered()),
    poll: action((manager) => manager.poll()),
    planRetry: action((manager, context) => manager.planRetry(context)),
    recheck: action((manager) => manager.recheck()),
    giveUp: action((manager, context) => manager.giveUp(context)),
    forgetCursor: action((manager) => manager.forgetCursor()),
    resetPulse: action((manager) => manager.resetPulse()),
    takePulse: action((manager, context) => manager.takePulse(context)),
    beat: action((manager) => manager.beat()),
    checkData: action((manager) => manager.checkData()),
    discardUnread: action((manager) => manager.discardUnread()),
  },
});

followRestarts(bound, managers);

/** The type of `endpointMachine`. */
export interface EndpointMachine extends Composable<
  EndpointInput,
  EndpointCommand,
  EndpointReport
> {}

/** A running `endpointMachine`. */
export type EndpointActor = ActorRefFrom<EndpointMachine>;

/** The endpoint chart bound to real connections, to spawn or invoke in a machine of your own. */
export const endpointMachine = bound as unknown as EndpointMachine;
