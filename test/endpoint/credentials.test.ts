import { inspect } from 'node:util';
import type { EndpointOptions, Transport } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, it } from 'vitest';
import { fail, observed } from './harness.ts';

const SECRET = 'hunter22';

/** An error as an HTTP client throws it: the credential is in its text, cause and members. */
function leak(): never {
  const error = new Error(`refused ${SECRET}`, { cause: new Error(SECRET) });
  fail(Object.assign(error, { code: SECRET, retryAfter: SECRET, request: { token: SECRET } }));
}

const connected = (connection = {}): Transport => ({ connect: async () => connection });
const oneFrame: Transport = {
  async connect(dial) {
    dial.frame({ data: 'hello' });
    return {};
  },
};

const cases: Record<string, Partial<EndpointOptions>> = {
  connect: { transport: { connect: leak } },
  handshake: { handshake: leak },
  cursor: { cursor: leak },
  intercept: { transport: oneFrame, intercept: leak },
  receive: { transport: oneFrame, receive: leak },
  beat: { beat: leak },
  ping: { transport: connected({ ping: leak }) },
  send: { transport: connected({ send: leak }) },
  classify: { transport: { connect: () => fail() }, classify: leak },
  'reconnect.delay': { reconnect: { delay: leak } },
  'a verdict': {
    transport: { connect: () => fail() },
    classify: () => ({ kind: 'fatal', message: `refused ${SECRET}`, token: SECRET }),
  },
};

it.each(Object.entries(cases))('hides a credential that comes from %s', async (_, options) => {
  const clock = createSteppingClock();
  const shown: unknown[] = [];
  const { endpoint, logs, reports } = observed({
    transport: connected(),
    clock,
    redact: (text) => text.replaceAll(SECRET, '***'),
    inspect: (seen) => shown.push('event' in seen && seen.event, 'action' in seen && seen.action),
    ...options,
  });
  endpoint.actor.subscribe(({ context }) => shown.push(context));
  const keep = (error: unknown) => shown.push(error);
  await endpoint.start().catch(keep);
  await endpoint.send('hello').catch(keep);
  endpoint.actor.send({ type: 'send', data: 'hello' });
  await clock.advance(100_000);
  shown.push(logs, reports, endpoint.status);
  const text = inspect(shown, { depth: 5, maxArrayLength: null });
  expect(text).toContain('refused ***');
  expect(text).not.toContain(SECRET);
});
