import type { ConfigPath } from '../../core/config-error.ts';

const BARE = /(?<![\w$])\$([A-Za-z_]\w*)/g;

/**
 * Finds the values that hold a `$NAME`, which stays text. A secret meant to come from the
 * environment would then be one that anybody can guess. `part` must not contain itself.
 */
export function findBareVariables(
  part: unknown,
  at: ConfigPath,
  env: NodeJS.ProcessEnv,
): ConfigPath[] {
  if (part instanceof Object) {
    return Object.entries(part).flatMap(([key, child]) =>
      findBareVariables(child, [...at, Array.isArray(part) ? Number(key) : key], env),
    );
  }
  const names = [...String(part).matchAll(BARE)].map(([, name]) => name!);
  return names.some((name) => Object.hasOwn(env, name) || name === name.toUpperCase()) ? [at] : [];
}
