/** Finds files and optional packages, whether Hawser is installed or is part of a bundle. */
import Module from 'node:module';

/** A CommonJS bundle has no `import.meta.url`. */
const here = (import.meta.url as string | undefined) ?? __filename;

/** The folder of the installed package. A bundle has only its code, so there this is undefined. */
export const PACKAGE_FOLDER: URL | undefined = /^file:.*\/core\/package-files\.[jt]s$/.test(here)
  ? new URL('../..', here)
  : undefined;

/**
 * Loads what is installed beside the package or the bundle, and is never itself bundled.
 * `createRequire` is not imported by name, since the banner of an ESM bundle often declares it.
 */
export const requireInstalled: NodeJS.Require = Module.createRequire(here);
