import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import type { AdapterInstance } from '../../core/adapter.ts';
import { ConfigError } from '../../core/config-error.ts';
import type { ConfigIssue, ConfigPath } from '../../core/config-error.ts';
import { silentLogger } from '../../core/logger.ts';
import { isPemPath } from '../../core/network.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import { createSecrets } from '../../core/secrets.ts';
import { substituteEnv } from './substitute-env.ts';
import { isPostgresUrl } from '../../stores/postgres/options.ts';
import type { StoreConfig } from '../open-store.ts';
import { findBareVariables } from './bare-variables.ts';
import { fault, issuesOf, toLines, toReport } from './faults.ts';
import { findAdapter, findHandler } from './modules.ts';
import { readConfigFile } from './read-file.ts';
import { checkRereading, valueAt } from './reread.ts';
import { fileSchema } from './schema.ts';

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
  /** What is allowed but probably not meant, each with its line. */
  readonly warnings: readonly string[];
  /** Imports the handler's module, whose default export is known to be a function. */
  readonly loadHandler: () => Promise<Record<string, unknown>>;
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

/** Starts the relative paths of certificates and keys at the config file, in place. */
function locatePems(options: unknown, folder: string): void {
  if (!isPlainObject(options)) return;
  const { tls, serverTls, webhook, endpoints } = options;
  for (const pems of [tls, serverTls].filter(isPlainObject)) {
    for (const [name, value] of Object.entries(pems)) {
      if (isPemPath(value) && value.trim()) pems[name] = resolve(folder, value);
    }
  }
  for (const inner of [webhook, endpoints].flat()) locatePems(inner, folder);
}

async function configure(
  name: string,
  section: unknown,
  written: unknown,
  folder: string,
): Promise<AdapterInstance> {
  if (section && !isPlainObject(section)) throw fault([], 'must be a mapping of options');
  const { module, ...config } = Object(section);
  const definition = await findAdapter(name, module, folder);
  if (module === undefined) locatePems(config, folder);
  return checkRereading(config, written, async () => {
    const instance = definition(config as never);
    await instance.plan(silentLogger);
    return instance;
  });
}

function locateStore(store: Settings['store'], folder: string): StoreConfig {
  if (typeof store !== 'string') return store;
  return isPostgresUrl(store) ? { url: store } : resolve(folder, store);
}

const BRACES =
  'is taken as text, "$" and all. To read a variable, put its name in braces, as in ${NAME}.';

/** `$schema` is for editors, and keys that begin with `x-` hold anchors. */
const ASIDE = /^(x-|\$schema$)/;

/** The parts that are checked apart: the file with its adapters emptied, and each of those. */
function divide(data: unknown): [outline: unknown, sections: [name: string, section: unknown][]] {
  if (!isPlainObject(data)) return [data, []];
  const outline = Object.fromEntries(Object.entries(data).filter(([key]) => !ASIDE.test(key)));
  if (!isPlainObject(data.adapters)) return [outline, []];
  const sections = Object.entries(data.adapters);
  return [
    { ...outline, adapters: Object.fromEntries(sections.map(([name]) => [name, {}])) },
    sections,
  ];
}

/** Reads and checks a config file. Each fault is reported with its line, its key and a remedy. */
export async function loadConfig(file: string, env = process.env): Promise<Config> {
  const source = await readConfigFile(file);
  const folder = dirname(resolve(file));
  const hidden = createSecrets();
  const secrets = new Map<string, string>();
  const issues: ConfigIssue[] = [];
  const doubts: ConfigIssue[] = [];

  /** Fills in a part's placeholders and checks it. Its faults are kept, and hide no other part's. */
  async function checkPart<T>(
    at: ConfigPath,
    part: unknown,
    check: (data: unknown, written: unknown) => Promise<T>,
  ): Promise<T | undefined> {
    try {
      const data = substituteEnv(part, env, ({ value, placeholder }) => {
        secrets.set(value, placeholder);
      });
      hidden.learn(data);
      for (const path of findBareVariables(part, at, env)) doubts.push({ path, message: BRACES });
      return await check(data, valueAt(source.written, at));
    } catch (error) {
      issues.push(...issuesOf(error, at));
      return undefined;
    }
  }

  const [outline, sections] = divide(source.data);
  const settings = await checkPart([], outline, (data, written) =>
    checkRereading(data, written, () => checkSettings(data)),
  );
  const adapters: AdapterInstance[] = [];
  for (const [name, section] of sections) {
    await checkPart(['adapters', name], section, async (data, written) => {
      adapters.push(await configure(name, data, written, folder));
    });
  }
  for (const [value, placeholder] of secrets) hidden.add(value, placeholder);
  if (!settings || issues.length > 0) throw toReport(source, issues, hidden.redact);

  const { store, handler, adapters: _, ...options } = settings;
  return {
    store: locateStore(store, folder),
    handler,
    adapters,
    options,
    secrets: Object.fromEntries(secrets),
    redact: hidden.redact,
    warnings: toLines(source, doubts, hidden.redact),
    loadHandler: () =>
      findHandler(handler, folder).catch((error: unknown) => {
        throw toReport(source, issuesOf(error, ['handler']), hidden.redact);
      }),
  };
}
