const SOURCE = Symbol('signal source');

interface Source {
  readonly signal: AbortSignal;
}

const READ_THROUGH: PropertyDescriptor = {
  enumerable: true,
  configurable: true,
  get(this: { [SOURCE]: Source }): AbortSignal {
    return this[SOURCE].signal;
  },
};

/**
 * Gives `target` a property that asks `source` for its signal only when it is read.
 *
 * All such objects share one getter. V8 would keep a per-object getter in the old generation,
 * where it would hold each finished message until the next full collection.
 */
export function withLazySignal<Target extends object, Name extends string>(
  name: Name,
  source: Source,
  target: Target,
): Target & Record<Name, AbortSignal> {
  (target as Target & { [SOURCE]: Source })[SOURCE] = source;
  return Object.defineProperty(target, name, READ_THROUGH) as Target & Record<Name, AbortSignal>;
}
