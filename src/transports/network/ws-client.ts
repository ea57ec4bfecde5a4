/**
 * Bun answers every import of `ws` with a client of its own, which shows no socket: no watchdog,
 * size limit or back-pressure could be built on it. The package itself runs well on Bun, so there it
 * is loaded by its path.
 */
import { WebSocket } from 'ws';
import { ConnectionError } from '../../core/connection/failure.ts';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { requireInstalled } from '../../core/package-files.ts';

/** The constructor of the `ws` package. */
export function wsClient(): typeof WebSocket {
  if (JS_RUNTIME !== 'bun') return WebSocket;
  // A bundle may have the package inside it, and then the import is not Bun's.
  if ((requireInstalled('ws') as { WebSocket: unknown }).WebSocket !== WebSocket) return WebSocket;
  try {
    const manifest = requireInstalled.resolve('ws/package.json');
    return requireInstalled(manifest.replace(/package\.json$/, 'index.js')) as typeof WebSocket;
  } catch {
    // The first connection fails with `noSocket`.
    return WebSocket;
  }
}

/** For a client that does not show its socket. */
export function noSocket(): ConnectionError {
  return new ConnectionError(
    'invalid_address',
    "Bun's own version of ws hides its socket, which the watchdog and the limits need.",
    'Leave out the option "WebSocket". Beside a bundle made by "bun build", run "bun add ws".',
    { verdict: { kind: 'fatal' } },
  );
}
