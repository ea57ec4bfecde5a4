import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import type { Clock } from '../../core/clock.ts';
import { nonBlank, parseOptions, port, strictOptions } from '../../core/options.ts';
import type { ChannelMessageAdapter, UnknownPolicy } from '../../core/outbound.ts';
import type { SenderReport } from '../../core/reports.ts';
import type { Store } from '../../core/store.ts';
import { senderChart, type SenderWork, type SendRequest } from '../../machines/sender.ts';
import { createEchoTable } from '../../messages/echo.ts';
import { toIntent, toIntentRow } from '../../messages/intent.ts';
import { createKeys } from '../../messages/keys.ts';
import { checkMessageAdapter, unknownPolicySchema } from '../../messages/message-adapter.ts';
import { stopTimeoutSchema } from '../ingress/settings.ts';
import { createEnvironment } from '../queue/environment.ts';
import { backlogSchema, clockSchema, replyToSchema, retentionSchema } from '../queue/settings.ts';
import type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
import { withInput, type WithInput } from '../with-input.ts';
import { createOutbox } from './outbox.ts';
import { sendingSchema, type SendingOptions } from './settings.ts';

export interface SenderInput {
  store: Store;
  /** Its `id` is the channel under which the outbox is stored. Keep credentials in its closures. */
  adapter: ChannelMessageAdapter<never>;
  /** Default `default`. */
  accountId?: string;
  /** Is sent every report that the actor emits. */
  replyTo?: AnyActorRef;
  /** With `false`, nothing is sent until a `link.up` event. Default true. */
  online?: boolean;
  /** Overrides the adapter's policy for a send that may or may not have arrived. */
  onUnknown?: UnknownPolicy;
  sending?: SendingOptions;
  /** How long `stop` may spend on sending what is due, in milliseconds. Default 10000. */
  stopTimeoutMs?: number;
  retention?: RetentionOptions;
  backlog?: BacklogOptions;
  /** Tells the time. Timers come from the actor system. */
  clock?: Clock;
}

const schema = strictOptions({
  store: port<Store>('a store, such as sqliteStore({ path })', 'queue'),
  adapter: z.custom<ChannelMessageAdapter>(),
  accountId: nonBlank.default('default'),
  replyTo: replyToSchema,
  online: z.boolean().default(true),
  onUnknown: unknownPolicySchema.optional(),
  sending: sendingSchema,
  stopTimeoutMs: stopTimeoutSchema,
  retention: retentionSchema,
  backlog: backlogSchema,
  clock: clockSchema.optional(),
});

function bind(input: SenderInput): SenderWork {
  const { store, adapter, accountId, replyTo, onUnknown, ...settings } = parseOptions(
    'senderMachine',
    schema,
    input,
  );
  checkMessageAdapter('senderMachine: adapter', adapter);
  const environment = createEnvironment<SenderReport>({ clock: settings.clock });
  const now = (): number => environment.now();
  const channel = adapter.id;
  const nextKey = createKeys();
  const outbox = createOutbox({
    ...settings,
    onUnknown,
    environment,
    queue: store.queue({ channel, accountId, direction: 'out' }),
    platform: { adapter, cfg: undefined, channel, accountId, echo: createEchoTable(now), now },
  });

  async function send(request: SendRequest): Promise<void> {
    const key = nextKey();
    const { deliveryIntentId: id = key, to } = request;
    try {
      const result = await outbox.admission.offer({
        row: toIntentRow(id, toIntent(request, adapter, key)),
      });
      environment.report({ type: 'sender.queued', id, to, duplicate: result !== 'accepted' });
    } catch (error) {
      environment.report({ type: 'sender.refused', id, to, error: environment.toFault(error) });
    }
  }

  return {
    ...outbox,
    replyTo,
    send: (request) => void send(request),
    attach(tell) {
      const undo = [
        outbox.attach(tell),
        environment.observe((report) => tell({ type: 'report', report })),
      ];
      return () => undo.forEach((detach) => detach());
    },
  };
}

export interface SenderMachine extends WithInput<typeof senderChart, SenderInput> {}

/**
 * A durable outbox to spawn or invoke in your own machine. Send it `{ type: 'send', to, payloads }`;
 * it answers `sender.queued` at the commit, then `sender.sent`, `sender.failed` or `sender.parked`.
 * It also takes `link.up`, `link.down` and `stop`, and is done once a `stop` has finished.
 */
export const senderMachine: SenderMachine = withInput(senderChart, bind);
