// `load()` gives the function that opens one client, which in turn gives the function that stops it.
// A process loads only the library that it runs.

async function reconnecting(library) {
  const { openerOf } = await import('./clients/reconnecting.mjs');
  return openerOf((await import(library)).default);
}

export const contestants = {
  'hawser-ws': {
    label: 'Hawser, WebSocket',
    load: async () => (await import('./clients/hawser.mjs')).overWebSocket,
  },
  partysocket: { label: 'partysocket', load: () => reconnecting('partysocket/ws') },
  'reconnecting-websocket': {
    label: 'reconnecting-websocket',
    load: () => reconnecting('reconnecting-websocket'),
  },
  'hawser-sse': {
    label: 'Hawser, SSE',
    load: async () => (await import('./clients/hawser.mjs')).overSse,
  },
  eventsource: {
    label: 'eventsource',
    load: async () => (await import('./clients/eventsource.mjs')).open,
  },
};
