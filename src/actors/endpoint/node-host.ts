/** Gives endpoints Node's event loop, and what only Node needs. Every entry point but the browser's imports it. */
import { describeError } from '../../core/errors.ts';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { containedView } from '../contain.ts';
import { attempts } from './attempt.ts';
import { host } from './host.ts';
import { NodeAttempt } from './node-attempt.ts';

// Bun and Deno may run the first immediate after a timer without reading sockets in between.
host.afterReads = (callback) =>
  void setImmediate(JS_RUNTIME === 'node' ? callback : () => setImmediate(callback));
attempts.Class = NodeAttempt;
host.withMonotonic = withMonotonic;
host.containedView = containedView;
host.describeError = describeError;
host.network = {};
