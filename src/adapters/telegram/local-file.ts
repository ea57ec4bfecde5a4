/** A Bot API server run with `--local` serves no files, and gives their paths on its disk. */
import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { codeOf, HawserError } from '../../core/errors.ts';
import { readBytes } from '../../core/http.ts';

/** The config does not let this path be read. */
export class LocalFileRefusal extends HawserError {
  constructor(problem: string) {
    super(
      'local_file_not_allowed',
      problem,
      'Set "localFiles" to the folder that the server was given as --dir.',
    );
  }
}

/**
 * Reads a file inside `folder`, or gives `undefined` if it has more than `maxBytes`. No error quotes
 * the path, which holds the token.
 */
export async function readLocalFile(
  path: string,
  folder: string | undefined,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  if (folder === undefined) {
    throw new LocalFileRefusal(
      'The Bot API server runs with --local, and gave a path on its disk.',
    );
  }
  try {
    // Links are followed first, so that none can lead out of the folder.
    const [file, root] = await Promise.all([realpath(path), realpath(folder)]);
    if (file.startsWith(join(root, sep)) && (await stat(file)).isFile())
      return await readBytes(createReadStream(file, { signal }), maxBytes);
  } catch (error) {
    throw new HawserError(
      'local_file_unreadable',
      `The file that the Bot API server named cannot be read (${String(codeOf(error))}).`,
      'Make "localFiles" readable here, at the same path as the server sees it.',
    );
  }
  throw new LocalFileRefusal('The path that the Bot API server gave is no file in "localFiles".');
}
