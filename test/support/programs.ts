import { execFileSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, it } from 'vitest';

const tools = fileURLToPath(new URL('../../.tools', import.meta.url));

const APT_PACKAGES: Record<string, string> = {
  chromium: 'chromium',
  git: 'git',
  openssl: 'openssl',
  pgrep: 'procps',
  sqlite3: 'sqlite3',
  tinyproxy: 'tinyproxy-bin',
};

/** The versions that `.ci/run` installs. */
const NPM_PACKAGES: Record<string, string> = { bun: 'bun@1.5.0', deno: 'deno@2.9.6' };

function isExecutable(file: string) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Looks on the PATH, and then in `.tools/<name>/bin`, where `.ci/run` installs. */
function findAll(program: string, name: string) {
  return [...(process.env.PATH ?? '').split(delimiter), join(tools, name, 'bin')]
    .map((folder) => join(folder, program))
    .filter(isExecutable);
}

export function findProgram(program: string) {
  return findAll(program, program).at(0);
}

export function findNode(major: number) {
  return [process.execPath, ...findAll('node', `node${major}`)].find((node) =>
    String(execFileSync(node, ['--version'])).startsWith(`v${major}.`),
  );
}

/** Stands in for a suite whose program is missing. It is skipped, or in CI fails. */
export function skipWithout(program: string, title: string, install: string) {
  const reason = `"${title}" needs ${program}. Install it with: ${install}`;
  it(title, ({ skip }) => {
    if (process.env.CI) throw new Error(reason);
    process.stderr.write(`Skipped: ${reason}\n`);
    skip(reason);
  });
}

function installCommand(program: string) {
  if (program in APT_PACKAGES) return `apt-get install ${APT_PACKAGES[program]}`;
  if (program in NPM_PACKAGES)
    return `npm install --global --prefix .tools/${program} --allow-scripts=${program} ${NPM_PACKAGES[program]}`;
  return `micromamba create -y -p .tools/${program} -c conda-forge ${program}`;
}

/** A suite that needs an outside program. */
export function describeWith(program: string, title: string, suite: () => void) {
  if (findProgram(program)) return void describe(title, suite);
  skipWithout(program, title, installCommand(program));
}
