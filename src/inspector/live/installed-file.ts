import { HawserError } from '../../core/errors.ts';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';

/** A file of the installed package, by its path from the package's folder. */
export function installedFile(path: string): URL {
  if (PACKAGE_FOLDER) return new URL(path, PACKAGE_FOLDER);
  throw new HawserError(
    'inspector_bundled',
    "The live page needs Hawser's files, which a bundle does not have.",
    'Leave "hawser" out of the bundle, as with --external:hawser, and install it beside the bundle.',
  );
}
