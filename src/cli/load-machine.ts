import type { AnyStateMachine } from 'xstate';
import { isMachine } from '../charts/graph.ts';
import { OptionsError, suggest } from '../core/options.ts';
import { callFactory, looksLikeFactory, type Factory } from './load-factory.ts';
import { loadSource } from './load-source.ts';

export interface LoadedMachine {
  /** The export's name, which may be `default`. */
  name: string;
  machine: AnyStateMachine;
  /** The module's absolute path. */
  file: string;
  /** Whether the export is a function that returns the machine. It is never async. */
  isFactory: boolean;
}

type Export = [name: string, value: unknown];

function isFunction(entry: Export): entry is [string, Factory] {
  return typeof entry[1] === 'function';
}

function namesOf(exports: Export[]): string[] {
  return exports.map(([name]) => name);
}

/** The only machine, or else the default one. Factories count only where there is no machine. */
function choose(specifier: string, exports: Export[]): Export {
  const functions = exports.filter(isFunction);
  const machines = exports.filter(([, value]) => isMachine(value));
  const factories =
    machines.length > 0 ? [] : functions.filter((each) => looksLikeFactory(...each));
  const callable = factories.filter(([, factory]) => factory.length === 0);
  const candidates = [machines, callable, factories].find(({ length }) => length > 0);
  if (!candidates) {
    const orCall = ` If one of its functions returns a machine, name it with --export: ${namesOf(functions).join(', ')}.`;
    throw new OptionsError(
      `${specifier} exports no XState 5 machine. Export what createMachine returns.${functions.length > 0 ? orCall : ''}`,
    );
  }
  const isAlone = new Set(candidates.map(([, value]) => value)).size === 1;
  // A name reads better in a generated test than `default` does.
  const chosen = candidates.find(([name]) => (name === 'default') !== isAlone);
  if (chosen || isAlone) return chosen ?? candidates[0]!;
  throw new OptionsError(
    `${specifier} exports several machines. Add --export with one of: ${namesOf(candidates).join(', ')}.`,
  );
}

function findNamed(specifier: string, exports: Export[], wanted: string): Export {
  const usable = exports.filter((each) => isMachine(each[1]) || isFunction(each));
  const found = usable.find(([name]) => name === wanted);
  if (found) return found;
  const likely = usable.filter((each) => !isFunction(each) || looksLikeFactory(...each));
  const advice =
    usable.length > 0
      ? suggest(wanted, namesOf(likely.length > 0 ? likely : usable))
      : 'Export what createMachine returns.';
  throw new OptionsError(`${specifier} exports no machine named "${wanted}". ${advice}`);
}

/** Loads the export that was asked for, or else the module's only machine, or else its default one. */
export async function loadMachine(
  specifier: string,
  wanted: string | undefined,
): Promise<LoadedMachine> {
  const { file, exported } = await loadSource(specifier);
  // A CommonJS module's exports may be found only on its default export.
  const { 'module.exports': _, ...all } = {
    ...(!isMachine(exported.default) && Object(exported.default)),
    ...exported,
  };
  const exports = Object.entries(all);
  const [name, value] =
    wanted === undefined ? choose(specifier, exports) : findNamed(specifier, exports, wanted);
  if (isMachine(value)) return { name, machine: value, file, isFactory: false };
  return { name, machine: callFactory(specifier, name, value as Factory), file, isFactory: true };
}
