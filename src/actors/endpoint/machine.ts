import type { ActorRefFrom, AnyActorRef, EventObject } from 'xstate';
import type { EndpointContext } from '../../machines/endpoint/context.ts';
import type { EndpointCommand } from '../../machines/endpoint/events.ts';
import type { EndpointReport } from '../../core/connection/report.ts';
import { parseOptions } from '../../core/options.ts';
import { endpointChart } from '../../machines/endpoint.ts';
import type { Composable } from '../composable.ts';
import { toConnectionError } from './diagnostics.ts';
import { Driver } from './driver.ts';
import { inputSchema, type EndpointInput } from './input.ts';

/** Drivers are kept beside their actors, so that no snapshot can reach a socket or a credential. */
const drivers = new WeakMap<AnyActorRef, Driver>();

export function driverOf(actor: AnyActorRef): Driver {
  const driver = drivers.get(actor);
  if (!driver)
    throw new TypeError('An endpoint cannot be restored from a snapshot. Spawn it anew.');
  return driver;
}

type Leaf = (args: { self: AnyActorRef; context: EndpointContext }) => void;

/** What an action throws stays in the failed actor's snapshot, so only a safe copy may leave it. */
function leaf(work: (driver: Driver, context: EndpointContext) => void): Leaf {
  return ({ self, context }) => {
    const driver = driverOf(self);
    try {
      work(driver, context);
    } catch (error) {
      throw toConnectionError(driver.input, error);
    }
  };
}

const bound = endpointChart.provide({
  actions: {
    bind: ({ self, context, event }) => {
      const { input } = event as EventObject as EventObject & { input: EndpointInput };
      parseOptions('endpointMachine', inputSchema, input);
      drivers.set(self, new Driver(self, input, context.policy));
    },
    write: ({ self, event }) => event.type === 'send' && driverOf(self).write(event),
    dial: leaf((driver, { attempt }) => driver.dial(attempt)),
    noteOpen: leaf((driver, context) => driver.noteOpen(context)),
    hangUp: leaf((driver) => driver.hangUp()),
    retire: leaf((driver) => driver.retire()),
    hangUpRetired: leaf((driver) => driver.hangUpRetired()),
    dropOverdue: leaf((driver) => driver.dropOverdue()),
    dropSilent: leaf((driver) => driver.dropSilent()),
    dropStale: leaf((driver) => driver.dropStale()),
    dropUnanswered: leaf((driver) => driver.dropUnanswered()),
    poll: leaf((driver) => driver.poll()),
    planRetry: leaf((driver, context) => driver.planRetry(context)),
    recheck: leaf((driver) => driver.recheck()),
    giveUp: leaf((driver, context) => driver.giveUp(context)),
    forgetCursor: leaf((driver) => driver.forgetCursor()),
    resetPulse: leaf((driver) => driver.resetPulse()),
    takePulse: leaf((driver, context) => driver.takePulse(context)),
    beat: leaf((driver) => driver.beat()),
    checkData: leaf((driver) => driver.checkData()),
    discardUnread: leaf((driver) => driver.discardUnread()),
  },
});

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
