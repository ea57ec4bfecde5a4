import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import { ConfigError, type ConfigIssue, type ConfigPath } from '../../adapter-kit/config-error.ts';
import type { AdapterInstance } from '../../core/adapter.ts';
import { silentLogger } from '../../core/logger.ts';
import { isPemPath } from '../../core/network.ts';
import { OptionsError } from '../../core/options.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import { createSecrets } from '../../core/secrets.ts';
import { isPostgresUrl } from '../../stores/postgres/options.ts';
import type { StoreConfig } from '../open-store.ts';
import { checkWithCoercion, valueAt } from './coerce.ts';
import { configError, issuesOf, formatIssues } from './issues.ts';
import { findAdapter, findHandler, type HandlerModule } from './modules.ts';
import { IGNORED_KEY, readConfigFile } from './read-file.ts';
import { fileSchema } from './schema.ts';
import { findBareVariables, substituteEnv } from './substitute-env.ts';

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
  /** Settings that are valid but probably mistaken, each with its line. */
  readonly warnings: readonly string[];
  /** Imports the handler's module, whose exports are known to be functions. */
  readonly loadHandler: () => Promise<HandlerModule>;
}

function checkSettings(data: unknown): Settings {
  if (!isPlainObject(data))
    throw configError([], 'must be a mapping with store, handler and adapters.');
  const { data: settings, error } = fileSchema.safeParse(data);
  if (settings) return settings;
  const issues = error.issues.map((issue): ConfigIssue => {
    const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    return { path: [...(issue.path as ConfigPath), ...unknownKey], message: issue.message };
  });
  throw new ConfigError('config', issues);
}

/** Resolves relative paths of certificates and keys against the config's folder, in place. */
function resolvePems(options: unknown, folder: string): void {
  if (!isPlainObject(options)) return;
  const { tls, serverTls, webhook, endpoints } = options;
  for (const pems of [tls, serverTls].filter(isPlainObject)) {
    for (const [name, value] of Object.entries(pems)) {
      if (isPemPath(value) && value.trim()) pems[name] = resolve(folder, value);
    }
  }
  for (const inner of [webhook, endpoints].flat()) resolvePems(inner, folder);
}

async function configure(
  name: string,
  section: unknown,
  written: unknown,
  folder: string,
): Promise<AdapterInstance> {
  if (section && !isPlainObject(section)) throw configError([], 'must be a mapping of options');
  const { module, ...config } = Object(section);
  const definition = await findAdapter(name, module, folder);
  if (module === undefined) resolvePems(config, folder);
  return checkWithCoercion(config, written, async () => {
    const instance = definition(config as never);
    await instance.plan(silentLogger);
    return instance;
  });
}

function resolveStore(store: Settings['store'], folder: string): StoreConfig {
  if (typeof store !== 'string') return store;
  return isPostgresUrl(store) ? { url: store } : resolve(folder, store);
}

const BRACES =
  'is taken as text, "$" and all. To read a variable, put its name in braces, as in ${NAME}.';

/** Splits the file into sections that are checked separately: each adapter's options, and the rest. */
function splitSections(
  data: unknown,
): [rest: unknown, sections: [name: string, section: unknown][]] {
  if (!isPlainObject(data)) return [data, []];
  const rest = Object.fromEntries(Object.entries(data).filter(([key]) => !IGNORED_KEY.test(key)));
  if (!isPlainObject(data.adapters)) return [rest, []];
  const sections = Object.entries(data.adapters);
  return [
    { ...rest, adapters: Object.fromEntries(sections.map(([name]) => [name, {}])) },
    sections,
  ];
}

/** Reads and checks a config file. Each issue is reported with its line, its key and a remedy. */
export async function loadConfig(file: string, env = process.env): Promise<Config> {
  const source = await readConfigFile(file);
  const folder = dirname(resolve(file));
  const redactor = createSecrets();
  const secrets = new Map<string, string>();
  const issues: ConfigIssue[] = [];
  const warnings: ConfigIssue[] = [];

  /** Fills in a section's placeholders and checks it. Issues are collected, so that all are reported. */
  async function checkSection<T>(
    at: ConfigPath,
    raw: unknown,
    check: (data: unknown, written: unknown) => Promise<T>,
  ): Promise<T | undefined> {
    try {
      const data = substituteEnv(raw, env, (value, placeholder) => secrets.set(value, placeholder));
      redactor.learn(data);
      for (const path of findBareVariables(raw, at, env)) warnings.push({ path, message: BRACES });
      return await check(data, valueAt(source.written, at));
    } catch (error) {
      issues.push(...issuesOf(error, at));
      return undefined;
    }
  }

  const [rest, sections] = splitSections(source.data);
  const settings = await checkSection([], rest, (data, written) =>
    checkWithCoercion(data, written, () => checkSettings(data)),
  );
  const adapters: AdapterInstance[] = [];
  for (const [name, section] of sections) {
    await checkSection(['adapters', name], section, async (data, written) => {
      adapters.push(await configure(name, data, written, folder));
    });
  }
  for (const [value, placeholder] of secrets) redactor.add(value, placeholder);
  const format = (found: ConfigIssue[]): string[] => formatIssues(source, found, redactor.redact);
  if (!settings || issues.length > 0) throw new OptionsError(format(issues).join('\n'));

  const { store, handler, adapters: _, ...options } = settings;
  return {
    store: resolveStore(store, folder),
    handler,
    adapters,
    options,
    secrets: Object.fromEntries(secrets),
    redact: redactor.redact,
    warnings: format(warnings),
    loadHandler: () =>
      findHandler(handler, folder).catch((error: unknown) => {
        throw new OptionsError(format(issuesOf(error, ['handler'])).join('\n'));
      }),
  };
}
