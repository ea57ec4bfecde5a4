import { InvalidArgumentError, Option, type Command } from 'commander';
import { filter, firstValueFrom, map, NEVER, concatWith, startWith } from 'rxjs';
import type { SomeHandlers } from '../../actors/runtime/options.ts';
import { locateThrow } from '../../actors/turns/locate-throw.ts';
import { messageOf } from '../../core/errors.ts';
import { guardLogger, type LogLevel } from '../../core/logger.ts';
import { OptionsError } from '../../core/options.ts';
import type { Store } from '../../core/store.ts';
import { createRuntime, type Runtime } from '../../index.ts';
import { loadConfig } from '../config/load.ts';
import { createLogger, LEVELS } from '../log.ts';
import { nameOf, openStore } from '../open-store.ts';
import { reloadOnRequest } from '../reload.ts';
import { exit, stopSignal } from '../terminal.ts';

interface RunOptions {
  logLevel: LogLevel;
  watch?: boolean;
  inspect?: boolean;
  inspectPort?: number;
  stately?: boolean;
  health?: { host?: string; port: number };
}

type OnStart = (runtime: Runtime, store: Store) => unknown;

const TOKEN_VARIABLE = 'HAWSER_INSPECT_TOKEN';

function toPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

function toAddress(text: string): RunOptions['health'] {
  const colon = text.lastIndexOf(':');
  const host = text.slice(0, Math.max(colon, 0)).replace(/^\[(.*)\]$/, '$1');
  return { host: host || undefined, port: toPort(text.slice(colon + 1)) };
}

/** The error to exit with, if every endpoint has failed and none will be tried again. */
function totalFailure(runtime: Runtime): string | undefined {
  const { endpoints } = runtime.status();
  if (!endpoints.every(({ state }) => state === 'failed')) return undefined;
  const reasons = endpoints.map(({ id, error }) => `  ${id}: ${error?.message}`);
  return ['Every endpoint has failed.', ...reasons].join('\n');
}

/** Each server is loaded only if used. It lasts until the process exits, so that it can show a stop too. */
async function observe(runtime: Runtime, options: RunOptions): Promise<void> {
  const { inspect, inspectPort: port, stately, health } = options;
  // An address was asked for, so it is printed whatever the log level.
  const logger = createLogger('info');
  if (health) {
    const { serveHealth } = await import('../../inspector/health/index.ts');
    const { collectDefaultMetrics } = await import('prom-client');
    const { url, registry } = await serveHealth(runtime, health);
    collectDefaultMetrics({ register: registry });
    logger.info('Serving health and metrics.', { url });
  }
  if (inspect || stately || port !== undefined) {
    const { serveInspector } = await import('../../inspector/index.ts');
    const { TOKEN, TOKEN_RULE } = await import('../../inspector/live/server.ts');
    const token = process.env[TOKEN_VARIABLE] || undefined;
    if (token !== undefined && !TOKEN.test(token)) {
      throw new OptionsError(`${TOKEN_VARIABLE} ${TOKEN_RULE}.`);
    }
    const { url } = await serveInspector(runtime, { port, stately, token });
    // A token from the environment stays valid after a restart, so it is kept out of the log.
    const shown = token ? url.replace(token, () => `$${TOKEN_VARIABLE}`) : url;
    logger.info('Serving the live page.', { url: shown });
  }
}

/** Calls the handler's `onStart`, if it has one. No turn runs until that has ended. */
async function callOnStart(module: string, onStart: unknown, runtime: Runtime): Promise<void> {
  try {
    await (onStart as OnStart | undefined)?.(runtime, runtime.store);
  } catch (error) {
    const [frame] = locateThrow(error);
    const lines = [`onStart in ${module} failed, so the bot was not started: ${messageOf(error)}`];
    throw new Error([...lines, ...(frame ? [`  where: ${frame}`] : [])].join('\n'));
  }
}

async function run(file: string, options: RunOptions): Promise<never> {
  const { logLevel, watch = false } = options;
  const allowReloads = reloadOnRequest(file, watch);
  const config = await loadConfig(file);
  const handler = await config.loadHandler();
  const logger = guardLogger(createLogger(logLevel), {}, config.redact);
  for (const warning of config.warnings) logger.warn(warning);
  let isSignalled = false;
  const signalled = stopSignal().finally(() => (isSignalled = true));
  let runtime: Runtime | undefined;

  async function serve(): Promise<never> {
    const started = (runtime = createRuntime({
      ...config.options,
      store: openStore(config.store),
      adapters: config.adapters,
      ...(handler.handlers as SomeHandlers<unknown>),
      secrets: config.secrets,
      logger,
    }));
    await observe(started, options);
    await callOnStart(config.handler, handler.onStart, started);
    // The stop that a signal has begun must not be undone.
    if (isSignalled) return new Promise(() => {});
    await started.start();
    allowReloads({ runtime: started, config, logger });
    // With --watch the bot keeps running, since an edit to the config can still fix it.
    const exitReason = (): string | undefined => (watch ? undefined : totalFailure(started));
    if (!exitReason()) logger.info('Running.', { store: nameOf(config.store) });
    const reasons = started.events$.pipe(
      // Status reads every endpoint, which is too much to do for each message.
      filter(({ type }) => /^(endpoint|account|adapter|reload)\./.test(type)),
      startWith(undefined),
      map(exitReason),
      filter(Boolean),
      concatWith(NEVER),
    );
    throw new Error(await firstValueFrom(reasons));
  }

  try {
    const signal = await Promise.race([signalled, serve()]);
    logger.info('Stopping. Signal again to exit at once.', { signal });
  } catch (error) {
    throw new Error(config.redact(messageOf(error)));
  } finally {
    await runtime?.stop();
  }
  logger.info('Stopped.');
  return exit(0);
}

export function define(command: Command): void {
  command
    .argument('<config>', 'a YAML or JSON file')
    .option('--watch', 'reload the adapters when the file changes, as SIGHUP does')
    .addOption(
      new Option('--log-level <level>', 'the least level to log').choices(LEVELS).default('info'),
    )
    .option('--inspect', 'serve the live page on loopback, and print its address')
    .option(
      '--inspect-port <port>',
      `the same, on this port; with ${TOKEN_VARIABLE} set, an open page survives a restart`,
      toPort,
    )
    .option('--stately', "the same, with a view in Stately's hosted inspector")
    .option('--health <[host:]port>', 'serve /livez, /readyz and /metrics', toAddress)
    .action(run);
}
