import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { codeOf, HawserError, messageOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import { copyFromSqlite } from '../../stores/postgres/copy.ts';
import { createDatabase, type Database } from '../../stores/postgres/database.ts';
import { toSettings } from '../../stores/postgres/options.ts';
import { migrate, MIGRATIONS } from '../../stores/postgres/schema.ts';
import { loadConfig } from '../config/load.ts';
import { exit } from '../terminal.ts';

const GIVE_THE_STORE = 'Give --from the file that "store" used to name, such as bot.db.';

function checkSource(from: string): void {
  if (existsSync(from) && statSync(from).isFile() && statSync(from).size > 0) return;
  throw new HawserError('store_missing', `There is no store ${resolve(from)}.`, GIVE_THE_STORE);
}

/** The stores' own remedies are for a bot that wants the file, and would mislead here. */
function explainCopy(from: string, error: unknown): unknown {
  switch (codeOf(error)) {
    case 'store_busy':
      return new HawserError(
        'store_busy',
        `A bot is running on ${from}, so nothing was copied.`,
        'Stop it, and run this again.',
      );
    case 'store_foreign':
      return new HawserError(
        'store_foreign',
        `${from} is not a Hawser store, so nothing was copied.`,
        GIVE_THE_STORE,
      );
    case 'ERR_SQLITE_ERROR':
      return new HawserError(
        'store_corrupt',
        `Reading ${from} failed, so nothing was copied: ${messageOf(error)}.`,
        'Check the disk, or restore the file from a backup.',
      );
    default:
      return error;
  }
}

async function copy(db: Database, from: string): Promise<void> {
  const { accounts, rows, ownTables } = await copyFromSqlite(db, resolve(from)).catch(
    (error: unknown) => {
      throw explainCopy(from, error);
    },
  );
  console.log(`Copied ${from}. Endpoints: ${accounts}. Rows: ${rows}.`);
  if (ownTables.length > 0) {
    console.log(
      `Your own tables were not copied: ${ownTables.join(', ')}. Create and fill them in PostgreSQL before you start the bot.`,
    );
  }
  console.log('Run no bot on that file again, or its queued messages are answered twice.');
}

async function run(file: string, { from }: { from?: string }): Promise<never> {
  const config = await loadConfig(file);
  if (typeof config.store === 'string') {
    throw new OptionsError(
      `The store in ${file} is a SQLite file, which migrates when it is opened. To move to PostgreSQL, set "store" to a postgres:// address and add --from with the file.`,
    );
  }
  if (from !== undefined) checkSource(from);
  const db = createDatabase(toSettings(config.store));
  try {
    const before = await migrate(db);
    const done = before === 0 ? 'was created' : 'was migrated';
    const outcome = before === MIGRATIONS.length ? 'is up to date' : done;
    console.log(`The schema ${db.schema} ${outcome}, at store format ${MIGRATIONS.length}.`);
    if (from !== undefined) await copy(db, from);
  } catch (error) {
    throw new Error(config.redact(db.toStoreFault(error).message));
  } finally {
    await db.end();
  }
  return exit(0);
}

export function define(command: Command): void {
  command
    .argument('<config>', 'a YAML or JSON file whose store is a postgres:// address')
    .option('--from <file>', 'also copy this SQLite store, whose bot must be stopped')
    .action(run);
}
