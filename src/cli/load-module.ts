import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Jiti } from 'jiti';
import { HawserError, messageOf } from '../core/errors.ts';

const LOOKS_LIKE_A_PATH = /^[./\\]|^[a-z]:|\.[cm]?[jt]sx?$/i;
const TYPESCRIPT = /\.[cm]?ts$/;

async function loaderIn(folder: string): Promise<Jiti> {
  const { createJiti } = await import('jiti');
  return createJiti(join(folder, 'index.js'), { interopDefault: false, sourceMaps: true });
}

/** The URL of a file or an installed package. Either is looked for from `folder`. */
export async function findModule(specifier: string, folder: string): Promise<string> {
  const file = resolve(folder, specifier);
  const isPath = LOOKS_LIKE_A_PATH.test(specifier);
  const url = isPath
    ? existsSync(file) && pathToFileURL(file).href
    : (await loaderIn(folder)).esmResolve(specifier, { try: true });
  if (!url) {
    const [problem, remedy] = isPath
      ? [`There is no file ${file}.`, 'Create it, or correct the path.']
      : [`There is no package "${specifier}".`, 'Install it, or give a file, such as ./bot.mjs.'];
    throw new HawserError('module_missing', problem, remedy);
  }
  return url;
}

/** Imports a bot's handler or adapter: a JavaScript or TypeScript file, or an installed package. */
export async function loadModule(
  specifier: string,
  folder = process.cwd(),
): Promise<Record<string, unknown>> {
  const url = await findModule(specifier, folder);
  try {
    return await (TYPESCRIPT.test(url) ? (await loaderIn(folder)).import(url) : import(url));
  } catch (error) {
    throw new HawserError(
      'module_failed',
      `Loading ${specifier} failed: ${messageOf(error).replace(/\.$/, '')}.`,
      'Run it by itself to see where.',
      { cause: error },
    );
  }
}
