import { createEndpoint } from 'hawser';
import { sse, websocket } from 'hawser/transports';
import { FIRST_WAIT_MS, JITTER_MS, LONGEST_WAIT_MS, resuming, SILENCE_MS } from './tuning.mjs';

const BEST = {
  reconnect: {
    initialIntervalMs: FIRST_WAIT_MS,
    maxIntervalMs: LONGEST_WAIT_MS,
    jitterMs: JITTER_MS,
  },
  dataTimeoutMs: SILENCE_MS,
};

function open(transport, { isTuned, onText }) {
  const endpoint = createEndpoint({ name: 'feed', transport, ...(isTuned && BEST) });
  endpoint.messages$.subscribe((frame) => onText(frame.data));
  void endpoint.start();
  return endpoint.stop;
}

export function overWebSocket(client) {
  const url = `ws://${client.address}`;
  return open(websocket({ url: client.isTuned ? resuming(url, client.lastSeen) : url }), client);
}

export function overSse(client) {
  return open(sse({ url: `http://${client.address}` }), client);
}
