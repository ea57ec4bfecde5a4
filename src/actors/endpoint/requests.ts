/** Requests over an endpoint's current link, each timed by a deadline chart on the endpoint's clock. */
import { createActor, type AnyActor, type AnyActorRef } from 'xstate';
import { createCorrelator } from '../../core/connection/correlation.ts';
import { RequestError, type RequestOptions } from '../../core/connection/request.ts';
import { HawserError } from '../../core/errors.ts';
import { check, object, optional, positive, rule, signal } from '../../core/rules.ts';
import type { Frame } from '../../core/transport.ts';
import { deadlineChart, type DeadlinePorts } from '../../machines/deadline.ts';
import type { ConnectionManager } from './connection-manager.ts';
import { toConnectionFault } from './diagnostics.ts';

const requestOptions = object({
  id: rule('a string or a number', (id) => typeof id === 'string' || typeof id === 'number'),
  timeoutMs: optional(positive, 30_000),
  signal: optional(signal),
});

const requirements = object({
  data: rule('text or bytes', (data) => typeof data === 'string' || data instanceof Uint8Array),
  responseId: rule("a function among the endpoint's options", Boolean),
});

export async function request(
  actor: AnyActorRef,
  { current: attempt, input }: ConnectionManager,
  data: string | Uint8Array,
  options: RequestOptions,
): Promise<Frame> {
  const checked = check('request', requestOptions, options);
  check('request', requirements, { data, responseId: input.responseId });
  if (!attempt?.isReady) throw new RequestError('unsent', 'not connected', 'not_open');

  const { clock } = actor as AnyActor;
  attempt.requests ??= createCorrelator<Frame>(attempt.link, {
    within: (timeoutMs, work) =>
      new Promise((resolve, reject) => {
        const message = `no response came within ${timeoutMs} ms`;
        const ports: DeadlinePorts = {
          timeoutMs,
          run: () => work().then(resolve, reject),
          expire: () => reject(HawserError.from({ code: 'timeout', message })),
          abandon() {},
        };
        createActor(deadlineChart, { clock }).start().send({ type: 'begin', ports });
      }),
  });
  const response = attempt.requests.request({
    ...options,
    data,
    timeoutMs: checked.timeoutMs,
    toError(outcome, message, code) {
      const fault = toConnectionFault(input, HawserError.from({ code, message }));
      return new RequestError(outcome, fault.message, fault.code);
    },
  });
  // The response cannot come while a full window keeps the socket paused.
  attempt.applyBackpressure();
  return response;
}
