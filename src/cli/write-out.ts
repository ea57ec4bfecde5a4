import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { HawserError, messageOf } from '../core/errors.ts';

/** Writes the file that `--out` names, and any folders on the way to it. */
export async function writeOut(file: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw new HawserError(
      'file_unwritable',
      `Cannot write ${file}: ${messageOf(error)}.`,
      'Give --out a file that you can write.',
      { cause: error },
    );
  }
}
