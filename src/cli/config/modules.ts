/** The code that a config file names: its adapters and its handler. */
import { messageOf } from '../../core/errors.ts';
import { findBadKey, suggest } from '../../core/options.ts';
import { loadModule } from '../load-module.ts';
import { bundledAdapters, loadAdapter, type AnyAdapter } from './bundled.ts';
import { fault } from './faults.ts';

const OPTIONAL_EXPORTS = ['onControl', 'isControl'];

export async function findAdapter(
  name: string,
  module: unknown,
  folder: string,
): Promise<AnyAdapter> {
  if (module === undefined) {
    if (Object.hasOwn(bundledAdapters, name)) return loadAdapter(bundledAdapters[name]!);
    const advice = suggest(name, Object.keys(bundledAdapters));
    throw fault([], `unknown adapter. ${advice} For your own, add "module: ./adapter.mjs".`);
  }
  if (typeof module !== 'string') throw fault(['module'], 'must be a path, such as ./adapter.mjs');
  const exported = await loadModule(module, folder).catch((error: unknown) => {
    throw fault(['module'], messageOf(error));
  });
  const definition = [exported[name], exported.default].find(
    (value): value is AnyAdapter => typeof value === 'function' && 'capabilities' in value,
  );
  if (definition) return definition;
  throw fault(
    ['module'],
    `${module} exports no adapter. Write "export default defineAdapter({ ... })".`,
  );
}

export async function findHandler(
  module: string,
  folder: string,
): Promise<Record<string, unknown>> {
  const exported = await loadModule(module, folder);
  if (typeof exported.default !== 'function') {
    throw fault(
      [],
      `${module} has no default function. Write "export default function (message, turn) { ... }".`,
    );
  }
  const missing = OPTIONAL_EXPORTS.filter((name) => !(name in exported));
  const others = Object.entries(exported).filter(([name]) => !OPTIONAL_EXPORTS.includes(name));
  const bad = findBadKey(Object.fromEntries(others), missing, 'similar');
  if (!bad) return exported;
  throw fault([], `${module} exports "${bad.key}", which is never called. ${bad.advice}`);
}
