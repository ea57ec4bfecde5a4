import { messageOf } from '../core/errors.ts';
import { parseLimitedJson } from '../core/exact-json.ts';
import type { Logger } from '../core/logger.ts';
import type { Frame } from '../core/transport.ts';

export const SKIPPED: unique symbol = Symbol('skipped');

/**
 * A frame's JSON, or `undefined` if it has none. A frame past the limits on JSON is logged and
 * `SKIPPED`, since ending the connection would only bring it again, or lose the frames behind it.
 */
export function parseFrame({ data }: Frame, logger: Logger, parse = parseLimitedJson): unknown {
  try {
    return parse(String(data));
  } catch (error) {
    logger.warn('A frame was skipped', { error: messageOf(error) });
    return SKIPPED;
  }
}
