import { memberOf } from '../../core/errors.ts';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';

/** In a bundle, Hawser's frames cannot be told from the application's. */
const OWN_FOLDERS = PACKAGE_FOLDER
  ? ['src/', 'dist/'].map((name) => new URL(name, PACKAGE_FOLDER).href)
  : [];
const MAX_FRAMES = 5;

/** The frames of an error's stack that are neither Node's nor Hawser's, innermost first. */
export function locateThrow(error: unknown): string[] {
  const stack = memberOf(error, 'stack');
  if (typeof stack !== 'string') return [];
  return (stack.match(/(?<=^ {4}at ).*:\d+:\d+\)?$/gm) ?? [])
    .filter((frame) => !/\bnode:/.test(frame) && !OWN_FOLDERS.some((own) => frame.includes(own)))
    .slice(0, MAX_FRAMES);
}
