import { EventSource } from 'eventsource';
import { drawJitterMs, FIXED_WAIT_MS, SILENCE_MS } from './tuning.mjs';

function withDefaults({ address, onText }) {
  const source = new EventSource(`http://${address}`);
  source.addEventListener('message', ({ data }) => onText(data));
  return () => source.close();
}

/** Only the server can set its wait, and `fetch` is the one option that can do the rest. */
function tuned({ address, onText }) {
  let watchdog;
  const source = new EventSource(`http://${address}?retry=${FIXED_WAIT_MS + drawJitterMs()}`, {
    async fetch(url, init) {
      const request = new AbortController();
      init.signal.addEventListener('abort', () => request.abort());
      clearTimeout(watchdog);
      const response = await fetch(url, { ...init, signal: request.signal });
      // It gives up at any status but 200, and retries whatever is thrown.
      if (response.status >= 500) {
        await response.body.cancel();
        throw new Error(`HTTP ${response.status}`);
      }
      watchdog = setTimeout(() => request.abort(new Error('silent')), SILENCE_MS);
      return response;
    },
  });
  source.addEventListener('message', ({ data }) => {
    watchdog.refresh();
    onText(data);
  });
  return () => {
    clearTimeout(watchdog);
    source.close();
  };
}

export const open = (client) => (client.isTuned ? tuned : withDefaults)(client);
