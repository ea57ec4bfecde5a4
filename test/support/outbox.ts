import { createSteppingClock } from 'hawser/testing';
import { onTestFinished } from 'vitest';
import { createActor } from 'xstate';
import { createEnvironment } from '../../src/actors/queue/environment.ts';
import { backlogSchema, retentionSchema } from '../../src/actors/queue/settings.ts';
import { prepare } from '../../src/actors/sender/admission.ts';
import { createSendServices } from '../../src/actors/sender/outbox.ts';
import { createOutboxPorts } from '../../src/actors/sender/ports.ts';
import { sendingSchema } from '../../src/actors/sender/settings.ts';
import { senderChart } from '../../src/machines/sender.ts';
import { readProgress, type Batch } from '../../src/messages/intent.ts';
import { faultyStore, receipt } from './chat-platform.ts';

/**
 * One account's sender on a stepping clock, which takes the batches that only the runtime makes.
 * `answer` can stand between a call and its posting, and `adapter` adds to the message adapter.
 */
export async function startOutbox({ answer, adapter, sending, ...options } = {}) {
  const { store = faultyStore(), clock = createSteppingClock() } = options;
  const calls = [];
  const reports = [];
  let posted = 0;

  async function call(request) {
    calls.push({ ...request, at: clock.monotonic() });
    const post = () => receipt(`p${++posted}`);
    return answer ? answer(request, post, calls.length) : post();
  }

  const environment = createEnvironment({ clock });
  environment.observe((report) => reports.push(report));
  const queue = store.queue({ channel: 'chat', accountId: 'default', direction: 'out' });
  const input = createOutboxPorts({
    queue,
    environment,
    sendServices: createSendServices(store, clock),
    adapter: { id: 'chat', send: { text: call, media: call, payload: call }, ...adapter },
    cfg: undefined,
    sending: sendingSchema.parse(sending),
    backlog: backlogSchema.parse(undefined),
    retention: retentionSchema.parse(undefined),
    online: true,
    stopTimeoutMs: 0,
    ...options,
  });
  const actor = createActor(senderChart, { input, clock }).start();
  onTestFinished(() => void actor.stop());
  await clock.advance(0);

  /** Stores a batch, which by default says its id in `room`. */
  async function add(id: string, batch: Partial<Batch> = {}) {
    const whole = { to: 'room', payloads: [{ text: id }], ...batch };
    const { row } = await prepare(input.outbox(), whole, id);
    await input.outbox().offers.offer({ row });
  }

  return {
    actor,
    store,
    clock,
    queue,
    calls,
    reports,
    outbox: input.outbox(),
    add,
    /** Stores a batch, and lets everything that is due happen. */
    send: (id: string, batch?: Partial<Batch>) => add(id, batch).then(() => clock.advance(0)),
    stateOf: async (id: string) => (await queue.find({ id }))?.state,
    progressOf: async (id: string) => readProgress((await queue.find({ id }))?.progress),
  };
}
