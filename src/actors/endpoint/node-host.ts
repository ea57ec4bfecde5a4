/** Makes endpoints use Node's event loop. Every entry point but the browser's imports it. */
import { withMonotonic } from '../../core/monotonic.ts';
import { containListeners } from '../contain.ts';
import { host } from './host.ts';

host.afterPromises = (callback) => process.nextTick(callback);
host.afterReads = (callback) => void setImmediate(callback);
host.withMonotonic = withMonotonic;
host.containListeners = containListeners;
host.network = {};
