export type { PerAttempt } from './address.ts';
export { sse, type SseOptions } from './sse.ts';
export { websocket, type WebSocketOptions } from './websocket.ts';
