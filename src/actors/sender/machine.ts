import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import type { Clock } from '../../core/clock.ts';
import {
  monotonicClockSchema,
  nonBlank,
  OptionsError,
  parseOptions,
  port,
  checkKeys,
  strictOptions,
} from '../../core/options.ts';
import type { ChannelMessageAdapter, UnknownPolicy } from '../../core/outbound.ts';
import type { SenderReport } from '../../core/reports.ts';
import type { Store } from '../../core/store.ts';
import {
  senderChart,
  type SenderCommand,
  type SenderPorts,
  type SenderTag,
  type SendRequest,
} from '../../machines/sender.ts';
import { checkMessageAdapter, unknownPolicySchema } from '../../messages/message-adapter.ts';
import type { Composable, TagCheck } from '../composable-type.ts';
import { answer, composeQueue } from '../queue/composable.ts';
import { createEnvironment } from '../queue/environment.ts';
import { stopTimeoutSchema } from '../queue/settings.ts';
import { backlogSchema, replyToSchema, retentionSchema } from '../queue/settings.ts';
import type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
import { prepare } from './admission.ts';
import { createSendServices } from './outbox.ts';
import { createOutboxPorts } from './ports.ts';
import { sendingSchema, type SendingOptions } from './settings.ts';

/** The input of `senderMachine`. */
export interface SenderInput {
  store: Store;
  /** Its `id` is the channel under which the outbox is stored. Keep credentials in its closures. */
  adapter: ChannelMessageAdapter<never>;
  /** Default `default`. */
  accountId?: string | undefined;
  /** Is sent every report that the actor emits. */
  replyTo?: AnyActorRef | undefined;
  /** With `false`, nothing is sent until a `link.up` event. Default true. */
  online?: boolean | undefined;
  /** Overrides the adapter's policy for a send that may or may not have arrived. */
  onUnknown?: UnknownPolicy | undefined;
  /** How stored messages are sent. Default: 8 attempts, waiting from 1 second to 10 minutes. */
  sending?: SendingOptions | undefined;
  /** How long `stop` may spend on sending what is due, in milliseconds. Default 10000. */
  stopTimeoutMs?: number | undefined;
  /** How long finished ids and dead letters are kept. Default: 30 days. */
  retention?: RetentionOptions | undefined;
  /** Bounds on unfinished work. Default: 1,000,000 rows and 1 GiB. */
  backlog?: BacklogOptions | undefined;
  /** Tells the time. Timers come from the actor system. */
  clock?: Clock | undefined;
}

export const senderShape = {
  store: port<Store>('a store, such as sqliteStore({ path })', 'queue'),
  adapter: z.custom<ChannelMessageAdapter>(
    (value) => value instanceof Object,
    'must be a message adapter',
  ),
  accountId: nonBlank.default('default'),
  onUnknown: unknownPolicySchema.optional(),
  sending: sendingSchema,
  stopTimeoutMs: stopTimeoutSchema,
  retention: retentionSchema,
  backlog: backlogSchema,
  clock: monotonicClockSchema,
};

const schema = strictOptions({
  ...senderShape,
  replyTo: replyToSchema,
  online: z.boolean().default(true),
});

const SEND_KEYS = Object.keys({
  type: true,
  to: true,
  payloads: true,
  deliveryIntentId: true,
  threadId: true,
  replyToId: true,
  silent: true,
  bestEffort: true,
  expiresAt: true,
} satisfies Record<keyof SendRequest, true>);

function bind(input: SenderInput): SenderPorts {
  const { store, accountId, replyTo, ...settings } = parseOptions('senderMachine', schema, input);
  const { adapter, clock } = settings;
  checkMessageAdapter('senderMachine: adapter', adapter);
  const environment = createEnvironment<SenderReport>({ clock });
  const queue = store.queue({ channel: adapter.id, accountId, direction: 'out' });
  const ports = createOutboxPorts({
    ...settings,
    queue,
    environment,
    sendServices: createSendServices(store, clock),
    cfg: undefined,
  });
  const outbox = ports.outbox();

  async function send(request: SendRequest): Promise<void> {
    const { deliveryIntentId: id = outbox.services.nextKey(), to } = request;
    try {
      checkKeys('send', request, SEND_KEYS, 'all');
      const { row } = await prepare(outbox, request, id);
      if (!row) throw new OptionsError('The batch has nothing to show. Give a payload some text.');
      const result = await outbox.offers.offer({ row });
      const duplicate = result !== 'accepted';
      environment.report(answer(request, { type: 'sender.queued', id, to, duplicate }));
    } catch (thrown) {
      const error = environment.toFault(thrown);
      environment.report(answer(request, { type: 'sender.refused', id, to, error }));
    }
  }

  return {
    ...ports,
    replyTo,
    send: (request) => void send(request),
    attach(listener) {
      const detach = ports.attach(listener);
      const unsubscribe = environment.observe((report) => listener({ type: 'report', report }));
      return () => {
        detach();
        unsubscribe();
      };
    },
  };
}

/** The type of `senderMachine`. */
export type SenderMachine = Composable<SenderInput, SenderCommand, SenderReport, SenderTag> &
  TagCheck<SenderCommand, SenderReport, SenderTag>;

/**
 * A durable outbox to spawn or invoke in your own machine. Send it `{ type: 'send', to, payloads }`;
 * it answers `sender.queued` at the commit, then `sender.sent`, `sender.failed` or `sender.parked`.
 * It also takes `link.up`, `link.down` and `stop`, and is done once a `stop` has finished.
 */
export const senderMachine = composeQueue(senderChart, bind, {
  name: 'senderMachine',
  keeps: 'online',
  resume: (tags, online) => ({
    input: { online },
    commands: tags.includes('stopping') ? ['stop'] : [],
  }),
  progressOf(type, { tags }) {
    if (type === 'send') return 'answered';
    if (type === 'stop') return tags.has('stopped') ? {} : 'waiting';
    return type === 'link.up' || type === 'link.down' ? {} : undefined;
  },
}) as SenderMachine;
