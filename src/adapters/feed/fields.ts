import { parseJson } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';

/** Greetings and acknowledgements lack the fields, so a path is doubted only after this many frames. */
const FRAMES_OF_GRACE = 20;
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

/** Gives a frame's identity and lane. */
export type FieldReader = (json: string) => (string | undefined)[];

/** Warns once of a path that the first frames all lack, since a mistyped one would fail in silence. */
export function createFieldReader(
  paths: { id?: string; lane?: string },
  logger: Logger,
): FieldReader {
  const unseen = new Set((['id', 'lane'] as const).filter((option) => paths[option]));
  let frames = 0;
  return (json) => {
    const [id, lane] = readFields(json, [paths.id, paths.lane]);
    if (id !== undefined) unseen.delete('id');
    if (lane !== undefined) unseen.delete('lane');
    if (++frames === FRAMES_OF_GRACE) {
      for (const option of unseen) {
        logger.warn(
          `None of the first ${frames} frames has a value at the "${option}" path. Compare it with what hawser tail prints.`,
          { path: paths[option] },
        );
      }
    }
    return [id, lane];
  };
}
