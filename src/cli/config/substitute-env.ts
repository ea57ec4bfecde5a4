import { ConfigError, type ConfigIssue, type ConfigPath } from '../../adapter-kit/config-error.ts';
import { isPlainObject } from '../../core/plain-object.ts';

const PLACEHOLDER = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const BARE_VARIABLE = /(?<![\w$])\$([A-Za-z_]\w*)/g;
const MAX_DEPTH = 100;

/**
 * Copies a config, replacing `${NAME}` and `${NAME:-default}` in its strings. It makes one pass, so
 * a variable's value is never read as a placeholder. An unset variable without a default throws a
 * `TypeError` that says where it stands. `onSubstitution` is given each value that was taken from the
 * environment, with the `${NAME}` that a diagnostic should show in its place.
 */
export function substituteEnv<T>(
  config: T,
  env: Readonly<Record<string, string | undefined>> = process.env,
  onSubstitution?: (value: string, placeholder: string) => void,
): T {
  const issues: ConfigIssue[] = [];
  const ancestors = new Set<unknown>();

  function fill(text: string, path: ConfigPath): string {
    // No placeholder ends past the last brace, and searching there would take quadratic time.
    const end = text.lastIndexOf('}') + 1;
    const head = text.slice(0, end).replace(PLACEHOLDER, (_, name: string, fallback?: string) => {
      const value = Object.hasOwn(env, name) ? env[name] : undefined;
      if (!value && fallback !== undefined) return fallback;
      if (value !== undefined) onSubstitution?.(value, `\${${name}}`);
      else {
        const message = `the variable ${name} is not set. Set it, or write \${${name}:-default}.`;
        issues.push({ path, message });
      }
      return value ?? '';
    });
    return head + text.slice(end);
  }

  function copy(value: unknown, path: ConfigPath): unknown {
    if (typeof value === 'string') return fill(value, path);
    if (!Array.isArray(value) && !isPlainObject(value)) return value;
    if (ancestors.has(value) || path.length > MAX_DEPTH) {
      const message = ancestors.has(value)
        ? 'contains itself. Remove the cycle.'
        : `is nested more than ${MAX_DEPTH} deep. Flatten it.`;
      throw new ConfigError('config', [{ path, message }]);
    }
    ancestors.add(value);
    const copied = Array.isArray(value)
      ? value.map((item, index) => copy(item, [...path, index]))
      : Object.fromEntries(
          Object.entries(value).map(([key, child]) => [key, copy(child, [...path, key])]),
        );
    ancestors.delete(value);
    return copied;
  }

  const result = copy(config, []);
  if (issues.length > 0) throw new ConfigError('config', issues);
  return result as T;
}

/**
 * Finds the values that hold a `$NAME` without braces, which is not substituted. A secret meant to
 * come from the environment would then be text that anybody can guess. `value` must have no cycle.
 */
export function findBareVariables(
  value: unknown,
  at: ConfigPath,
  env: NodeJS.ProcessEnv,
): ConfigPath[] {
  if (value instanceof Object) {
    return Object.entries(value).flatMap(([key, child]) =>
      findBareVariables(child, [...at, Array.isArray(value) ? Number(key) : key], env),
    );
  }
  const names = [...String(value).matchAll(BARE_VARIABLE)].map(([, name]) => name!);
  return names.some((name) => Object.hasOwn(env, name) || name === name.toUpperCase()) ? [at] : [];
}
