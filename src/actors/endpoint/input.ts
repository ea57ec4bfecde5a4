import type { AnyActorRef } from 'xstate';
import type { Clock } from '../../core/clock.ts';
import type { Logger } from '../../core/logger.ts';
import {
  anything,
  clock,
  flag,
  hook,
  logger,
  nonBlank,
  object,
  optional,
  signal,
  type Rule,
} from '../../core/rules.ts';
import type { ConnectionSettings, Frame } from '../../core/transport.ts';
import { connectionShape } from '../../machines/endpoint/policy.ts';

/** The input of `endpointMachine`. */
export type EndpointInput = ConnectionSettings & {
  /** Labels reports and log records. */
  name: string;
  /** The actor that is sent each `EndpointReport`. */
  replyTo?: AnyActorRef | undefined;
  /** Connects as soon as the actor starts. Default `true`. */
  autoStart?: boolean | undefined;
  /** Default: warnings and errors on stderr. */
  logger?: Logger | undefined;
  /** The source of time. Timers come from the actor system. Default: the system clock. */
  clock?: Pick<Clock, 'now' | 'monotonic'> | undefined;
  /** The source of jitter. Default `Math.random`. */
  random?: (() => number) | undefined;
  /** Aborting it stops the endpoint for good and releases its socket, even if the actor has crashed. */
  signal?: AbortSignal | undefined;
  /** Where to resume from, read at each attempt. Default: the id of the last accepted frame. */
  cursor?: (() => string | undefined | Promise<string | undefined>) | undefined;
  /** Discards a cursor that the source refuses. The next attempt waits for it. */
  forgetCursor?: (() => void | Promise<void>) | undefined;
  /**
   * Needed for `request`: the id of the request that a frame answers, or `undefined` if it answers
   * none. It is called only while a request waits. A frame that no request awaits is received as usual.
   */
  responseId?: ((frame: Frame) => string | number | null | undefined) | undefined;
  /** @internal The open link was alive at this time, and every frame from before it has been accepted. */
  onAlive?: ((at: number) => void) | undefined;
  /** Hides credentials in errors and logs, beyond those that the transport knows. */
  redact?: ((text: string) => string) | undefined;
};

/** The rules for the options that `createEndpoint` and `createEndpointLifecycle` share. */
export const commonShape = {
  name: nonBlank,
  logger: optional(logger),
  clock: optional(clock),
  random: hook,
  redact: hook,
  inspect: hook,
};

/** The rules for the options that `createEndpoint` and `endpointMachine` share. */
export const endpointShape = {
  ...commonShape,
  ...connectionShape,
  signal: optional(signal),
  cursor: hook,
  forgetCursor: hook,
  responseId: hook,
};

/** An adapter in JavaScript may leave a hook out as `null`, or by writing `token && logIn`. */
const hookIfAny: Rule<unknown> = (value, refuse) => hook(value || undefined, refuse);

export const inputRules = object({
  ...endpointShape,
  handshake: hookIfAny,
  intercept: hookIfAny,
  receive: hookIfAny,
  skip: hookIfAny,
  beat: hookIfAny,
  classify: hookIfAny,
  clock: anything,
  replyTo: anything,
  autoStart: optional(flag),
  onAlive: hook,
});
