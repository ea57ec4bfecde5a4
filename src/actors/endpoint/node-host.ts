/** Gives endpoints Node's event loop, and what only Node needs. Every entry point but the browser's imports it. */
import { describeError } from '../../core/errors.ts';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { containedView } from '../contained-view.ts';
import { attempts } from './attempt.ts';
import { host } from './host.ts';
import { NodeAttempt } from './node-attempt.ts';

// After a stall, Bun and Deno may run immediates without reading sockets, until they have to wait.
host.afterReads = (callback) =>
  JS_RUNTIME === 'node' ? setImmediate(callback) : setTimeout(() => setImmediate(callback), 1);
attempts.Class = NodeAttempt;
host.withMonotonic = withMonotonic;
host.containedView = containedView;
host.describeError = describeError;
host.network = {};
