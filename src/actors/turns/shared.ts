/** `turn.shared` and `runtime.shared`: JSON values that the whole store has in common. */
import { z } from 'zod';
import type { Effects, SharedEntry, SharedSource } from '../../core/effects.ts';
import { OptionsError, parseOptions, strictOptions } from '../../core/options.ts';
import { UNSTORABLE_TEXT } from '../../core/sql.ts';
import { toDataJson } from './checked-json.ts';
import type { AnyJson } from './events.ts';
import { overLimit } from './limits.ts';
import type { TurnScope } from './scope.ts';
import type { ListOptions, SharedData, SharedReader } from './types.ts';

type Writes = ReadonlyMap<string, string | null>;

const MAX_KEY_BYTES = 1024;
const MAX_LISTED = 100_000;

export const keyTextSchema = z
  .string()
  .refine((text) => !UNSTORABLE_TEXT.test(text), 'must not hold NUL or half a surrogate pair')
  .refine((text) => Buffer.byteLength(text) <= MAX_KEY_BYTES, 'must be at most 1,024 bytes');
const keySchema = keyTextSchema.min(1, 'must not be empty');

const listOptions = strictOptions({
  prefix: keyTextSchema,
  limit: z.int().min(0).max(MAX_LISTED).optional(),
  reverse: z.boolean().optional(),
  after: keyTextSchema.optional(),
});

function checkKey(where: string, key: unknown): string {
  return parseOptions(`${where}: the key`, keySchema, key);
}

function parseValue(json: string | null | undefined): AnyJson {
  return typeof json === 'string' ? JSON.parse(json) : undefined;
}

/** The stored entries, as they will be once `writes` have been made. */
async function list(
  where: string,
  store: SharedSource,
  options: ListOptions,
  writes: Writes,
): Promise<{ key: string; value: AnyJson }[]> {
  const { limit, ...query } = parseOptions(where, listOptions, options);
  const { prefix, reverse, after } = query;
  const compare = (a: string, b: string): number =>
    Buffer.compare(Buffer.from(a), Buffer.from(b)) * (reverse ? -1 : 1);
  const own = [...writes].filter(
    ([key]) => key.startsWith(prefix) && (after === undefined || compare(key, after) > 0),
  );
  // Each of the turn's own deletions may take a stored entry off the page.
  const stored = await store.readShared({
    ...query,
    limit: (limit ?? MAX_LISTED + 1) + own.length,
  });
  const merged = new Map([...stored.map(({ key, value }) => [key, value] as const), ...own]);
  const entries = [...merged].filter(([, value]) => value !== null);
  if (own.length > 0) entries.sort(([a], [b]) => compare(a, b));
  if (limit === undefined && entries.length > MAX_LISTED) {
    throw overLimit(
      `${where}: more than ${MAX_LISTED} keys have this prefix.`,
      'Read them in pages, with "limit" and "after".',
    );
  }
  return entries.slice(0, limit).map(([key, json]) => ({ key, value: parseValue(json) }));
}

export function createSharedReader(store: SharedSource): SharedReader {
  return {
    async get(key) {
      const [entry] = await store.readShared({ key: checkKey('shared.get', key) });
      return parseValue(entry?.value);
    },
    list: (options) => list('shared.list', store, options, new Map()),
  };
}

export function createSharedData({ host, commit, output }: TurnScope): SharedData {
  /** Each key is read once, so that the turn sees one value for it. */
  const reads = new Map<string, Promise<SharedEntry[]>>();
  const versions = new Map<string, number>();
  const writes = new Map<string, string | null>();

  commit.add((): Effects => {
    if (writes.size === 0 && !commit.erasesShared) return {};
    return {
      shared: {
        reads: Array.from(versions, ([key, version]) => ({ key, version })),
        writes: Array.from(writes, ([key, value]) => ({ key, value })),
      },
    };
  });

  function write(where: string, key: string, json: string | null): void {
    commit.count(where, Buffer.byteLength(checkKey(where, key)) + Buffer.byteLength(json ?? ''));
    writes.set(key, json);
  }

  return {
    async get(key) {
      if (writes.has(key)) return parseValue(writes.get(key));
      if (!reads.has(key)) {
        commit.count('turn.shared.get', checkKey('turn.shared.get', key).length);
        reads.set(key, host.store.readShared({ key }));
      }
      const [entry] = await reads.get(key)!;
      versions.set(key, entry?.version ?? 0);
      return parseValue(entry?.value);
    },
    list: (options) => list('turn.shared.list', host.store, options, writes),
    set(key, value) {
      if (!output.accepts('shared.set')) return;
      if (value === undefined)
        throw new OptionsError('turn.shared.set needs a value. To remove a key, use delete.');
      write('turn.shared.set', key, toDataJson('turn.shared.set: value', value, host.logger));
    },
    delete(key) {
      if (output.accepts('shared.delete')) write('turn.shared.delete', key, null);
    },
  };
}
