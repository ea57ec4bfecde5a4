import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { EndpointPlan } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import { silentLogger } from '../../core/logger.ts';
import { OptionsError } from '../../core/options.ts';
import type { Store } from '../../core/store.ts';
import { createOperator, type Operator } from '../../inspector/operator/index.ts';
import { loadConfig, type Config } from '../config/load.ts';
import { openStore } from '../open-store.ts';
import { exit } from '../terminal.ts';

export interface Session {
  store: Store;
  operator: Operator;
  /** Absent when the store's own file was named. */
  config: Config | undefined;
  plans: EndpointPlan[];
}

const STORE_FILE = /\.(db|sqlite3?)$/i;

/**
 * Makes the action of an operator command, whose first argument is the bot's config or store. It
 * runs `command` on that store, and exits. The bot's handler is never loaded.
 */
export function operate<Args extends unknown[]>(
  command: (session: Session, ...args: Args) => Promise<void>,
): (file: string, ...args: Args) => Promise<never> {
  return async (file, ...args) => {
    const config = STORE_FILE.test(file) ? undefined : await loadConfig(file);
    if (!config && !existsSync(file)) {
      throw new OptionsError(`There is no file ${file}. Check the path.`);
    }
    const store = openStore(config?.store ?? resolve(file));
    try {
      const planned = (config?.adapters ?? []).map((adapter) => adapter.plan(silentLogger));
      const plans = (await Promise.all(planned)).flat();
      const operator = createOperator(store, { endpoints: plans.map(({ id }) => id) });
      await command({ store, operator, config, plans }, ...args);
    } catch (error) {
      throw new Error(config?.redact(messageOf(error)) ?? messageOf(error));
    } finally {
      await store.close();
    }
    return exit(0);
  };
}
