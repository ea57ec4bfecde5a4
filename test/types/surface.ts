import { expectTypeOf } from 'expect-type';
import { createEndpoint, createRuntime, endpointMachine, type Runtime, type Store } from 'hawser';
import { ntfy } from 'hawser/adapters/ntfy';
import { createSender, sendDurableMessageBatch } from 'hawser/channels';
import type { ChannelMessageAdapter, IngressQueue } from 'hawser/channels';
import { toJson } from 'hawser/charts';
import { serveHealth } from 'hawser/health';
import { createOperator, serveInspector } from 'hawser/inspector';
import { postgresStore } from 'hawser/postgres';
import { websocket } from 'hawser/transports';

declare const url: string;
declare const adapter: ChannelMessageAdapter;
declare const maybeText: string | undefined;
declare const maybeNumber: number | undefined;

// An option that is undefined takes its default, so an unset variable can be passed on as it is.
export const store = postgresStore({ url, schema: maybeText });
export const runtime = createRuntime({
  store,
  adapters: [ntfy({ url, topics: ['help'], name: maybeText, token: maybeText })],
  retryPolicy: { maxAttempts: maybeNumber },
  logger: undefined,
  onMessage: ({ text }, turn) => turn.reply({ text, replyToId: maybeText }, { quote: undefined }),
});
export const endpoint = createEndpoint({
  name: 'prices',
  transport: websocket({ url, maxFrameBytes: maybeNumber }),
  reconnect: { maxAttempts: maybeNumber },
  receive: undefined,
});
export const sender = createSender({ store, adapter, accountId: maybeText });

// What one subpath makes, the others take.
for (const host of [runtime, sender]) {
  const batch = { to: 'help', threadId: maybeText, payloads: [{ text: maybeText }] };
  await sendDurableMessageBatch({ runtime: host, channel: 'ntfy', ...batch });
}
export const servers = [await serveInspector(runtime), await serveHealth(runtime, { port: 0 })];
export const actorPage = await serveInspector(endpoint.actor);
export const overview = await createOperator(store).status();
export const chart = toJson(endpointMachine);

// The store port is not promised.
expectTypeOf<keyof Store>().toEqualTypeOf<'ingressQueue' | 'query' | 'close'>();
expectTypeOf<IngressQueue>().not.toHaveProperty('rows');
expectTypeOf<Runtime>().not.toHaveProperty('store');
