export {
  HawserError,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from './core/errors.ts';
export { PermanentError } from './core/permanent-error.ts';
export {
  defineAdapter,
  type AdapterDefinition,
  type AdapterSpec,
  type InstanceConfig,
} from './adapter-kit/define-adapter.ts';
export { expandEndpointConfigs, type EndpointConfig } from './adapter-kit/expand-endpoints.ts';
export * from './actors/endpoint/index.ts';

export { createRuntime, type Runtime } from './actors/runtime/index.ts';
export { createRouter } from './actors/router/index.ts';
export type { JsonState, Middleware, Router } from './actors/router/types.ts';
export type { ContentOptions } from './actors/content/lookups.ts';
export type { ReloadResult, RuntimeReport } from './actors/runtime/events.ts';
export type { ReloadOptions, RuntimeOptions } from './actors/runtime/options.ts';
export type {
  Admission,
  DispatchedEvent,
  RuntimeForgetOptions,
  RuntimeSendOptions,
} from './actors/runtime/outside/types.ts';
export type { AccountStatus, RuntimeStatus } from './actors/runtime/status.ts';
export type {
  EventHandler,
  Handlers,
  MessageHandler,
  Turn,
  TurnHandler,
} from './actors/turns/types.ts';
export type { Control, ControlHandler } from './actors/turns/types.ts';
export type {
  ReplyOptions,
  SendOptions,
  SendToOptions,
  StreamOptions,
} from './actors/turns/options.ts';
export type {
  AnswerEvent,
  AppEvent,
  Attachment,
  ChatEvent,
  FailureEvent,
  TimerEvent,
  TurnEvent,
  TurnMessage,
  UndeliveredEvent,
} from './actors/turns/events.ts';
export type { Address } from './actors/turns/address.ts';
export type { Content, EditContent, SentContent, Target } from './messages/content.ts';
export { escapeMarkdown } from './messages/escape-markdown.ts';
export type { OutboundFile } from './messages/files.ts';
export type { AskOptions } from './actors/turns/questions/choices.ts';
export type { DispatchResult } from './actors/turns/result.ts';
export type { SharedData, StepContext } from './actors/turns/types.ts';
export type { When } from './actors/turns/timers/when.ts';
export type {
  AdapterContext,
  AdapterEndpoint,
  AdapterIngress,
  AdapterInstance,
  CursorMove,
} from './core/adapter.ts';
export type {
  EndpointHistory,
  HistoryPage,
  HistoryRequest,
  MissedMessage,
} from './core/history.ts';
export type {
  Author,
  Command,
  Conversation,
  EndpointRef,
  InboundEvent,
  InboundMessage,
  Message,
  Segment,
} from './core/message.ts';
export type {
  ContentFailure,
  ContentReference,
  ContentResult,
  EndpointContentPort,
  ForwardEntry,
  MediaRef,
  MessageRef,
  ResolvedMessage,
  ResolveOptions,
} from './core/content.ts';
export type { MarkdownBlock, MarkdownInline, MarkdownRenderer } from './core/markdown.ts';
export type { Clock } from './core/clock.ts';
export type { Logger } from './core/logger.ts';
export type { Store } from './core/store.ts';

export {
  ingressMachine,
  type IngressInput,
  type IngressMachine,
} from './actors/ingress/machine.ts';
export { senderMachine, type SenderInput, type SenderMachine } from './actors/sender/machine.ts';
export type { IngressCommand, IngressTag } from './machines/ingress.ts';
export type { SenderCommand, SenderTag } from './machines/sender.ts';
export type { Fault, IngressReport, SenderReport } from './core/reports.ts';
export type {
  Button,
  ChannelMessageAdapter,
  MessageReceipt,
  OutboundPayload,
} from './core/outbound.ts';
export { defineChannelMessageAdapter } from './messages/message-adapter.ts';
export { createMessageReceiptFromOutboundResults } from './messages/receipt.ts';
