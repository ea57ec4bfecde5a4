import { resolve } from 'node:path';
import type { Command } from 'commander';
import { OptionsError } from '../../core/options.ts';
import { copyFromSqlite } from '../../stores/postgres/copy.ts';
import { createDatabase } from '../../stores/postgres/database.ts';
import { toSettings } from '../../stores/postgres/options.ts';
import { migrate, MIGRATIONS } from '../../stores/postgres/schema.ts';
import { loadConfig } from '../config/load.ts';
import { exit } from '../terminal.ts';

async function run(file: string, { from }: { from?: string }): Promise<never> {
  const config = await loadConfig(file);
  if (typeof config.store === 'string') {
    throw new OptionsError(
      `The store in ${file} is a SQLite file, which migrates when it is opened. To move to PostgreSQL, set "store" to a postgres:// address and add --from with the file.`,
    );
  }
  const db = createDatabase(toSettings(config.store));
  try {
    const before = await migrate(db);
    const done = before === 0 ? 'was created' : 'was migrated';
    const outcome = before === MIGRATIONS.length ? 'is up to date' : done;
    console.log(`The schema ${db.schema} ${outcome}, at store format ${MIGRATIONS.length}.`);
    if (from !== undefined) {
      const { accounts, rows } = await copyFromSqlite(db, resolve(from));
      console.log(`Copied ${from}. Endpoints: ${accounts}. Rows: ${rows}.`);
      console.log('Run no bot on that file again, or its queued messages are answered twice.');
    }
  } catch (error) {
    throw new Error(config.redact(db.toFailure(error).message));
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
