import type { Logger } from '../core/logger.ts';

/** A `warn` that drops repeats, for what a platform may send with every event. */
export function createWarnOnce(logger: Logger): Logger['warn'] {
  const given = new Set<string>();
  return (message, fields) => {
    const key = JSON.stringify([message, fields]);
    if (!given.has(key)) logger.warn(message, fields);
    given.add(key);
  };
}
