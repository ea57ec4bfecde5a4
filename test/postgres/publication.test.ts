import { readFileSync } from 'node:fs';
import { postgresStore } from 'hawser/postgres';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { SCHEMA, startFixtureBot } from '../stores/fixture-bot.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';

const FORMAT_1 = new URL('../stores/fixtures/postgres-1.sql', import.meta.url);

describeWithPostgres(
  'a database that publishes all its tables',
  (server) => {
    beforeAll(() => sql(server.url, 'CREATE PUBLICATION everything FOR ALL TABLES').then(() => {}));

    test.each(['a new store', 'a store of format 1'])(
      '%s runs, with a key on every table',
      async (kind) => {
        const { url, schema } = server.fresh();
        if (kind !== 'a new store')
          await sql(url, readFileSync(FORMAT_1, 'utf8').replaceAll(SCHEMA, schema));
        const bot = await startFixtureBot({ store: postgresStore({ url, schema }) });
        onTestFinished(() => bot.runtime.stop());
        await bot.say('room', 'hello');
        await expect.poll(() => bot.sent.room).toEqual(['#1 hello']);

        const keyless = await sql(
          url,
          `SELECT relname FROM pg_class c WHERE relnamespace = '${schema}'::regnamespace AND relkind = 'r'
         AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`,
        );
        expect(keyless).toEqual([]);
      },
    );
  },
  { ownCluster: true },
);
