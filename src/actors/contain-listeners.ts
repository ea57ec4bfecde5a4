import { contain } from './contain.ts';

type Listener = Parameters<AbortSignal['addEventListener']>[1];

const ON_ERROR = Symbol('onError');
type ContainedSignal = AbortSignal & { [ON_ERROR]: (error: unknown) => void };

/** One wrapper per listener, across all signals, so that `removeEventListener` finds the one added. */
const wrappers = new WeakMap<Listener, Listener>();

function wrap(listener: Listener): Listener {
  if (Object(listener) !== listener) return listener;
  if (!wrappers.has(listener)) {
    wrappers.set(listener, function (this: ContainedSignal, event: Event): void {
      const call = (): unknown =>
        typeof listener === 'function' ? listener.call(this, event) : listener.handleEvent(event);
      contain(call, this[ON_ERROR]);
    });
  }
  return wrappers.get(listener)!;
}

function wrappingMethod(name: 'addEventListener' | 'removeEventListener'): PropertyDescriptor {
  function value(this: AbortSignal, type: string, listener: Listener, options?: object): void {
    EventTarget.prototype[name].call(this, type, wrap(listener), options);
  }
  return { configurable: true, writable: true, value };
}

const WRAPPING_METHODS = {
  addEventListener: wrappingMethod('addEventListener'),
  removeEventListener: wrappingMethod('removeEventListener'),
};

/**
 * Keeps the listeners of `signal` from ending the process: Node rethrows their errors from a later
 * tick, where nobody can catch them.
 */
export function containListeners(signal: AbortSignal, onError: (error: unknown) => void): void {
  Object.defineProperties(signal, WRAPPING_METHODS);
  Object.defineProperty(signal, ON_ERROR, { configurable: true, value: onError });
}
