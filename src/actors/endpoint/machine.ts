import type { ActorRefFromLogic, AnyActorRef, EventObject } from 'xstate';
import type { EndpointReport, EndpointState } from '../../core/connection/report.ts';
import { RequestError } from '../../core/connection/request.ts';
import { HawserError } from '../../core/errors.ts';
import { check } from '../../core/rules.ts';
import { endpointChart } from '../../machines/endpoint.ts';
import { PERFORMED } from '../../machines/endpoint/performed.ts';
import type { EndpointCommand, EndpointContext } from '../../machines/endpoint/types.ts';
import { callOf } from '../commands.ts';
import type { Composable, TagCheck } from '../composable-type.ts';
import { compose, type Kind } from '../composable.ts';
import { ConnectionManager } from './connection-manager.ts';
import { toConnectionError, toConnectionFault } from './diagnostics.ts';
import { inputRules, type EndpointInput } from './input.ts';
import { request } from './requests.ts';

/** Managers are kept beside their actors, so that no snapshot can reach a socket or a credential. */
const managers = new WeakMap<AnyActorRef, ConnectionManager>();

export function managerOf(actor: AnyActorRef): ConnectionManager {
  return managers.get(actor)!;
}

type Action = (args: { self: AnyActorRef; context: EndpointContext }) => void;

/** An error thrown by an action stays in the actor's snapshot, so only a redacted copy is thrown. */
function action(name: (typeof PERFORMED)[number]): Action {
  return ({ self, context }) => {
    const manager = managerOf(self);
    try {
      manager[name](context);
    } catch (error) {
      throw toConnectionError(manager.input, error);
    }
  };
}

/** Makes the request of a `request` event, and reports how it ended. It never rejects. */
async function relayRequest(
  self: AnyActorRef,
  event: EndpointCommand & { type: 'request' },
): Promise<void> {
  const manager = managerOf(self);
  const { name } = manager.input;
  const { type: _, data, ...options } = event;
  const { id } = options;
  const call = callOf.get(event);
  // Only the request knows whether it was written, so it also answers for an abort or a stop.
  call?.detach();
  let report: EndpointReport;
  try {
    const frame = await request(self, manager, data, {
      signal: call?.signal,
      ...options,
    });
    report = { type: 'endpoint.response', name, id, frame };
    call?.resolve(report);
  } catch (reason) {
    const outcome = reason instanceof RequestError ? reason.outcome : 'unsent';
    const error = toConnectionFault(manager.input, reason);
    report = { type: 'endpoint.unanswered', name, id, outcome, error };
    call?.reject(reason);
  }
  manager.notify({ type: 'report', report });
}

const bound = endpointChart.provide({
  actions: {
    bind: ({ self, context, event }) => {
      const { input } = event as EventObject as EventObject & { input: EndpointInput };
      check('endpointMachine', inputRules, input);
      managers.set(self, new ConnectionManager(self, input, context.policy));
    },
    write: ({ self, event }) => {
      if (event.type !== 'send') return;
      const call = callOf.get(event);
      const written = managerOf(self).write(event);
      if (call) written.then(() => call.resolve(), call.reject);
    },
    request: ({ self, event }) => event.type === 'request' && relayRequest(self, event),
    ...Object.fromEntries(PERFORMED.map((name) => [name, action(name)])),
  },
});

const kind: Kind = {
  name: 'endpointMachine',
  keeps: 'feed',
  resume([state], feed, { name, reconnect }: EndpointInput) {
    if (state === 'idle' || state === 'closed' || state === 'stopped') {
      const announced = { type: 'endpoint.state', name, state, retries: 0 };
      return { input: { autoStart: false }, context: { feed, announced }, value: state };
    }
    // It was past its first attempt, so a server that is down now is retried.
    const retries = reconnect !== false && (feed !== 'new' || state !== 'connecting');
    const patient = { ...(reconnect as object), retryFirstConnect: true };
    return {
      input: { autoStart: true, ...(retries && { reconnect: patient }) },
      context: { feed },
    };
  },
  progressOf(type, { tags, context }) {
    const { announced, error } = context as EndpointContext;
    if (type === 'send' || type === 'request') return 'answered';
    if (type === 'stop') return { report: announced };
    if (type !== 'start' && type !== 'reconnect') return undefined;
    if (tags.has('open')) return { report: announced };
    if (tags.has('connecting') || tags.has('reconnecting')) return 'waiting';
    return error && !tags.has('stopped') ? { error: HawserError.from(error) } : undefined;
  },
  release: (self) => managers.get(self)?.release(),
  restart: (_, { self }) => managers.get(self)?.restart(),
};

/** The type of `endpointMachine`. */
export type EndpointMachine = Composable<
  EndpointInput,
  EndpointCommand,
  EndpointReport,
  EndpointState
> &
  TagCheck<EndpointCommand, EndpointReport, EndpointState>;

/** A running `endpointMachine`. */
export type EndpointActor = ActorRefFromLogic<EndpointMachine>;

/** The endpoint chart bound to real connections, to spawn or invoke in a machine of your own. Its tags are the `EndpointState`s. */
export const endpointMachine = compose(bound, kind) as EndpointMachine;
