/** Values that a user picks out of JSON by dotted paths, such as `data.id`. */
import { HawserError } from '../core/errors.ts';
import { parseLimitedJson, quoteNumbers } from '../core/exact-json.ts';

/** A store keeps the name of each conversation that has a backlog in memory. */
const MAX_LANE_CHARS = 4096;

function valueAt(root: unknown, path: string): unknown {
  return path
    .split('.')
    .reduce(
      (at, key) =>
        at instanceof Object && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined,
      root,
    );
}

/** Keeps nothing of `root` but strings and numbers, so that it can be freed before a second parse. */
function scalarsAt(root: unknown, paths: (string | undefined)[]): (string | number | undefined)[] {
  return paths.map((path) => {
    const value = path === undefined ? undefined : valueAt(root, path);
    if (typeof value === 'string') return value.trim() === '' ? undefined : value;
    return typeof value === 'number' ? value : undefined;
  });
}

/**
 * Reads dotted paths from a JSON frame, as text. A path gives `undefined` unless it leads to a
 * number or a non-blank string. Past the limits on JSON, it throws `json_too_complex`.
 */
export function readFields(json: string, paths: (string | undefined)[]): (string | undefined)[] {
  let values = scalarsAt(paths.some(Boolean) ? parseLimitedJson(json) : undefined, paths);
  // Parsing rounds a 64-bit id, which would make its neighbours look like duplicates.
  const rounded = values.filter(
    (value) => typeof value === 'number' && !Number.isSafeInteger(value),
  );
  if (rounded.length > 0) {
    const quoted = quoteNumbers(json, (literal) => rounded.includes(Number(literal)));
    values = scalarsAt(JSON.parse(quoted), paths);
  }
  return values.map((value) => value?.toString());
}

/** Throws `lane_too_long` for a value that cannot name a conversation. */
export function checkLane(lane: string | undefined): string | undefined {
  if (lane === undefined || lane.length <= MAX_LANE_CHARS) return lane;
  throw new HawserError(
    'lane_too_long',
    'The value at the "lane" path has more than 4,096 characters.',
    'Choose a path that leads to an id.',
  );
}

/**
 * Detects a mistyped path. Call the returned function with each value that the path gave. It calls
 * `warn`, once, if the first `maxMisses` values are all missing.
 */
export function watchPath(
  path: string | undefined,
  maxMisses: number,
  warn: () => void,
): (value: string | undefined) => void {
  let hasMatched = path === undefined;
  let misses = 0;
  return (value) => {
    hasMatched ||= value !== undefined;
    if (!hasMatched && ++misses === maxMisses) warn();
  };
}
