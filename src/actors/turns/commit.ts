/** The one place that builds what commits with an event's completion. */
import type { Effects } from '../../core/effects.ts';
import type { NewRow, StoredFile } from '../../core/new-row.ts';
import { MAX_COMMIT_BYTES, overLimit } from './limits.ts';

/** Both, in order. Lists are joined, and of any other member the second's stands. */
export function combine(first: Effects, second: Effects): Effects {
  // Members that neither has stay out, since each costs time on its way to the store's thread.
  const both: Record<string, unknown> = { ...first };
  for (const key in second) {
    const value = second[key as keyof Effects];
    if (value === undefined) continue;
    const before = both[key];
    both[key] = Array.isArray(before) ? before.concat(value) : value;
  }
  return both;
}

type List = 'rows' | 'sql';

/** Collects the writes of one run of a handler. They take effect together, or not at all. */
export class Commit {
  /** It deletes shared keys by their prefix, which counts as writing. */
  erasesShared = false;
  /** It erases its conversation. */
  forgets = false;
  /** Rows that go ahead of the turn's own messages. */
  leading: NewRow[] | undefined;
  readonly #sources: (() => Effects | Promise<Effects>)[] = [];
  #appended: Pick<Effects, List> | undefined;
  #bytes = 0;
  #fileIds: Set<string> | undefined;

  /** `source` is called once the handler has returned, after those added before it. It may throw. */
  add(source: () => Effects | Promise<Effects>): void {
    this.#sources.push(source);
  }

  /** Adds one write to the end of a list. */
  append<Name extends List>(name: Name, write: NonNullable<Effects[Name]>[number]): void {
    const list: unknown[] = ((this.#appended ??= {})[name] ??= []);
    list.push(write);
  }

  /** Counts a write towards the turn's limit, so that one turn cannot make a commit that the store refuses. */
  count(where: string, bytes: number): void {
    if (this.#bytes + bytes > MAX_COMMIT_BYTES) {
      throw overLimit(
        `${where}: this turn would commit more than 64 MiB.`,
        'Dispatch an event to do the rest in another turn.',
      );
    }
    this.#bytes += bytes;
  }

  /** A file counts once, however many messages send it. */
  countFiles(files: StoredFile[]): void {
    for (const { id, bytes } of files) {
      if ((this.#fileIds ??= new Set()).has(id)) continue;
      this.count('files', bytes.length);
      this.#fileIds.add(id);
    }
  }

  async build(): Promise<Effects> {
    let effects: Effects = {};
    for (const source of this.#sources) effects = combine(effects, await source());
    if (this.leading) effects = combine({ outbound: this.leading }, effects);
    return this.#appended ? combine(effects, this.#appended) : effects;
  }
}
