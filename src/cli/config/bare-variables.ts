import type { ConfigPath } from '../../core/config-error.ts';

const BARE = /^\$([A-Za-z_]\w*)$/;

/**
 * Finds the values that are written as `$NAME`, which stays text. A secret meant to come from the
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
  const name = BARE.exec(String(part))?.[1];
  return name && (Object.hasOwn(env, name) || name === name.toUpperCase()) ? [at] : [];
}
