import { createContext, Script } from 'node:vm';
import { codeOf } from '../../core/errors.ts';

const script = new Script('work()');
const context = createContext({});

/** Runs synchronous work, and throws if it takes longer than this, even from an endless loop. */
export function withDeadline<T>(ms: number, work: () => T): T {
  context.work = work;
  return script.runInContext(context, { timeout: ms, displayErrors: false }) as T;
}

export function isPastDeadline(error: unknown): boolean {
  return codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
}
