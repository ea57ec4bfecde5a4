// An adapter for the demo's chat server. It knows the protocol, and nothing about failure.
import { defineAdapter } from 'hawser';
import { websocket } from 'hawser/transports';

export const chat = defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  create: ({ config, ingress }) => ({
    transport: websocket({ url: config.url.replace('http', 'ws') }),
    // Impatient, so that the demo is short.
    heartbeat: { intervalMs: 300 },
    reconnect: { initialIntervalMs: 100, maxIntervalMs: 400 },

    handshake: (link) => link.send(JSON.stringify({ after: Number(link.cursor ?? 0) })),

    receive(frame) {
      const { seq, room, text } = JSON.parse(frame.data);
      const id = String(seq);
      return ingress.admit({ id, conversation: { id: room }, text }, { cursor: id });
    },

    message: {
      id: 'chat',
      // The server drops a repeated key, so a send whose outcome is unknown can be made again.
      durableFinal: { idempotencyWindowMs: 3_600_000 },
      send: {
        async text({ to, text, idempotencyKey, signal }) {
          const body = JSON.stringify({ room: to, text, key: idempotencyKey });
          const response = await fetch(config.url, { method: 'POST', body, signal });
          const { id } = await response.json();
          const parts = [{ platformMessageId: id, kind: 'text', index: 0 }];
          return { receipt: { platformMessageIds: [id], parts, sentAt: Date.now() } };
        },
      },
    },
  }),
});
