export type { NetworkOptions, TlsOptions } from '../core/network.ts';
export type { PerAttempt } from './address.ts';
export { sse, type SseOptions } from './sse.ts';
export { websocket, type WebSocketOptions } from './websocket.ts';
export { longPoll, type LongPollOptions, type Poll, type PollResult } from './long-poll.ts';
export { webhook, type WebhookOptions } from './webhook/index.ts';
export { createWebhookMount, type WebhookMount } from './webhook/mount.ts';
export { WebhookRefusal, type WebhookRequest, type WebhookVerifier } from './webhook/request.ts';
export type { SignatureOptions } from './webhook/signatures.ts';
