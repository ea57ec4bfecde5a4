import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, type ParserPlugin } from '@babel/parser';
import type { Program } from '@babel/types';
import { createJiti } from 'jiti';
import { specifierOf, walk } from './syntax.ts';

/** Reading stops at these limits. The files nearest to the machine's own are read first. */
const MAX_FILES = 200;
const MAX_BYTES = 2_000_000;

const SCRIPT = /\.[cm]?[jt]sx?$/;
const EXTENSIONS = ['.ts', '.tsx', '.js', '.jsx', '.mts', '.mjs', '.cts', '.cjs', '.d.ts'];

export interface Module {
  readonly program: Program;
  /** The user's own files that this one imports, by specifier. */
  readonly imports: Map<string, Module>;
}

/** Parses a file and the user's files that it imports. Those that do not parse are left out. */
export function readModules(entry: string): Module[] {
  const root = attempt(() => realpathSync(entry));
  if (!root) return [];
  const locate = createLocator(root);
  const modules = new Map<string, Module>();
  const tried = new Set<string>();
  let bytes = 0;

  function read(file: string): Module | undefined {
    if (tried.has(file) || tried.size >= MAX_FILES) return modules.get(file);
    tried.add(file);
    const { size } = statSync(file);
    if (bytes + size > MAX_BYTES) return undefined;
    bytes += size;
    const program = parseProgram(readFileSync(file, 'utf8'), file);
    if (program) modules.set(file, { program, imports: new Map() });
    return modules.get(file);
  }

  attempt(() => read(root));
  for (const [file, { program, imports }] of modules) {
    for (const [node] of walk(program)) {
      const specifier = specifierOf(node);
      const target = specifier && locate(specifier, file);
      const imported = target && attempt(() => read(target));
      if (imported) imports.set(specifier, imported);
    }
  }
  return [...modules.values()];
}

function parseProgram(text: string, file: string): Program | undefined {
  const code = file.endsWith('.json') ? `export default ${text}` : text;
  const parseWith = (...plugins: ParserPlugin[]): Program | undefined =>
    attempt(
      () =>
        parse(code, {
          sourceType: 'module',
          errorRecovery: true,
          attachComment: false,
          plugins: ['typescript', 'decorators-legacy', 'deprecatedImportAssert', ...plugins],
        }).program,
    );
  // `<T>{}` is a cast in a .ts file, and the start of an element in the others.
  return /\.[cm]?ts$/.test(file) ? parseWith() : (parseWith('jsx') ?? parseWith());
}

/** Returns a function that finds the file behind a specifier, unless it belongs to another package. */
function createLocator(root: string): (specifier: string, from: string) => string | undefined {
  const options = { extensions: EXTENSIONS, fsCache: false };
  const jiti =
    attempt(() => createJiti(root, { ...options, tsconfigPaths: dirname(root) })) ??
    createJiti(root, options);
  return (specifier, from) => {
    if (specifier.startsWith('node:') || /^xstate(\/|$)/.test(specifier)) return undefined;
    const stem = specifier.replace(/\.[cm]?jsx?$/, '');
    for (const name of new Set([specifier, stem])) {
      const file = attempt(() =>
        realpathSync(fileURLToPath(jiti.esmResolve(name, { parentURL: from }))),
      );
      if (!file) continue;
      const isOwn = packageOf(file) === packageOf(root);
      return isOwn && (SCRIPT.test(file) || file.endsWith('.json')) ? file : undefined;
    }
    return undefined;
  };
}

/** The folder of the installed package that holds a file, or '' for a file outside node_modules. */
function packageOf(file: string): string {
  const parts = file.split(sep);
  const at = parts.lastIndexOf('node_modules');
  return at < 0 ? '' : parts.slice(0, at + (parts[at + 1]?.startsWith('@') ? 3 : 2)).join(sep);
}

/** Facts only help the search, so a file that cannot be found, read or parsed is no error. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
