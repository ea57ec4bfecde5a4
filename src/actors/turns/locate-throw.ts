import { memberOf } from '../../core/errors.ts';

const OWN_FOLDER = new URL('../..', import.meta.url).href;
const MAX_FRAMES = 5;

/** The frames of an error's stack that are neither Node's nor Hawser's, innermost first. */
export function locateThrow(error: unknown): string[] {
  const stack = memberOf(error, 'stack');
  if (typeof stack !== 'string') return [];
  return (stack.match(/(?<=^ {4}at ).*:\d+:\d+\)?$/gm) ?? [])
    .filter((frame) => !/\bnode:/.test(frame) && !frame.includes(OWN_FOLDER))
    .slice(0, MAX_FRAMES);
}
