import { ConfigError, type ConfigIssue, type ConfigPath } from '../../adapter-kit/config-error.ts';
import { isConfigError } from './issues.ts';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const NOT_A_NUMBER = 'must be a number. Write digits alone, here or in the variable that it names.';

export function valueAt(root: unknown, path: ConfigPath): unknown {
  return path.reduce((at, key) => Object(at)[key], root);
}

/** The scalar coerced to its other possible type, if it has one. `undefined` means "not given". */
function coerce(value: unknown, written: unknown): [unknown] | [] {
  if (typeof value === 'number' || typeof value === 'boolean') return [written];
  const text = typeof value === 'string' ? value.trim() : undefined;
  if (value === null || text === '') return [undefined];
  if (text === undefined) return [];
  if (NUMBER.test(text)) return [Number(text)];
  return /^(true|false)$/i.test(text) ? [text.toLowerCase() === 'true'] : [];
}

/**
 * Runs `check`, coerces each scalar that it refused, and runs it again: `007` becomes text,
 * `"${PORT}"` a number, and a blank is left out. Coercing only what was refused works with any
 * schema, and never touches a value that was already valid. It changes `data` in place.
 */
export async function checkWithCoercion<T>(
  data: unknown,
  written: unknown,
  check: () => T | Promise<T>,
): Promise<T> {
  const firstMessages = new Map<string, string>();

  function tryCoercing({ path, message }: ConfigIssue): boolean {
    const key = path.at(-1);
    if (key === undefined || firstMessages.has(JSON.stringify(path))) return false;
    const coerced = coerce(valueAt(data, path), valueAt(written, path));
    if (coerced.length === 0) return false;
    firstMessages.set(JSON.stringify(path), message);
    const parent = Object(valueAt(data, path.slice(0, -1)));
    // Deleting an unknown key would hide the typo, so it is only emptied.
    parent[key] = coerced[0];
    return true;
  }

  /** If the coerced value is refused too, a message about its type would mislead, so the first is kept. */
  function clearestIssue({ path, message }: ConfigIssue): ConfigIssue {
    const first = firstMessages.get(JSON.stringify(path));
    const clearest = first && /expected \w+, received/.test(message) ? first : message;
    return {
      path,
      message: clearest.includes('expected number, received string') ? NOT_A_NUMBER : clearest,
    };
  }

  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (!isConfigError(error)) throw error;
      if (error.issues.filter(tryCoercing).length === 0) {
        throw new ConfigError('config', error.issues.map(clearestIssue));
      }
    }
  }
}
