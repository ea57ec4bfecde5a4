import { watchFile } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Runtime } from '../index.ts';
import { loadConfig, type Config } from './config/load.ts';

const POLL_MS = 200;
/** Longer than a poll, so that a file which is still being written is not read. */
const DEBOUNCE_MS = 300;

export interface Running {
  runtime: Runtime;
  /** The config that it started with. */
  config: Config;
  logger: Logger;
}

/** The changed keys that only a restart can apply. */
function needingRestart(before: Config, after: Config): string[] {
  const fixed = ({ store, handler, options }: Config): Record<string, unknown> => ({
    store,
    handler,
    ...options,
  });
  const [was, is] = [fixed(before), fixed(after)];
  return Object.keys({ ...was, ...is }).filter((key) => !isDeepStrictEqual(was[key], is[key]));
}

async function reload(file: string, { runtime, config, logger }: Running): Promise<void> {
  try {
    const next = await loadConfig(file);
    for (const warning of next.warnings) logger.warn(warning);
    const result = await runtime.reload({ adapters: next.adapters, secrets: next.secrets });
    const keys = needingRestart(config, next);
    if (keys.length > 0) {
      logger.warn('A reload changes only adapters. Restart to apply these keys.', { keys });
    }
    logger.info('Reloaded the adapters.', { ...result });
  } catch (error) {
    if (runtime.status().state !== 'running') return;
    logger.error('The new config was not applied, and the old one keeps serving.', {
      error: messageOf(error),
    });
  }
}

/**
 * Reloads `file` at SIGHUP and, with `watch`, when it changes. It listens from this call on, but a
 * reload waits until the returned function has been called with the runtime.
 */
export function reloadOnRequest(file: string, watch: boolean): (running: Running) => void {
  let begin!: (running: Running) => void;
  let last = new Promise<Running>((resolve) => (begin = resolve));
  let isQueued = false;

  async function reloadAfter(earlier: Promise<Running>): Promise<Running> {
    const running = await earlier;
    isQueued = false;
    await reload(file, running);
    return running;
  }

  function request(): void {
    // A reload that has not read the file yet serves this request too.
    if (!isQueued) last = reloadAfter(last);
    isQueued = true;
  }

  process.on('SIGHUP', request);
  if (watch) {
    let timer: NodeJS.Timeout | undefined;
    // Polling the path, unlike watching the file, survives a save by rename and a swapped link.
    watchFile(file, { interval: POLL_MS }, () => {
      clearTimeout(timer);
      timer = setTimeout(request, DEBOUNCE_MS);
    });
  }
  return begin;
}
