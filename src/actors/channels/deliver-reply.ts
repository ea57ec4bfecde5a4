import { z } from 'zod';
import { parseOptions, strictOptions } from '../../core/options.ts';
import type { MessageReceipt, OutboundPayload, SendCapability } from '../../core/outbound.ts';
import type { DurableSendResult } from '../../messages/send-result.ts';
import { findOutbox, type ChannelRuntime } from './accounts.ts';
import { sendDurableMessageBatch } from './durable-send.ts';

/** Where an inbound message came from. Anything else in it is passed on untouched. */
export interface InboundContext {
  conversationId: string;
  messageId?: string | undefined;
  /** The idempotency key of a send, if the platform returns it. It identifies our own echo. */
  sourceId?: string | undefined;
  /** Where replies go. Default: `conversationId`. */
  to?: string | undefined;
  threadId?: string | undefined;
  /** The message that replies quote. Default: none. */
  replyToId?: string | undefined;
}

export interface ReplyInfo {
  /** Only a `final` reply is sent durably. */
  kind: 'final' | 'block' | 'tool';
}

/** Overrides of what the inbound context says. */
export interface DurableReplyOptions {
  /** Default: the context's `to`, or else its conversation. */
  to?: string | undefined;
  /** `null` means none. */
  replyToId?: string | null | undefined;
  /** `null` means none. */
  threadId?: string | null | undefined;
  /** Asks the platform not to notify anyone. Default false. */
  silent?: boolean | undefined;
  /** Makes the reply idempotent: a rerun with the same id does not send it again. */
  deliveryIntentId?: string | undefined;
}

export interface InboundReplyParams extends DurableReplyOptions {
  runtime: ChannelRuntime;
  channel: string;
  /** Default: the channel's only account, or else `default`. */
  accountId?: string | undefined;
  /** Gives the defaults for `to`, `replyToId` and `threadId`. */
  context?: Partial<InboundContext> | undefined;
  payload: OutboundPayload;
  /** Default: a final reply. */
  info?: ReplyInfo | undefined;
}

/** What became of one reply to an inbound message. */
export type InboundReplyResult =
  | { status: 'not_applicable' }
  | {
      status: 'unsupported';
      reason: 'missing_channel' | 'missing_target' | 'missing_outbound_handler';
    }
  | { status: 'unsupported'; reason: 'capability_mismatch'; capability: SendCapability }
  | { status: 'handled_visible'; receipt: MessageReceipt; result: DurableSendResult }
  | { status: 'handled_queued'; deliveryIntentId: string; result: DurableSendResult }
  | { status: 'handled_no_send'; result: DurableSendResult }
  | { status: 'failed'; error: unknown; sentBeforeError?: true; result: DurableSendResult };

export const durableReplyShape = {
  to: z.string().optional(),
  replyToId: z.string().nullish(),
  threadId: z.string().nullish(),
  silent: z.boolean().optional(),
  deliveryIntentId: z.string().optional(),
};

/** A blank channel or target is allowed here, because it is reported as `unsupported`. */
const schema = strictOptions({
  ...durableReplyShape,
  runtime: z.unknown(),
  channel: z.string().optional(),
  accountId: z.string().optional(),
  context: z.looseObject({}).optional(),
  payload: z.looseObject({}),
  info: z.looseObject({ kind: z.enum(['final', 'block', 'tool']) }).optional(),
});

function toReplyResult(result: DurableSendResult): InboundReplyResult {
  if (result.status === 'sent')
    return { status: 'handled_visible', receipt: result.receipt, result };
  if (result.status === 'queued')
    return { status: 'handled_queued', deliveryIntentId: result.deliveryIntentId, result };
  if (result.status === 'suppressed') return { status: 'handled_no_send', result };
  return {
    status: 'failed',
    error: result.error,
    ...(result.results.length > 0 && { sentBeforeError: true }),
    result,
  };
}

function unlessNull(
  given: string | null | undefined,
  fallback: string | undefined,
): string | undefined {
  return given === null ? undefined : (given ?? fallback);
}

/** Sends one final reply durably, if the channel has declared everything that the reply needs. */
export async function deliverInboundReplyWithMessageSendContext(
  params: InboundReplyParams,
): Promise<InboundReplyResult> {
  parseOptions('deliverInboundReplyWithMessageSendContext', schema, params);
  const { runtime, channel, accountId, context = {}, payload, silent, deliveryIntentId } = params;
  if ((params.info?.kind ?? 'final') !== 'final') return { status: 'not_applicable' };
  if (!channel?.trim()) return { status: 'unsupported', reason: 'missing_channel' };
  const to = params.to ?? context.to ?? context.conversationId;
  if (!to?.trim()) return { status: 'unsupported', reason: 'missing_target' };
  const outbox = findOutbox(params);
  if (!outbox) return { status: 'unsupported', reason: 'missing_outbound_handler' };

  const replyToId = unlessNull(params.replyToId, payload.replyToId ?? context.replyToId);
  const threadId = unlessNull(params.threadId, context.threadId);
  const needs: Partial<Record<SendCapability, unknown>> = {
    text: true,
    messageSendingHooks: true,
    media: payload.mediaUrls?.length,
    replyTo: replyToId,
    thread: threadId,
    silent,
  };
  const declared = outbox.platform.adapter.durableFinal?.capabilities ?? {};
  const capability = (Object.keys(needs) as SendCapability[]).find(
    (name) => needs[name] && declared[name] !== true,
  );
  if (capability) return { status: 'unsupported', reason: 'capability_mismatch', capability };

  const payloads = [{ ...payload, replyToId }];
  const batch = { to, payloads, replyToId, threadId, silent, deliveryIntentId };
  const account = { runtime, channel, accountId };
  const result = await sendDurableMessageBatch({ ...account, ...batch, durability: 'required' });
  return toReplyResult(result);
}
