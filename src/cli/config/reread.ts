import { ConfigError, type ConfigIssue, type ConfigPath } from '../../core/config-error.ts';
import { isConfigError } from './faults.ts';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const NOT_A_NUMBER = 'must be a number. Write digits alone, here or in the variable that it names.';

export function valueAt(root: unknown, path: ConfigPath): unknown {
  return path.reduce((at, key) => Object(at)[key], root);
}

/** What else the writer of a scalar could have meant, if anything. `undefined` is "not given". */
function otherReading(value: unknown, written: unknown): [unknown] | [] {
  if (typeof value === 'number' || typeof value === 'boolean') return [written];
  const text = typeof value === 'string' ? value.trim() : undefined;
  if (value === null || text === '') return [undefined];
  if (text === undefined) return [];
  if (NUMBER.test(text)) return [Number(text)];
  return /^(true|false)$/i.test(text) ? [text.toLowerCase() === 'true'] : [];
}

/**
 * Runs `check`, and runs it again with the other reading of each scalar that it refused: `007` as
 * text, `"${PORT}"` as a number, a blank as absent. Going by refusals works with any schema, and
 * never touches a value that was acceptable as it stood. It changes `data` in place.
 */
export async function checkRereading<T>(
  data: unknown,
  written: unknown,
  check: () => T | Promise<T>,
): Promise<T> {
  const firstComplaints = new Map<string, string>();

  function reread({ path, message }: ConfigIssue): boolean {
    const key = path.at(-1);
    if (key === undefined || firstComplaints.has(JSON.stringify(path))) return false;
    const reading = otherReading(valueAt(data, path), valueAt(written, path));
    if (reading.length === 0) return false;
    firstComplaints.set(JSON.stringify(path), message);
    const parent = Object(valueAt(data, path.slice(0, -1)));
    // Deleting an unknown key would hide the typo, so it is only emptied.
    parent[key] = reading[0];
    return true;
  }

  /** When both readings fail, a complaint about the second one's type would only mislead. */
  function mostTelling({ path, message }: ConfigIssue): ConfigIssue {
    const first = firstComplaints.get(JSON.stringify(path));
    const telling = first && /expected \w+, received/.test(message) ? first : message;
    return {
      path,
      message: telling.includes('expected number, received string') ? NOT_A_NUMBER : telling,
    };
  }

  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (!isConfigError(error)) throw error;
      if (error.issues.filter(reread).length === 0) {
        throw new ConfigError('config', error.issues.map(mostTelling));
      }
    }
  }
}
