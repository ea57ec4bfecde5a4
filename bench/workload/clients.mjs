// Two ways to hold a WebSocket and hear its text, each with its defaults.
import { once } from 'node:events';
import { createEndpoint } from 'hawser';
import { websocket } from 'hawser/transports';
import { WebSocket } from 'ws';

export const clients = {
  async hawser(url, onText) {
    const endpoint = createEndpoint({ name: 'feed', transport: websocket({ url }) });
    endpoint.messages$.subscribe((frame) => onText(frame.data));
    await endpoint.start();
    return endpoint;
  },

  async ws(url, onText) {
    const socket = new WebSocket(url);
    socket.on('message', (/** @type {Buffer} */ data) => onText(data.toString()));
    await once(socket, 'open');
    return socket;
  },
};
