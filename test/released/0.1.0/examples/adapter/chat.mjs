import { defineAdapter, PlatformMessageRejectedError } from 'hawser';
import { websocket } from 'hawser/transports';
import { z } from 'zod';

export default defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  schema: z.object({ url: z.url(), token: z.string() }),
  create({ config, ingress }) {
    const headers = { authorization: `Bearer ${config.token}` };
    return {
      // Each attempt is offered the stored cursor, so the server replays what was missed.
      transport: websocket({
        url: ({ cursor = '0' }) => `${config.url}/events?after=${encodeURIComponent(cursor)}`,
        headers,
      }),

      receive(frame) {
        const { id, room, user, text } = JSON.parse(String(frame.data));
        if (user === 'bot') return ingress.advance({ cursor: id });
        const message = { id, conversation: { id: room }, author: { id: user }, text };
        return ingress.admit(message, { cursor: id });
      },

      async send({ conversation, payload, signal }) {
        const body = JSON.stringify({ room: conversation.id, text: payload.text });
        const response = await fetch(`${config.url}/send`, {
          method: 'POST',
          headers,
          body,
          signal,
        });
        const answer = await response.text();
        if (response.ok) return answer;
        const problem = `The chat server answered ${response.status}.`;
        // After a 5xx the message may have been posted. A plain error says that nobody knows.
        if (response.status >= 500) throw new Error(problem);
        throw new PlatformMessageRejectedError(problem, { retryable: response.status === 429 });
      },
    };
  },
});
