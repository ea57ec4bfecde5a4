import { Observable, Subscriber, type Observer, type OperatorFunction } from 'rxjs';
import { contain } from './contain.ts';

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
