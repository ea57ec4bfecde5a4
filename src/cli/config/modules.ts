/** The code that a config file names: its adapters and its handler. */
import { messageOf } from '../../core/errors.ts';
import { findBadKey, suggest } from '../../core/options.ts';
import { loadModule } from '../load-module.ts';
import { bundledAdapters, type AnyAdapter } from './bundled.ts';
import { configError } from './issues.ts';

/** The options of `createRuntime` that a handler's module may export, beside its default. */
export const OPTIONAL_EXPORTS = ['onEvent', 'onControl', 'isControl'];

/** All that it may export, beside its default. */
const KNOWN_EXPORTS = [...OPTIONAL_EXPORTS, 'onStart'];

export async function findAdapter(
  name: string,
  module: unknown,
  folder: string,
): Promise<AnyAdapter> {
  if (module === undefined) {
    if (Object.hasOwn(bundledAdapters, name)) return (await bundledAdapters[name]!()).adapter;
    const advice = suggest(name, Object.keys(bundledAdapters));
    throw configError([], `unknown adapter. ${advice} For your own, add "module: ./adapter.mjs".`);
  }
  if (typeof module !== 'string')
    throw configError(['module'], 'must be a path, such as ./adapter.mjs');
  const exported = await loadModule(module, folder).catch((error: unknown) => {
    throw configError(['module'], messageOf(error));
  });
  const definition = [exported[name], exported.default].find(
    (value): value is AnyAdapter => typeof value === 'function' && 'capabilities' in value,
  );
  if (definition) return definition;
  throw configError(
    ['module'],
    `${module} exports no adapter. Write "export default defineAdapter({ ... })".`,
  );
}

export async function findHandler(
  module: string,
  folder: string,
): Promise<Record<string, unknown>> {
  const exported = await loadModule(module, folder);
  const takesOnlyEvents = exported.default === undefined && 'onEvent' in exported;
  if (typeof exported.default !== 'function' && !takesOnlyEvents) {
    throw configError(
      [],
      `${module} has no default function. Write "export default function (message, turn) { ... }", or export an onEvent.`,
    );
  }
  for (const name of KNOWN_EXPORTS) {
    if (exported[name] !== undefined && typeof exported[name] !== 'function')
      throw configError([], `${module} exports "${name}", which must be a function.`);
  }
  const missing = KNOWN_EXPORTS.filter((name) => !(name in exported));
  const others = Object.entries(exported).filter(([name]) => !KNOWN_EXPORTS.includes(name));
  const bad = findBadKey(Object.fromEntries(others), missing, 'similar');
  if (!bad) return exported;
  throw configError([], `${module} exports "${bad.key}", which is never called. ${bad.advice}`);
}
