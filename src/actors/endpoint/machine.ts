import type { ActorRefFrom, AnyActorRef, EventObject } from 'xstate';
import { z } from 'zod';
import type { EndpointCommand } from '../../core/connection-events.ts';
import { connectionShape } from '../../core/connection-options.ts';
import type { EndpointReport } from '../../core/connection-report.ts';
import { parseOptions } from '../../core/options.ts';
import { endpointChart } from '../../machines/endpoint.ts';
import type { Composable } from '../composable.ts';
import { Driver } from './driver.ts';
import { faceShape, type EndpointInput } from './input.ts';

/** Drivers are kept beside their actors, so that no snapshot can reach a socket or a credential. */
const drivers = new WeakMap<AnyActorRef, Driver>();

export function driverOf(actor: AnyActorRef): Driver {
  const driver = drivers.get(actor);
  if (!driver)
    throw new TypeError('An endpoint cannot be restored from a snapshot. Spawn it anew.');
  return driver;
}

const required = z.object({ name: faceShape.name, transport: connectionShape.transport });

const bound = endpointChart.provide({
  actions: {
    bind: ({ self, context, event }) => {
      const { input } = event as EventObject as EventObject & { input: EndpointInput };
      parseOptions('endpointMachine', required, input);
      drivers.set(self, new Driver(self, input, context.policy));
    },
    dial: ({ self, context }) => driverOf(self).dial(context.attempt),
    noteOpen: ({ self, context }) => driverOf(self).noteOpen(context),
    hangUp: ({ self }) => driverOf(self).hangUp(),
    retire: ({ self }) => driverOf(self).retire(),
    hangUpRetired: ({ self }) => driverOf(self).hangUpRetired(),
    dropOverdue: ({ self }) => driverOf(self).dropOverdue(),
    dropSilent: ({ self }) => driverOf(self).dropSilent(),
    dropStale: ({ self }) => driverOf(self).dropStale(),
    dropUnanswered: ({ self }) => driverOf(self).dropUnanswered(),
    poll: ({ self }) => driverOf(self).poll(),
    planRetry: ({ self, context }) => driverOf(self).planRetry(context),
    giveUp: ({ self, context }) => driverOf(self).giveUp(context),
    forgetCursor: ({ self }) => driverOf(self).forgetCursor(),
    resetPulse: ({ self }) => driverOf(self).resetPulse(),
    takePulse: ({ self, context }) => driverOf(self).takePulse(context),
    beat: ({ self }) => driverOf(self).beat(),
    checkData: ({ self }) => driverOf(self).checkData(),
    write: ({ self, event }) => event.type === 'send' && driverOf(self).write(event),
    discardUnread: ({ self }) => driverOf(self).discardUnread(),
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
