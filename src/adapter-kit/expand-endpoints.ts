import { stderrLogger, type Logger } from '../core/logger.ts';
import { isPlainObject, withoutUndefined } from '../core/plain-object.ts';
import { ConfigError, type ConfigPath } from './config-error.ts';

/** One endpoint's frozen config, as `expandEndpointConfigs` gives it. */
export interface EndpointConfig {
  /** `<adapter>~<name>`, the key of everything stored for this endpoint. */
  readonly id: string;
  readonly name: string;
  readonly config: Readonly<Record<string, unknown>>;
}

/** Whether `value` can be used on either side of the `~` in an endpoint's id. */
export function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && !value.includes('~') && !value.includes('\0');
}

/**
 * Turns one adapter's config into one config per endpoint. Each entry of `endpoints` overlays the
 * shared keys, one level deep, except where its value is `undefined`. Without entries there is one
 * endpoint, named by `name` or `default`. Of two entries with one name the first wins, and `logger`
 * is warned.
 */
export function expandEndpointConfigs(
  adapter: string,
  config: unknown = {},
  logger: Pick<Logger, 'warn'> = stderrLogger,
): EndpointConfig[] {
  function invalid(path: ConfigPath, message: string): ConfigError {
    return new ConfigError(adapter, [{ path, message }]);
  }

  function endpoint(name: unknown, at: ConfigPath, own: object): EndpointConfig {
    if (!isName(name)) throw invalid(at, 'must be a non-empty string without "~" or NUL');
    return Object.freeze({ id: `${adapter}~${name}`, name, config: Object.freeze({ ...own }) });
  }

  if (!isPlainObject(config)) throw invalid([], 'the config must be an object of options');
  const { endpoints = [], ...shared } = config;
  if (!Array.isArray(endpoints)) {
    throw invalid(['endpoints'], 'must be a list of objects, each with a name');
  }
  if (endpoints.length === 0) return [endpoint(shared.name ?? 'default', ['name'], shared)];

  const byName = new Map<string, EndpointConfig>();
  for (const [index, entry] of endpoints.entries()) {
    if (!isPlainObject(entry)) throw invalid(['endpoints', index], 'must be an object with a name');
    const own = withoutUndefined(entry);
    const next = endpoint(entry.name, ['endpoints', index, 'name'], { ...shared, ...own });
    if (!byName.has(next.name)) byName.set(next.name, next);
    else {
      logger.warn('Skipped an endpoint whose name is taken. Give each its own name.', {
        endpoint: next.id,
        at: `endpoints[${index}]`,
      });
    }
  }
  return [...byName.values()];
}
