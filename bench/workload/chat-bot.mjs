// A whole runtime on the chat server: it counts each conversation's turns and replies with the count.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { WebSocket } from 'ws';
import { startServer } from './far-end.mjs';

const COMMIT_DEADLINE_MS = 60_000;

/** Replies have a socket of their own, as with a platform's web API. */
async function connectSender(url) {
  const socket = new WebSocket(`${url}/replies`);
  const waiting = new Map();
  let calls = 0;
  socket.on('message', (data) => {
    const { call, id } = JSON.parse(data);
    waiting.get(call)(id);
    waiting.delete(call);
  });
  await once(socket, 'open');
  return ({ conversation, payload }) =>
    new Promise((resolve) => {
      waiting.set(++calls, resolve);
      socket.send(JSON.stringify({ call: calls, room: conversation.id, text: payload.text }));
    });
}

export async function startChatBot({ path, concurrency, retention, link, logger, ...traffic }) {
  const server = await startServer(new URL('chat-server.mjs', import.meta.url), traffic);
  const send = await connectSender(server.url);
  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create: ({ ingress }) => ({
      ...link,
      transport: websocket({ url: ({ cursor = '-1' }) => `${server.url}/events?after=${cursor}` }),
      receive(frame) {
        const { id, room, text } = JSON.parse(frame.data);
        const cursor = text.slice(0, text.indexOf(' '));
        return ingress.admit({ id, conversation: { id: room }, text }, { cursor });
      },
      send,
    }),
  });
  const store = sqliteStore({ path });
  const runtime = createRuntime({
    store,
    adapters: [chat()],
    concurrency,
    sending: { concurrency },
    retention,
    logger,
    onMessage({ text }, turn) {
      const count = (turn.state?.count ?? 0) + 1;
      // State is never pruned, so a conversation that ends deletes its own.
      turn.state = count === traffic.turns ? undefined : { count };
      turn.reply(`${parseInt(text)} ${count}`);
    },
  });
  await runtime.start();

  return {
    /** Lets the messages come, and resolves once the last receipt is committed. */
    async converse() {
      server.tell('begin');
      await server.next();
      const outbox = store.queue({ channel: 'chat', accountId: 'default', direction: 'out' });
      const deadline = performance.now() + COMMIT_DEADLINE_MS;
      for (;;) {
        const { backlog, completed, failed } = await outbox.count({});
        if (backlog === 0 && failed === 0 && completed > 0) return;
        if (failed > 0 || performance.now() > deadline)
          throw new Error(`${backlog + failed} replies have no stored receipt.`);
        await sleep(1);
      }
    },

    /** Ends the process with the server's complaint if a reply was repeated or out of order. */
    async stopAndVerify() {
      await runtime.stop();
      server.tell('verify');
      return server.next();
    },
  };
}
