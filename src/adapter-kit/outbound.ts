/** Builds a message adapter: its send methods, its receipts and the capabilities that it declares. */
import type { ChannelMessageAdapter, MessageReceipt, PartPayload } from '../core/outbound.ts';
import type { SendContext, SendResult } from '../core/outbound.ts';
import {
  createMessageReceiptFromOutboundResults,
  type ReceiptParams,
} from '../messages/receipt.ts';

/** The capabilities that cannot be inferred from an adapter's methods. */
interface Features {
  /** The options of a send that the platform honours. */
  honours?: readonly ('silent' | 'replyTo' | 'thread')[];
  /** The source is acknowledged once an event is stored. */
  acknowledges?: boolean;
  /** Declares `live.finalizer.capabilities.previewReceipt`. */
  previewReceipt?: boolean;
}

/**
 * Adds the capability blocks to `adapter`. Each send method, and `reconcileUnknownSend`, declares
 * itself. An `edit` is all that the runtime needs to stream a draft and finalize it.
 */
export function withCapabilities(
  { honours = [], acknowledges, previewReceipt }: Features,
  adapter: ChannelMessageAdapter,
): ChannelMessageAdapter {
  const { send, live, durableFinal } = adapter;
  const declared = [
    ...(['text', 'media', 'poll', 'payload'] as const).filter((kind) => kind in send),
    ...honours,
    'messageSendingHooks',
    ...(durableFinal?.reconcileUnknownSend ? ['reconcileUnknownSend'] : []),
  ];
  const capabilities = Object.fromEntries(declared.map((name) => [name, true]));
  const result = { ...adapter, durableFinal: { ...durableFinal, capabilities } };
  if (adapter.edit) {
    const finalizer = { finalEdit: true, normalFallback: true };
    result.live = {
      ...live,
      capabilities: { draftPreview: true, previewFinalization: true },
      finalizer: { capabilities: previewReceipt ? { ...finalizer, previewReceipt } : finalizer },
    };
  }
  if (acknowledges) {
    const policy = 'after_receive_record';
    result.receive = { defaultAckPolicy: policy, supportedAckPolicies: [policy] };
  }
  return result;
}

/** The `text`, `media` and `payload` methods, for a platform where one function can send any of them. */
export function sendMethods(
  send: (context: SendContext, payload: PartPayload) => Promise<SendResult>,
): ChannelMessageAdapter['send'] {
  return {
    text: (context) => send(context, {}),
    media: (context) => send(context, { mediaUrls: [context.mediaUrl] }),
    payload: (context) => send(context, context.payload),
  };
}

/** The result of a send that the platform accepted under these ids. With no id, it counts as unknown. */
export function accepted(
  messageIds: readonly (string | undefined)[],
  details: Omit<ReceiptParams, 'results'> = {},
): { receipt: MessageReceipt } {
  const results = messageIds.map((messageId) => ({ messageId }));
  return { receipt: createMessageReceiptFromOutboundResults({ results, ...details }) };
}
