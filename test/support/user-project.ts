import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, startHawser, startNode } from './child.ts';
import { tempFolder } from './folder.ts';

/** A user's project, with the built package, XState and vitest installed. */
export function userProject(files: Record<string, string> = {}, env: Record<string, string> = {}) {
  const cwd = tempFolder({ 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/hawser'));
  for (const name of ['xstate', 'vitest', '@types']) {
    symlinkSync(join(root, 'node_modules', name), join(cwd, 'node_modules', name));
  }
  const options = { cwd, env: { NO_COLOR: '1', ...env } };
  const tsc =
    '--strict --noEmit --skipLibCheck --noUncheckedIndexedAccess --noUnusedLocals --module nodenext --jsx preserve --types node';
  return {
    cwd,
    read: (name: string) => readFileSync(join(cwd, name), 'utf8'),
    write: (name: string, text: string) => writeFileSync(join(cwd, name), text),
    paths: (...args: string[]) => startHawser(['paths', ...args], options).exited,
    vitest: () =>
      startNode([`${root}node_modules/vitest/vitest.mjs`, 'run', '--no-isolate'], options).exited,
    tsc: (...names: string[]) =>
      startNode([`${root}node_modules/typescript/bin/tsc`, ...tsc.split(' '), ...names], options)
        .exited,
  };
}

/** A module whose default export is a machine with this config. */
export const machineFile = (config: string, before = '') =>
  `import { and, assign, createMachine, emit, enqueueActions, fromPromise, sendTo, spawnChild } from 'xstate';
${before}
export default createMachine(${config});`;
