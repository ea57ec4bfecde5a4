/** `hawser/endpoint` on Node, Bun and Deno. Its declarations are those of `endpoint.browser.ts`. */
import './actors/endpoint/node-host.ts';

export * from './actors/endpoint/portable.ts';
export { sse } from './transports/sse.ts';
export { websocket } from './transports/websocket.ts';
