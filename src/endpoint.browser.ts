/** `hawser/endpoint` in a browser, and its declarations everywhere. Nothing here may need Node or its types. */
export type { PerAttempt } from './transports/address.ts';
export { sse } from './transports/browser/sse.ts';
export { websocket, type WebSocketOptions } from './transports/browser/websocket.ts';
export type { SseOptions } from './transports/sse-client.ts';
// Last, because the bundle then compresses better.
export * from './actors/endpoint/portable.ts';
