import type { Logger } from '../core/logger.ts';
import type { MessageHandler } from '../index.ts';

const OWN_FOLDER = new URL('..', import.meta.url).href;
const MAX_FRAMES = 5;

/** The frames of an error's stack that are neither Node's nor Hawser's, innermost first. */
function framesOf(error: unknown): string[] {
  const stack = error instanceof Error ? String(error.stack) : '';
  return (stack.match(/(?<=^ {4}at ).*:\d+:\d+\)?$/gm) ?? [])
    .filter((frame) => !/\bnode:/.test(frame) && !frame.includes(OWN_FOLDER))
    .slice(0, MAX_FRAMES);
}

/** Logs where a handler threw. The runtime reports only the error's message. */
export function locateThrows(handler: MessageHandler, logger: Logger): MessageHandler {
  return async (message, turn) => {
    try {
      await handler(message, turn);
    } catch (error) {
      // A turn that was told to stop is meant to throw.
      const at = turn.signal.aborted ? [] : framesOf(error);
      if (at.length > 0) logger.warn('The handler threw.', { id: message.id, at });
      throw error;
    }
  };
}
