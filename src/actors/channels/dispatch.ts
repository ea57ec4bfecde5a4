import { z } from 'zod';
import { HawserError, messageOf } from '../../core/errors.ts';
import { callable, parseOptions, strictOptions } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import { filterPayload } from '../sender/admission.ts';
import { accountShape, findOutbox, sendServicesOf, type ChannelRuntime } from './accounts.ts';
import { deliverInboundReplyWithMessageSendContext, durableReplyShape } from './deliver-reply.ts';
import type { DurableReplyOptions, InboundContext, ReplyInfo } from './deliver-reply.ts';
import type { TurnAdoptionLifecycle } from './drain.ts';

/** How a channel delivers the replies to one inbound message. */
export interface ReplyDelivery {
  /** The channel's own way to send. With `durable`, it gets only the replies that are not final. */
  deliver(payload: OutboundPayload, info: ReplyInfo): unknown;
  /** Returning `null` suppresses the reply. */
  preparePayload?:
    | ((
        payload: OutboundPayload,
        info: ReplyInfo,
      ) => OutboundPayload | null | Promise<OutboundPayload | null>)
    | undefined;
  /** Sends final replies through the outbox. A `deliveryIntentId` is numbered for each reply after the first. */
  durable?: boolean | DurableReplyOptions | undefined;
  /** Called for each reply that was sent, or stored to be sent. */
  onDelivered?:
    ((payload: OutboundPayload, info: ReplyInfo, result: unknown) => unknown) | undefined;
  /** Called for each reply that was not delivered. Without it, the dispatch rejects. */
  onError?: ((error: unknown, info: ReplyInfo) => unknown) | undefined;
}

export interface ReplyProducerInput<Context> {
  context: Context;
  /** Delivers one reply, after those before it. Default: a final one. */
  reply: (payload: OutboundPayload, info?: ReplyInfo) => Promise<void>;
  turnAdoptionLifecycle: TurnAdoptionLifecycle | undefined;
}

/** What `dispatchChannelInboundReply` takes. */
export interface DispatchParams<Context extends InboundContext, Result> {
  runtime: ChannelRuntime;
  channel: string;
  /** Default: the channel's only account, or else `default`. */
  accountId?: string | undefined;
  context: Context;
  /** Records the inbound event on the application's side. If it throws, nothing is produced. */
  recordInbound?: ((context: Context) => unknown) | undefined;
  produceReplies(input: ReplyProducerInput<Context>): Result | Promise<Result>;
  delivery: ReplyDelivery;
  /** Passed to the producer, and adopted if the message is an echo. Default: none. */
  turnAdoptionLifecycle?: TurnAdoptionLifecycle | undefined;
}

/** What the producer returned, or a note that the message was dropped as our own echo. */
export type DispatchResult<Result> =
  | { dispatched: true; dispatchResult: Result }
  | { dispatched: false; admission: { kind: 'drop'; reason: 'outbound-echo' } };

const callback = callable().optional();
const schema = strictOptions({
  ...accountShape,
  context: z.looseObject({ conversationId: z.string() }),
  recordInbound: callback,
  produceReplies: callable(),
  delivery: strictOptions({
    deliver: callable(),
    preparePayload: callback,
    durable: z.union([z.boolean(), strictOptions(durableReplyShape)]).optional(),
    onDelivered: callback,
    onError: callback,
  }),
  turnAdoptionLifecycle: z.looseObject({ onAdopted: callable() }).optional(),
});

/** Checks for an echo, records the event, runs the producer, and delivers each reply in order. */
export async function dispatchChannelInboundReply<Context extends InboundContext, Result>(
  params: DispatchParams<Context, Result>,
): Promise<DispatchResult<Result>> {
  parseOptions('dispatchChannelInboundReply', schema, params);
  const { runtime, channel, context, delivery, turnAdoptionLifecycle } = params;
  // Echoes are on record under the account that sent them, which need not be `default`.
  const accountId = params.accountId ?? findOutbox(params)?.platform.accountId;
  const { echo, hooks } = sendServicesOf(runtime);
  const { conversationId, messageId, sourceId } = context;
  if (echo.isRecent({ channel, accountId, conversationId, messageId, sourceId })) {
    await turnAdoptionLifecycle?.onAdopted();
    return { dispatched: false, admission: { kind: 'drop', reason: 'outbound-echo' } };
  }
  await params.recordInbound?.(context);

  let finals = 0;

  /** Calls the channel's own `deliver`, with the same hooks around it as a durable send has. */
  async function deliverDirectly(given: OutboundPayload, info: ReplyInfo): Promise<void> {
    const target = { channel, accountId: accountId ?? 'default', to: context.to ?? conversationId };
    const filtered = await filterPayload(
      hooks.modifiers(),
      { ...target, threadId: context.threadId },
      given,
    );
    if ('reason' in filtered) return;
    const { payload } = filtered;
    const [outcome] = await Promise.allSettled([(async () => delivery.deliver(payload, info))()]);
    const error = outcome.status === 'rejected' ? messageOf(outcome.reason) : undefined;
    const event = { ...target, content: payload.text ?? '', success: error === undefined, error };
    await Promise.allSettled(hooks.observers().map(async (observer) => observer(event)));
    if (outcome.status === 'rejected') throw outcome.reason;
    await delivery.onDelivered?.(payload, info, outcome.value);
  }

  async function deliver(given: OutboundPayload, info: ReplyInfo): Promise<void> {
    const payload = delivery.preparePayload ? await delivery.preparePayload(given, info) : given;
    if (payload === null) return;
    if (!delivery.durable || info.kind !== 'final') return deliverDirectly(payload, info);

    const options = delivery.durable === true ? {} : delivery.durable;
    const deliveryIntentId =
      finals++ > 0 && options.deliveryIntentId
        ? `${options.deliveryIntentId}.${finals}`
        : options.deliveryIntentId;
    const result = await deliverInboundReplyWithMessageSendContext({
      ...options,
      deliveryIntentId,
      runtime,
      channel,
      accountId,
      context,
      payload,
      info,
    });
    if (result.status === 'failed') throw result.error;
    if (result.status === 'unsupported') {
      const why = 'capability' in result ? `${result.reason}: ${result.capability}` : result.reason;
      throw new HawserError(
        'durable_unsupported',
        `The reply cannot be sent durably (${why}).`,
        'Declare it in the adapter, or turn "durable" off.',
      );
    }
    if (result.status !== 'handled_no_send') await delivery.onDelivered?.(payload, info, result);
  }

  const deliveries: Promise<void>[] = [];
  function reply(payload: OutboundPayload, info: ReplyInfo = { kind: 'final' }): Promise<void> {
    const delivered = Promise.allSettled([deliveries.at(-1)])
      .then(() => deliver(payload, info))
      .catch(async (error: unknown) => {
        if (!delivery.onError) throw error;
        await delivery.onError(error, info);
      });
    // The dispatch itself reports a failure, even if the producer does not wait.
    delivered.catch(() => {});
    deliveries.push(delivered);
    return delivered;
  }

  try {
    const dispatchResult = await params.produceReplies({ context, reply, turnAdoptionLifecycle });
    await Promise.all(deliveries);
    return { dispatched: true, dispatchResult };
  } finally {
    await Promise.allSettled(deliveries);
  }
}
