import { z } from 'zod';
import { runtimeTuningShape } from '../../actors/runtime/options.ts';
import { strictOptions } from '../../core/options.ts';
import { postgresShape, postgresUrl } from '../../stores/postgres/options.ts';

function path(example: string): z.ZodString {
  const error = `must be a path, such as ${example}`;
  return z.string({ error }).regex(/\S/, error);
}

const STORE = 'must be the path of a SQLite file, such as bot.db, or a postgres:// address.';

/** Taken as a path, any of these would make a SQLite file that nobody meant. */
const MEANT_AS_ADDRESS =
  /:\/\/|^(postgres(ql)?|sqlite3?|file):|(^|[\s;])(host|server|dbname|password)\s*=/i;

/** A union's own message would hide what is wrong inside a mapping. */
function explainStore(issue: z.core.$ZodRawIssue): string {
  if (issue.code !== 'invalid_union' || !(issue.input instanceof Object)) return STORE;
  const problems = issue.errors.at(-1)!;
  return problems.map(({ path, message }) => [...path, message].join(': ')).join('; ');
}

const ADAPTERS = 'must map each adapter to its options, such as "ntfy: { url, topics }"';

/** The file, apart from each adapter's own options. */
export const fileSchema = strictOptions({
  store: z
    .union(
      [
        path('bot.db').refine(
          (store) => !MEANT_AS_ADDRESS.test(store) || postgresUrl.safeParse(store).success,
          `${STORE} An address names one host. In a password, percent-encode any "/", "?" or "#".`,
        ),
        strictOptions({ url: postgresUrl, ...postgresShape }),
      ],
      { error: explainStore },
    )
    .describe(
      'A SQLite file, whose relative path starts at the config file, or a postgres:// address.',
    ),
  handler: path('./bot.mjs').describe(
    'The module whose default export is a router, or a function that handles each message. It may also export onStart, and beside a function onEvent, onControl and isControl.',
  ),
  adapters: z
    .record(z.string(), z.unknown(), ADAPTERS)
    .refine((adapters) => Object.keys(adapters).length > 0, ADAPTERS),
  ...runtimeTuningShape,
});
