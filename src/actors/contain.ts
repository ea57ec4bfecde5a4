import { Observable, Subscriber, type Observer, type OperatorFunction } from 'rxjs';
import { isThenable } from '../core/thenable.ts';

/** Runs application code, and passes `onError` whatever it throws or rejects with. Default: ignore it. */
export function contain(work: () => unknown, onError: (error: unknown) => void = () => {}): void {
  try {
    const result = work();
    // A custom thenable may call back twice, or expect two functions.
    if (isThenable(result)) Promise.resolve(result).then(undefined, onError);
  } catch (error) {
    onError(error);
  }
}

type Listener = Parameters<AbortSignal['addEventListener']>[1];

const ON_ERROR = /* @__PURE__ */ Symbol('onError');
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
  addEventListener: /* @__PURE__ */ wrappingMethod('addEventListener'),
  removeEventListener: /* @__PURE__ */ wrappingMethod('removeEventListener'),
};

/**
 * Keeps the listeners of `signal` from ending the process: Node rethrows their errors from a later
 * tick, where nobody can catch them.
 */
export function containListeners(signal: AbortSignal, onError: (error: unknown) => void): void {
  Object.defineProperties(signal, WRAPPING_METHODS);
  Object.defineProperty(signal, ON_ERROR, { configurable: true, value: onError });
}

/**
 * A view of `source` whose subscribers cannot end the process: RxJS itself rethrows their errors
 * from a timer, where nobody can catch them.
 */
export function containedView<T>(
  source: Observable<T>,
  onError: (error: unknown) => void,
): Observable<T> {
  return Object.assign(new Observable<T>(), {
    subscribe(
      first?: Partial<Observer<T>> | ((value: T) => void) | null,
      error?: (error: unknown) => void,
      complete?: () => void,
    ) {
      // An operator's subscriber passes errors down its chain, whose last subscriber is wrapped by `pipe`.
      if (first instanceof Subscriber) return source.subscribe(first);
      const observer: Partial<Observer<T>> =
        first && typeof first === 'object' ? first : { next: first ?? undefined, error, complete };
      return source.subscribe({
        next: (value) => contain(() => observer.next?.(value), onError),
        error: (cause) => contain(() => (observer.error ?? onError).call(observer, cause), onError),
        complete: () => contain(() => observer.complete?.(), onError),
      });
    },
    pipe: (...operators: OperatorFunction<unknown, unknown>[]) =>
      containedView(
        operators.reduce<Observable<unknown>>((piped, operator) => operator(piped), source),
        onError,
      ),
  }) as Observable<T>;
}
