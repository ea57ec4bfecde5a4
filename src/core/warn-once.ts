import type { Logger } from './logger.ts';

/** A peer chooses what the warnings say, so there is a limit to how many are given and remembered. */
const MAX_WARNINGS = 200;
const MAX_KEY_LENGTH = 1000;

/** A `warn` that drops repeats, for what a platform may send with every event. */
export function createWarnOnce(
  logger: Logger,
): (...warning: Parameters<Logger['warn']>) => undefined {
  const given = new Set<string>();
  return (message, fields) => {
    const key = JSON.stringify([message, fields]).slice(0, MAX_KEY_LENGTH);
    if (given.has(key) || given.size === MAX_WARNINGS) return;
    given.add(key);
    logger.warn(message, fields);
    if (given.size === MAX_WARNINGS)
      logger.warn(`${MAX_WARNINGS} kinds of event have been skipped. No more will be named.`);
  };
}
