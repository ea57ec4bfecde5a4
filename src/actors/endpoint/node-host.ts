/** Makes endpoints use Node's event loop. Every entry point but the browser's imports it. */
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { host } from './host.ts';
import { NodeAttempt } from './node-attempt.ts';

// Bun and Deno may run the first immediate after a timer without reading sockets in between.
host.afterReads = (callback) =>
  void setImmediate(JS_RUNTIME === 'node' ? callback : () => setImmediate(callback));
host.Attempt = NodeAttempt;
host.withMonotonic = withMonotonic;
host.network = {};
