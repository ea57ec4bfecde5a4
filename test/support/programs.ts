import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, it } from 'vitest';

const tools = fileURLToPath(new URL('../../.tools', import.meta.url));

function isExecutable(file: string) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Looks on the PATH, and then in `.tools/<package>/bin`, where `.ci/run` installs. */
export function findProgram(program: string, condaPackage = program) {
  return [...(process.env.PATH ?? '').split(delimiter), join(tools, condaPackage, 'bin')]
    .map((folder) => join(folder, program))
    .find(isExecutable);
}

/** A suite that needs an outside program. Without it the suite is skipped, or in CI fails. */
export function describeWith(
  program: string,
  title: string,
  suite: () => void,
  condaPackage = program,
) {
  if (findProgram(program, condaPackage)) return void describe(title, suite);
  const install =
    program === 'chromium'
      ? 'apt-get install chromium'
      : `micromamba create -y -p .tools/${condaPackage} -c conda-forge ${condaPackage}`;
  const reason = `"${title}" needs ${program}. Install it with: ${install}`;
  it(title, ({ skip }) => {
    if (process.env.CI) throw new Error(reason);
    process.stderr.write(`Skipped: ${reason}\n`);
    skip(reason);
  });
}
