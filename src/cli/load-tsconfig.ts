import { dirname, resolve } from 'node:path';
import { createFilesMatcher, findTsconfig, parseTsconfig, type TsConfigResult } from 'get-tsconfig';

function read(path: string): TsConfigResult {
  return { path, config: parseTsconfig(path) };
}

/**
 * The settings that apply to a source file: the nearest tsconfig.json or jsconfig.json, or the one
 * among its `references` that includes the file, as tsconfig.app.json does in a Vite project.
 */
export function tsconfigOf(file: string): TsConfigResult | undefined {
  const [path] = ['tsconfig.json', 'jsconfig.json']
    .flatMap((name) => findTsconfig(dirname(file), name) ?? [])
    .sort((a, b) => b.length - a.length);
  if (path === undefined) return undefined;
  const nearest = read(path);
  const referenced = (nearest.config.references ?? []).map((reference) => {
    const target = resolve(dirname(path), reference.path);
    return read(target.endsWith('.json') ? target : resolve(target, 'tsconfig.json'));
  });
  // A JavaScript file follows the settings of the TypeScript files beside it, even without `allowJs`.
  const asTypeScript = file.replace(/\.([cm]?)js(x?)$/, '.$1ts$2');
  const owner = [nearest, ...referenced].find((each) => createFilesMatcher(each)(asTypeScript));
  const options = { ...nearest.config.compilerOptions };
  // Some templates keep `paths` in the outer file alone.
  return owner?.config.compilerOptions?.paths || !options.paths ? (owner ?? nearest) : nearest;
}
