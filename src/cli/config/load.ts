import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import type { AdapterInstance } from '../../core/adapter.ts';
import {
  ConfigError,
  formatPath,
  isPlainObject,
  type ConfigIssue,
  type ConfigPath,
} from '../../core/config-error.ts';
import { messageOf } from '../../core/errors.ts';
import { silentLogger } from '../../core/logger.ts';
import { OptionsError, suggest } from '../../core/options.ts';
import { createSecrets } from '../../core/secrets.ts';
import { substituteEnv } from '../../core/substitute-env.ts';
import { isPostgresUrl } from '../../stores/postgres/options.ts';
import { loadModule } from '../load-module.ts';
import type { StoreConfig } from '../open-store.ts';
import { bundledAdapters, type AnyAdapter } from './bundled.ts';
import { readConfigFile } from './read-file.ts';
import { checkRereading, isConfigError } from './reread.ts';
import { fileSchema } from './schema.ts';

const MAX_REPORTED = 10;

type Settings = z.output<typeof fileSchema>;

export interface Config {
  readonly store: StoreConfig;
  /** The handler's module, as the file names it. */
  readonly handler: string;
  readonly adapters: AdapterInstance[];
  /** The runtime's plain options. */
  readonly options: Omit<Settings, 'store' | 'handler' | 'adapters'>;
  /** Each value from the environment, and the placeholder to show in its place. */
  readonly secrets: Record<string, string>;
  /** Hides those values, and the config's credentials. */
  readonly redact: (text: string) => string;
  /** Imports the handler's module, whose default export is known to be a function. */
  readonly loadHandler: () => Promise<Record<string, unknown>>;
}

function fault(path: ConfigPath, message: string): ConfigError {
  return new ConfigError('config', [{ path, message }]);
}

/** Moves whatever `work` throws to `at` in the file. */
async function under<T>(at: ConfigPath, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const issues = isConfigError(error) ? error.issues : [{ path: [], message: messageOf(error) }];
    throw new ConfigError(
      'config',
      issues.map(({ path, message }) => ({ path: [...at, ...path], message })),
    );
  }
}

function checkSettings(data: unknown): Settings {
  if (!isPlainObject(data)) throw fault([], 'must be a mapping with store, handler and adapters.');
  const { data: settings, error } = fileSchema.safeParse(data);
  if (settings) return settings;
  const issues = error.issues.map((issue): ConfigIssue => {
    const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    return { path: [...(issue.path as ConfigPath), ...unknownKey], message: issue.message };
  });
  throw new ConfigError('config', issues);
}

async function findAdapter(name: string, module: unknown, folder: string): Promise<AnyAdapter> {
  if (module === undefined) {
    if (Object.hasOwn(bundledAdapters, name)) return bundledAdapters[name]!();
    const advice = suggest(name, Object.keys(bundledAdapters));
    throw fault([], `unknown adapter. ${advice} For your own, add "module: ./adapter.mjs".`);
  }
  return under(['module'], async () => {
    if (typeof module !== 'string') throw new Error('must be a path, such as ./adapter.mjs');
    const exported = await loadModule(module, folder);
    const definition = [exported[name], exported.default].find(
      (value): value is AnyAdapter => typeof value === 'function' && 'capabilities' in value,
    );
    if (definition) return definition;
    throw new Error(`${module} exports no adapter. Write "export default defineAdapter({ ... })".`);
  });
}

function locateStore(store: Settings['store'], folder: string): StoreConfig {
  if (typeof store !== 'string') return store;
  return isPostgresUrl(store) ? { url: store } : resolve(folder, store);
}

/** `$schema` is for editors, and keys that begin with `x-` hold anchors. */
function withoutAsides(data: unknown): unknown {
  if (!isPlainObject(data)) return data;
  return Object.fromEntries(Object.entries(data).filter(([key]) => !/^(x-|\$schema$)/.test(key)));
}

/** Reads and checks a config file. Each fault is reported with its line, its key and a remedy. */
export async function loadConfig(file: string, env = process.env): Promise<Config> {
  const source = await readConfigFile(file);
  const folder = dirname(resolve(file));
  const hidden = createSecrets();
  const secrets = new Map<string, string>();

  function report(error: unknown): never {
    if (!isConfigError(error)) throw error;
    const lines = error.issues.slice(0, MAX_REPORTED).map(({ path, message }) => {
      const place = [file, source.lineOf(path)].filter(Boolean).join(':');
      return [place, formatPath(path), hidden.redact(message)].filter(Boolean).join(': ');
    });
    if (error.issues.length > MAX_REPORTED)
      lines.push(`and ${error.issues.length - MAX_REPORTED} more`);
    throw new OptionsError(lines.join('\n'));
  }

  async function configure(name: string, section: unknown): Promise<AdapterInstance> {
    const { module, ...config } = Object(section);
    const definition = await findAdapter(name, module, folder);
    return checkRereading(config, Object(source.written).adapters[name], async () => {
      const instance = definition(config as never);
      await instance.plan(silentLogger);
      return instance;
    });
  }

  try {
    const data = substituteEnv(withoutAsides(source.data), env, ({ value, placeholder }) => {
      secrets.set(value, placeholder);
    });
    hidden.learn(data);
    for (const [value, placeholder] of secrets) hidden.add(value, placeholder);

    const settings = await checkRereading(data, source.written, () => checkSettings(data));
    const { store, handler, adapters: sections, ...options } = settings;
    const adapters = [];
    for (const [name, section] of Object.entries(sections)) {
      adapters.push(await under(['adapters', name], () => configure(name, section)));
    }

    return {
      store: locateStore(store, folder),
      handler,
      adapters,
      options,
      secrets: Object.fromEntries(secrets),
      redact: hidden.redact,
      loadHandler: () =>
        under(['handler'], async () => {
          const exported = await loadModule(handler, folder);
          if (typeof exported.default === 'function') return exported;
          throw new Error(
            `${handler} has no default function. Write "export default function (message, turn) { ... }".`,
          );
        }).catch(report),
    };
  } catch (error) {
    report(error);
  }
}
