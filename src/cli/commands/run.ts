import type { Command } from 'commander';
import { filter, firstValueFrom, map, NEVER, concatWith, startWith } from 'rxjs';
import { messageOf } from '../../core/errors.ts';
import { guardLogger, type LogLevel } from '../../core/logger.ts';
import { createRuntime, type Runtime, type RuntimeOptions } from '../../index.ts';
import { loadConfig } from '../config/load.ts';
import { createLogger, logLevelOption } from '../log.ts';
import { addObserveOptions, observe, type ObserveOptions } from '../observe.ts';
import { nameOf, openStore } from '../open-store.ts';
import { reloadOnRequest } from '../reload.ts';
import { exit, stopSignal } from '../terminal.ts';

/** The error to exit with, if every endpoint has failed and none will be tried again. */
function totalFailure(runtime: Runtime): string | undefined {
  const { endpoints } = runtime.status();
  if (!endpoints.every(({ state }) => state === 'failed')) return undefined;
  const reasons = endpoints.map(({ id, error }) => `  ${id}: ${error?.message}`);
  return ['Every endpoint has failed.', ...reasons].join('\n');
}

interface RunOptions extends ObserveOptions {
  logLevel: LogLevel;
  watch?: boolean;
}

async function run(file: string, options: RunOptions): Promise<never> {
  const { logLevel, watch = false } = options;
  const allowReloads = reloadOnRequest(file, watch);
  const config = await loadConfig(file);
  const handler = await config.loadHandler();
  const logger = guardLogger(createLogger(logLevel), {}, config.redact);
  for (const warning of config.warnings) logger.warn(warning);
  const signalled = stopSignal();
  let runtime: Runtime | undefined;

  async function serve(): Promise<never> {
    const started = (runtime = createRuntime({
      ...config.options,
      store: openStore(config.store),
      adapters: config.adapters,
      onMessage: handler.default as RuntimeOptions['onMessage'],
      onControl: handler.onControl as RuntimeOptions['onControl'],
      isControl: handler.isControl as RuntimeOptions['isControl'],
      secrets: config.secrets,
      logger,
    }));
    await observe(started, options);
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
    .addOption(logLevelOption())
    .action(run);
  addObserveOptions(command);
}
