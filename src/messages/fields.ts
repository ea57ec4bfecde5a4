/** Values that a user picks out of JSON by dotted paths, such as `data.id`. */
import { parseJson } from '../core/json.ts';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function valueAt(root: unknown, path: string): unknown {
  return path
    .split('.')
    .reduce(
      (at, key) =>
        at instanceof Object && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined,
      root,
    );
}

/**
 * Reads dotted paths from a JSON frame, as text. A path gives `undefined` unless it leads to a
 * number or a non-blank string.
 */
export function readFields(json: string, paths: (string | undefined)[]): (string | undefined)[] {
  const root = paths.some(Boolean) ? parseJson(json) : undefined;
  return paths.map((path) => {
    if (path === undefined) return undefined;
    const value = valueAt(root, path);
    if (typeof value === 'string') return value.trim() === '' ? undefined : value;
    if (typeof value !== 'number') return undefined;
    if (Number.isSafeInteger(value)) return String(value);
    // Parsing rounds a 64-bit id, which would make its neighbours look like duplicates.
    const quoted = json.replace(STRING_OR_NUMBER, (token) =>
      token[0] === '"' ? token : `"${token}"`,
    );
    return valueAt(parseJson(quoted), path) as string;
  });
}

/**
 * A mistyped path would fail in silence. Show the result each value that the path gave: it calls
 * `warn`, once, if the first `grace` of them are all missing.
 */
export function watchPath(
  path: string | undefined,
  grace: number,
  warn: () => void,
): (value: string | undefined) => void {
  let isProven = path === undefined;
  let misses = 0;
  return (value) => {
    isProven ||= value !== undefined;
    if (!isProven && ++misses === grace) warn();
  };
}
