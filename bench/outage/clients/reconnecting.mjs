// partysocket is a fork of reconnecting-websocket, and takes the same options.
import { WebSocket } from 'ws';
import { drawJitterMs, FIRST_WAIT_MS, LONGEST_WAIT_MS, resuming, SILENCE_MS } from './tuning.mjs';

/** `ws` reports a close during the handshake as an error, which ends the process if nobody listens. */
class HeardWebSocket extends WebSocket {
  constructor(...args) {
    super(...args);
    this.on('error', () => {});
  }
}

function withDefaults(Socket, { address, onText }) {
  const socket = new Socket(`ws://${address}`, [], { WebSocket });
  socket.addEventListener('message', ({ data }) => onText(data));
  return () => socket.close();
}

function tuned(Socket, { address, onText, lastSeen }) {
  const jitterMs = drawJitterMs();
  const socket = new Socket(resuming(`ws://${address}`, lastSeen), [], {
    WebSocket: HeardWebSocket,
    minReconnectionDelay: FIRST_WAIT_MS + jitterMs,
    maxReconnectionDelay: LONGEST_WAIT_MS + jitterMs,
    reconnectionDelayGrowFactor: 2,
  });
  // No option watches a link, so the application does.
  let watchdog;
  socket.addEventListener('open', () => {
    watchdog = setTimeout(() => socket.reconnect(), SILENCE_MS);
  });
  socket.addEventListener('close', () => clearTimeout(watchdog));
  socket.addEventListener('message', ({ data }) => {
    watchdog.refresh();
    onText(data);
  });
  return () => {
    clearTimeout(watchdog);
    socket.close();
  };
}

export const openerOf = (Socket) => (client) =>
  (client.isTuned ? tuned : withDefaults)(Socket, client);
