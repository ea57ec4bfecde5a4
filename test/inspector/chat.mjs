// A small adapter for these tests and the commands that they run. Frames are JSON messages, and a
// send is a POST, whose refusals it repeats word for word, as a careless adapter would.
import { defineAdapter, PlatformMessageRejectedError } from 'hawser';
import { websocket } from 'hawser/transports';

export default defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  create: ({ config: { url, api, token = 'none' }, ingress }) => ({
    transport: websocket({ url, headers: { authorization: `Bearer ${String(token)}` } }),
    reconnect: { initialIntervalMs: 50, maxIntervalMs: 200 },
    receive: (frame) => ingress.admit(JSON.parse(frame.data)),
    message: {
      id: 'chat',
      limits: { text: { max: 40, unit: 'utf16' } },
      send: {
        async text({ to, text, conversation, signal }) {
          const body = JSON.stringify({ to, text, kind: conversation?.kind });
          const response = await fetch([api, token].join('/'), { method: 'POST', body, signal });
          const words = await response.text();
          if (response.status === 500) throw new Error(words);
          if (response.status === 429) {
            const limit = {
              retryAfterMs: 600_000,
              scope: to === 'all' ? 'account' : 'destination',
            };
            throw new PlatformMessageRejectedError(words, { retryable: true, ...limit });
          }
          if (!response.ok) {
            throw new PlatformMessageRejectedError(words, { retryable: response.status === 503 });
          }
          return { receipt: { platformMessageIds: [words], parts: [], sentAt: Date.now() } };
        },
      },
    },
  }),
});
