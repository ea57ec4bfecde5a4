/** The code that a config file names: its adapters and its handler. */
import type { Handlers } from '../../actors/turns/types.ts';
import { messageOf } from '../../core/errors.ts';
import { findBadKey, suggest } from '../../core/options.ts';
import { loadModule } from '../load-module.ts';
import { bundledAdapters, type AnyAdapter } from './bundled.ts';
import { configError } from './issues.ts';

/** The options of `createRuntime` that a handler's module may export, beside its default. */
const OPTIONAL_EXPORTS = ['onEvent', 'onControl', 'isControl'];

/** All that it may export, beside its default. */
const KNOWN_EXPORTS = [...OPTIONAL_EXPORTS, 'onStart'];

/** What a handler's module gives the runtime. */
export interface HandlerModule {
  readonly handlers: Handlers;
  readonly onStart: unknown;
}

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

/** A router is known by its shape, since the module may import another copy of this package. */
function handlersOfRouter(value: unknown): Handlers | undefined {
  const { handlers } = Object(value);
  const isRouter = typeof value === 'object' && typeof handlers?.onMessage === 'function';
  return isRouter ? handlers : undefined;
}

function readHandlers(module: string, exported: Record<string, unknown>): Handlers {
  const routed = handlersOfRouter(exported.default);
  if (routed) {
    const extra = OPTIONAL_EXPORTS.find((name) => exported[name] !== undefined);
    if (!extra) return routed;
    const method = extra === 'onEvent' ? 'on' : 'control';
    throw configError(
      [],
      `${module} exports a router, so its "${extra}" is never called. Use the router's .${method}() instead.`,
    );
  }
  const takesOnlyEvents = exported.default === undefined && 'onEvent' in exported;
  if (typeof exported.default !== 'function' && !takesOnlyEvents) {
    throw configError(
      [],
      `${module} has no default function. Write "export default function (message, turn) { ... }", or export an onEvent. The default export can also be a router.`,
    );
  }
  const optional = Object.fromEntries(OPTIONAL_EXPORTS.map((name) => [name, exported[name]]));
  return { onMessage: exported.default as Handlers['onMessage'], ...optional };
}

export async function findHandler(module: string, folder: string): Promise<HandlerModule> {
  const exported = await loadModule(module, folder);
  const handlers = readHandlers(module, exported);
  for (const name of KNOWN_EXPORTS) {
    if (exported[name] !== undefined && typeof exported[name] !== 'function')
      throw configError([], `${module} exports "${name}", which must be a function.`);
  }
  const missing = KNOWN_EXPORTS.filter((name) => !(name in exported));
  const others = Object.entries(exported).filter(([name]) => !KNOWN_EXPORTS.includes(name));
  const bad = findBadKey(Object.fromEntries(others), missing, 'similar');
  if (!bad) return { handlers, onStart: exported.onStart };
  throw configError([], `${module} exports "${bad.key}", which is never called. ${bad.advice}`);
}
