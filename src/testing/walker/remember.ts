import { isPlainObject } from '../../core/plain-object.ts';

const remembered = new WeakMap<object, () => void>();

/** Returns a function that puts plain data back as it was when first seen, in the same objects. */
export function remember(data: unknown): () => void {
  if (typeof data !== 'object' || data === null) return () => {};
  if (!remembered.has(data)) remembered.set(data, record(data));
  return remembered.get(data)!;
}

function record(data: unknown): () => void {
  const restores: (() => void)[] = [];
  // A set's iterator also visits what is added on the way.
  const found = new Set([data]);
  for (const value of found) {
    if (value instanceof Set || value instanceof Map) {
      const entries: [unknown, unknown][] = [...value.entries()];
      for (const [, item] of entries) found.add(item);
      restores.push(() => {
        value.clear();
        for (const [key, item] of entries) {
          if (value instanceof Map) value.set(key, item);
          else value.add(item);
        }
      });
    } else if (Array.isArray(value) || isPlainObject(value)) {
      const properties = Object.getOwnPropertyDescriptors<object>(value);
      for (const each of Object.values<PropertyDescriptor>(properties)) found.add(each.value);
      restores.push(() => {
        for (const key of Object.keys(value)) {
          if (!Object.hasOwn(properties, key)) Reflect.deleteProperty(value, key);
        }
        for (const [key, property] of Object.entries<PropertyDescriptor>(properties)) {
          Reflect.defineProperty(value, key, property);
        }
      });
    }
  }
  return () => {
    for (const restore of restores) restore();
  };
}
