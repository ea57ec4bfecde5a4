import { z } from 'zod';
import { runtimeTuningShape } from '../../actors/runtime/options.ts';
import { strictOptions } from '../../core/options.ts';

function path(example: string): z.ZodString {
  const error = `must be a path, such as ${example}`;
  return z.string({ error }).regex(/\S/, error);
}

const ADAPTERS = 'must map each adapter to its options, such as "ntfy: { url, topics }"';

/** The file, apart from each adapter's own options. */
export const fileSchema = strictOptions({
  store: path('bot.db')
    .refine((store) => !store.includes('://'), 'must be the path of a SQLite file, such as bot.db')
    .describe('The SQLite file. A relative path starts at the config file.'),
  handler: path('./bot.mjs').describe(
    'The module whose default export handles each message. It may also export onControl and isControl.',
  ),
  adapters: z
    .record(z.string(), z.looseObject({}, 'must be a mapping of options').optional(), ADAPTERS)
    .refine((adapters) => Object.keys(adapters).length > 0, ADAPTERS),
  ...runtimeTuningShape,
});
