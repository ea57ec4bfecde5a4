/** An inbox or an outbox around someone else's SDK. These functions run the same actors as the runtime. */
export {
  createChannelIngressMonitor,
  type AdmitResult,
  type IngressMonitor,
  type IngressMonitorOptions,
} from './monitor.ts';
export type {
  ClaimErrorKind,
  IngressFacts,
  PayloadCodec,
  RawEventPayload,
} from './payload-codec.ts';
export {
  bindIngressLifecycleToReplyOptions,
  createChannelIngressDrain,
  openChannelIngressDrain,
} from './drain.ts';
export type {
  IngressDrain,
  IngressDrainOptions,
  OpenIngressDrainOptions,
  TurnAdoptionLifecycle,
} from './drain.ts';
export {
  IngressAdoptionLostError,
  type DeliveryResult,
  type IngressLifecycle,
} from '../ingress/lifecycle.ts';
export type { DrainOptions, RetryPolicy } from '../ingress/settings.ts';
export type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
export { IngressBacklogFullError } from '../../core/ingress-queue.ts';
export type {
  DeadLetter,
  EnqueueResult,
  IngressClaim,
  IngressQueue,
  IngressRecord,
} from '../../core/ingress-queue.ts';

export {
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from '../../core/errors.ts';
export type {
  AckPolicy,
  ChannelMessageAdapter,
  MessageReceipt,
  OutboundPayload,
  ReceiptPart,
  ReconcileContext,
  Reconciliation,
  SendContext,
  SendResult,
} from '../../core/outbound.ts';
export { defineChannelMessageAdapter } from '../../messages/message-adapter.ts';
export {
  createChannelMessageAdapterFromOutbound,
  type OutboundAdapter,
} from '../../messages/from-outbound.ts';
export {
  verifyChannelMessageAdapter,
  type AdapterProofs,
  type Verification,
} from '../../messages/verify-adapter.ts';
export {
  createMessageReceiptFromOutboundResults,
  type OutboundResult,
} from '../../messages/receipt.ts';
export type {
  DurableSendResult,
  PayloadOutcome,
  SuppressionReason,
} from '../../messages/send-result.ts';
export type { MessageHooks, MessageSendingHook, MessageSentHook } from '../sender/hooks.ts';
export type { ChannelRuntime } from './accounts.ts';
export { createSender, type Sender, type SenderOptions } from './sender.ts';
export { sendDurableMessageBatch, withDurableMessageSendContext } from './durable-send.ts';
export type { DurableSendContext, DurableSendParams } from './durable-send.ts';
export {
  discardFailedSend,
  getDurableSend,
  listFailedSends,
  retryFailedSend,
  waitForDurableSend,
  type FailedSend,
} from './stored-sends.ts';

export { isRecentOutboundMessageIdentity, recordOutboundMessageIdentity } from './echo.ts';
export { chunkText } from '../../messages/chunk.ts';
export { sanitizeForPlainText } from '../../messages/plain-text.ts';

export {
  createLivePreview,
  type LiveDelivery,
  type LivePreview,
  type LivePreviewParams,
} from './live-preview.ts';
export {
  resolveChannelDraftStreamingChunking,
  type DraftChunking,
} from '../../messages/draft-chunking.ts';

export {
  dispatchChannelInboundReply,
  type DispatchParams,
  type DispatchResult,
  type ReplyDelivery,
} from './dispatch.ts';
export {
  deliverInboundReplyWithMessageSendContext,
  type InboundContext,
  type InboundReplyResult,
} from './deliver-reply.ts';
export {
  createMessageReceiveContext,
  type MessageReceiveContext,
} from '../../messages/receive-context.ts';
export {
  createMessageTool,
  type MessageTool,
  type MessageToolArguments,
  type MessageToolResult,
} from './message-tool.ts';
