/** Chooses between Node's own SQLite and the package that offers the same API. */
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { HawserError } from '../../core/errors.ts';
import { requireInstalled } from '../../core/package-files.ts';

const BUILT_IN = 'node:sqlite';
const PACKAGE = '@photostructure/sqlite';
/** Earlier versions can corrupt a database when one process restarts the log as another checkpoints it. */
const FIRST_SAFE_VERSION = '3.51.3';

export interface Driver {
  /** What to give `require`, in any process. */
  specifier: string;
  /** Why this driver is a poor choice, if there was no better one. */
  warning?: string;
}

function chooseDriver(): Driver {
  const { node, sqlite = '' } = process.versions;
  const hasBuiltIn = Number.parseInt(node) >= 24;
  const isSafe = sqlite.localeCompare(FIRST_SAFE_VERSION, 'en', { numeric: true }) >= 0;
  if (hasBuiltIn && isSafe) return { specifier: BUILT_IN };
  try {
    requireInstalled(PACKAGE);
    return { specifier: requireInstalled.resolve(PACKAGE) };
  } catch (cause) {
    const remedy = `Run "npm install ${PACKAGE}@1", or use Node 24.15 or later.`;
    if (hasBuiltIn) {
      const problem = `This Node has SQLite ${sqlite}, which can corrupt a store that two processes write to at once.`;
      return { specifier: BUILT_IN, warning: `${problem} ${remedy}` };
    }
    throw new HawserError(
      'driver_missing',
      `On this version of Node, the SQLite store needs the package ${PACKAGE}.`,
      remedy,
      { cause },
    );
  }
}

let chosen: Driver | undefined;

export function driver(): Driver {
  return (chosen ??= chooseDriver());
}

/**
 * The package keeps a closed connection's files open and locked until its statements have been
 * garbage-collected. A thread that ends frees them. One that goes on must call this to force a
 * collection.
 */
export async function finishClosing(): Promise<void> {
  if (!chosen || chosen.specifier === BUILT_IN) return;
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  await setImmediate();
}
