/** Imports an application's source as vitest would, though it was written for a bundler. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseEnv } from 'node:util';
import { createPathsMatcher, type TsConfigResult } from 'get-tsconfig';
import { createJiti, type TransformOptions, type TransformResult } from 'jiti';
import { codeOf, HawserError, messageOf } from '../core/errors.ts';
import { findModule } from './load-module.ts';
import { rewritePlugin } from './load-rewrite.ts';
import { tsconfigOf } from './load-tsconfig.ts';

const EXTENSIONS = ['.js', '.mjs', '.cjs', '.ts', '.tsx', '.mts', '.cts', '.jsx', '.json'];
const STYLE = /\.(css|s[ac]ss|less|styl|pcss)$/i;
const MEDIA = /\.(svg|a?png|jpe?g|gif|webp|avif|ico|bmp|mp[34]|wav|ogg|webm|woff2?|[ot]tf|pdf)$/i;
const QUERY = /\?(raw|url|inline|react|worker)$/;
const ENV_FILES = ['.env', '.env.local', '.env.test', '.env.test.local'];

/** What vitest adds to `import.meta.env`. A variable that is already set wins over the files. */
function viteEnv(): object {
  const fromFiles = ENV_FILES.filter((file) => existsSync(file))
    .flatMap((file) => Object.entries(parseEnv(readFileSync(file, 'utf8'))))
    .filter(([name]) => name.startsWith('VITE_') && !(name in process.env));
  const modes = { MODE: 'test', DEV: true, PROD: false, SSR: true, BASE_URL: '/' };
  return { ...Object.fromEntries(fromFiles), ...modes };
}

/** Stands in for a style sheet, whose classes keep their names, or for an image's address. */
function assetModule(specifier: string): object {
  const classes = new Proxy(
    {},
    { get: (_, name) => (typeof name === 'string' ? name : undefined) },
  );
  return { default: STYLE.test(specifier) ? classes : specifier };
}

function withJsx(options: TransformOptions, tsconfig?: TsConfigResult): TransformOptions {
  // In a .ts file, `<T>value` is a cast.
  if (/\.[cm]?ts$/.test(options.filename ?? '')) return options;
  const { jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } =
    tsconfig?.config.compilerOptions ?? {};
  if (jsx !== 'react' && !/@jsx\s/.test(options.source)) {
    const importSource = jsxImportSource ?? 'react';
    return { ...options, jsx: { runtime: 'automatic', importSource, throwIfNamespace: false } };
  }
  // As comments, these also keep the factory's import from being removed as unused.
  const pragmas = [
    jsxFactory && `/* @jsx ${jsxFactory} */`,
    jsxFragmentFactory && `/* @jsxFrag ${jsxFragmentFactory} */`,
  ];
  const source = pragmas.join('') + options.source.replace(/^#!/, '//');
  return { ...options, source, jsx: { runtime: 'classic', throwIfNamespace: false } };
}

function loadFailure(specifier: string, cause: unknown, tsconfigError: unknown): HawserError {
  const reason = messageOf(cause).replace(/\nRequire stack:\n- (.*)[^]*/, ', imported by $1');
  const remedy = !String(codeOf(cause)).endsWith('MODULE_NOT_FOUND')
    ? 'Correct that, or move the machine to a file that loads in Node.js.'
    : tsconfigError
      ? `If it is an alias, correct the tsconfig, which cannot be read: ${messageOf(tsconfigError)}`
      : 'Install it or correct the import. An alias must be among the "paths" in tsconfig.json.';
  const problem = `Loading ${specifier} failed: ${reason.replace(/\s*\n\s*/g, ' ').replace(/\.$/, '')}.`;
  return new HawserError('module_failed', problem, remedy, { cause });
}

/** Imports a file or a package from the working folder. `file` is its absolute path. */
export async function loadSource(
  specifier: string,
): Promise<{ file: string; exported: Record<string, unknown> }> {
  const file = fileURLToPath(await findModule(specifier, process.cwd()));
  const parent = join(process.cwd(), 'index.js');
  // Nothing is cached on disk, since a file's compiled form depends on its tsconfig.
  const shared = { fsCache: false, interopDefault: false, extensions: EXTENSIONS };
  const plain = createJiti(parent, shared);
  const virtualModules: Record<string, unknown> = {};
  let tsconfigError: unknown;

  /** A broken tsconfig matters only if an import then fails. */
  function settingsOf(importer: string): [TsConfigResult?, ((specifier: string) => string[])?] {
    try {
      const tsconfig = /[\\/]node_modules[\\/]/.test(importer) ? undefined : tsconfigOf(importer);
      return tsconfig ? [tsconfig, createPathsMatcher(tsconfig) ?? (() => [])] : [];
    } catch (error) {
      tsconfigError = error;
      return [];
    }
  }

  function firstFile(paths: string[]): string | undefined {
    const [url] = paths
      .flatMap((path) => [path, path.replace(/\.js$/, '.tsx'), path.replace(/\.js$/, '.jsx')])
      .flatMap((path) => plain.esmResolve(path, { try: true }) ?? []);
    return url && fileURLToPath(url);
  }

  function transform(options: TransformOptions): TransformResult {
    const importer = options.filename ?? file;
    const [tsconfig, aliasesOf] = settingsOf(importer);

    function redirect(imported: string): string {
      const path = imported.replace(QUERY, '');
      const found = firstFile(
        path.startsWith('.') ? [resolve(dirname(importer), path)] : (aliasesOf?.(path) ?? []),
      );
      if (path === imported && !STYLE.test(path) && !MEDIA.test(path)) return found ?? imported;
      const id = `asset:${found ?? ''}:${imported}`;
      virtualModules[id] =
        found && imported.endsWith('?raw')
          ? { default: readFileSync(found, 'utf8') }
          : assetModule(imported);
      return id;
    }

    const babel = { ...options.babel, plugins: [rewritePlugin({ redirect, env: viteEnv })] };
    return { code: plain.transform({ ...withJsx(options, tsconfig), babel }) };
  }

  const jiti = createJiti(parent, { ...shared, sourceMaps: true, virtualModules, transform });
  try {
    return { file, exported: await jiti.import(file) };
  } catch (error) {
    throw loadFailure(specifier, error, tsconfigError);
  }
}
