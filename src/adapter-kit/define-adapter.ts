import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type {
  AdapterContext,
  AdapterEndpoint,
  AdapterInstance,
  Capability,
  EndpointPlan,
  PlatformTraits,
} from '../core/adapter.ts';
import { silentLogger, type Logger } from '../core/logger.ts';
import { callable, parseOptions, strictOptions } from '../core/options.ts';
import { createSecrets } from '../core/secrets.ts';
import { ConfigError, type ConfigIssue } from './config-error.ts';
import { expandEndpointConfigs, isName } from './expand-endpoints.ts';

type AnyConfig = Record<string, unknown>;

/** What `defineAdapter` takes. `Input` and `Config` are inferred from `schema`. */
export interface AdapterSpec<Input = AnyConfig, Config = Input> extends PlatformTraits {
  /** The first half of every endpoint's id. Stored data is keyed by it, so it must never change. */
  id: string;
  capabilities: readonly Capability[];
  /** Any Standard Schema. It checks each endpoint's config, so a strict one must allow `name`. */
  schema?: StandardSchemaV1<Input, Config> | undefined;
  /** Makes one endpoint, which serves one connection. */
  create(
    context: AdapterContext<Config>,
  ): AdapterEndpoint<Config> | Promise<AdapterEndpoint<Config>>;
}

/** One endpoint's options, or shared options and a list of endpoints that overlay them. */
export type InstanceConfig<Input> = OneEndpoint<Input> | ManyEndpoints<Input>;

type OneEndpoint<Input> = Input & {
  /** The second half of the endpoint's id, under which its data is stored. Default `default`. */
  name?: string | undefined;
  endpoints?: undefined;
};

type ManyEndpoints<Input> = Partial<Input> & {
  name?: string | undefined;
  /** Each entry replaces shared options whole, and needs a name of its own. */
  endpoints: readonly (Partial<Input> & { name: string })[];
};

/** Call it with a config to get what `createRuntime` takes. A bad config throws a `TypeError`. */
export interface AdapterDefinition<Input = AnyConfig, Config = unknown> {
  (
    ...config: Partial<Input> extends Input
      ? [config?: InstanceConfig<Input>]
      : [config: InstanceConfig<Input>]
  ): AdapterInstance;
  readonly id: string;
  readonly capabilities: readonly Capability[];
  readonly schema: StandardSchemaV1<Input, Config> | undefined;
  readonly create: AdapterSpec<Input, Config>['create'];
}

const specSchema = strictOptions({
  id: z.custom<string>(isName, 'must be a non-empty string without "~" or NUL'),
  capabilities: z
    .array(z.enum(['inbound', 'outbound']))
    .min(1, 'must list "inbound", "outbound" or both'),
  schema: z
    .custom<StandardSchemaV1>(
      (value) => typeof Object(value)['~standard']?.validate === 'function',
      'must be a Standard Schema, as made by Zod, Valibot or ArkType',
    )
    .optional(),
  create: callable<EndpointPlan['create']>(),
  kindOf: callable<NonNullable<PlatformTraits['kindOf']>>().optional(),
  anonymous: z.boolean().optional(),
});

type Validation = StandardSchemaV1.Result<unknown>;

/** Points an issue at where the value was written: the endpoint's own entry, or the shared keys. */
function locate(issue: StandardSchemaV1.Issue, name: string, config: AnyConfig): ConfigIssue {
  const path = (issue.path ?? []).map((segment) => {
    const key = typeof segment === 'object' ? segment.key : segment;
    return typeof key === 'number' ? key : String(key);
  });
  const entries = (config.endpoints ?? []) as AnyConfig[];
  const index = entries.findIndex((entry) => entry.name === name);
  // An unknown key is reported at its parent. Zod names it in `keys`.
  const [key] = [...path, ...('keys' in issue && Array.isArray(issue.keys) ? issue.keys : [])];
  const isShared = index < 0 || (key in config && entries[index]?.[key] === undefined);
  const unknownKey = path.length === 0 && key !== undefined ? [String(key)] : path;
  // Some schema libraries quote the value that they refuse.
  const secrets = createSecrets();
  const written: unknown = isShared ? config : entries[index];
  secrets.learn({
    [path.join('.')]: path.reduce((value, segment) => Object(value)[segment], written),
  });
  return {
    path: isShared ? unknownKey : ['endpoints', index, ...unknownKey],
    message: secrets.redact(issue.message),
  };
}

/**
 * Defines how to talk to one platform. The runtime keeps each endpoint connected, and stores what
 * it receives and sends.
 *
 * @example
 * const chat = defineAdapter({
 *   id: 'chat',
 *   capabilities: ['inbound'],
 *   schema: z.object({ url: z.url() }),
 *   create: ({ config, ingress }) => ({
 *     transport: websocket({ url: config.url }),
 *     receive: (frame) => ingress.admit(toMessage(frame.data)),
 *   }),
 * });
 * createRuntime({ store, onMessage, adapters: [chat({ url })] });
 */
export function defineAdapter<Input = AnyConfig, Config = Input>(
  spec: AdapterSpec<Input, Config>,
): AdapterDefinition<Input, Config> {
  const { id, schema, create, kindOf, anonymous, ...rest } = parseOptions(
    'defineAdapter',
    specSchema,
    spec,
  );
  const capabilities = Object.freeze([...new Set(rest.capabilities)]);

  function configure(config: AnyConfig = {}): AdapterInstance {
    const warnings: Parameters<Logger['warn']>[] = [];
    const endpoints = expandEndpointConfigs(id, config, {
      warn: (...warning) => warnings.push(warning),
    });

    function toPlans(results: Validation[]): EndpointPlan[] {
      // An issue in a shared key is found once for each endpoint, and reported once.
      const issues = new Map<string, ConfigIssue>();
      const plans = endpoints.map(({ id: endpointId, name }, index): EndpointPlan => {
        const result = results[index] as Validation;
        for (const issue of result.issues ?? []) {
          const located = locate(issue, name, config);
          issues.set(JSON.stringify(located), located);
        }
        const checked = Object.freeze({ ...Object(result.issues ? {} : result.value), name });
        const plan = { id: endpointId, name, adapter: id, capabilities, config: checked, create };
        return Object.freeze({ ...plan, kindOf, anonymous });
      });
      if (issues.size > 0) throw new ConfigError(id, [...issues.values()]);
      return plans;
    }

    const results = endpoints.map(({ config: value }) =>
      schema ? schema['~standard'].validate(value) : { value },
    );
    const plans = results.some((result) => result instanceof Promise)
      ? Promise.all(results.map(async (result) => result)).then(toPlans)
      : Promise.resolve(toPlans(results as Validation[]));
    // An asynchronous schema's error is thrown later, by `plan`.
    plans.catch(() => {});

    return Object.freeze({
      adapter: id,
      async plan(logger: Logger = silentLogger) {
        for (const warning of warnings) logger.warn(...warning);
        return [...(await plans)];
      },
    });
  }

  const definition: unknown = Object.assign(configure, { id, capabilities, schema, create });
  return Object.freeze(definition) as AdapterDefinition<Input, Config>;
}
