import type { Entry } from '../../core/queue.ts';

type Move = NonNullable<Entry['cursor']>;

/**
 * Remembers which cursors may not move, because an event before their next position was refused.
 * A cursor's gap closes when its source has resumed before the gap. That is known when the cursor is
 * read, or when the first refused move is offered again after any cursor has been read.
 */
export class Gaps {
  /** Refusals are numbered, so that a read closes only the gaps that opened before it began. */
  #refusals = 0;
  /** For each key, the first move that was refused, and the number of that refusal. */
  readonly #refused = new Map<string, { value: Move['value']; at: number }>();
  /** An event that moved no cursor may belong to any of them. */
  #anyRefusedAt = 0;
  readonly #resumedAt = new Map<string, number>();
  #anyReadAt = 0;

  /** Records refused entries, oldest first. For each key, the oldest replaces any recorded before. */
  open(entries: readonly Entry[]): void {
    const at = ++this.#refusals;
    for (const { cursor } of entries.toReversed()) {
      if (cursor) this.#refused.set(cursor.key, { value: cursor.value, at });
      else this.#anyRefusedAt = at;
    }
  }

  isOpen(key: string): boolean {
    // A source need not read a cursor that it never resumes from.
    const resumedAt = this.#resumedAt.get(key) ?? this.#anyReadAt;
    return this.#refused.has(key) || this.#anyRefusedAt > resumedAt;
  }

  /** Whether an entry may be stored. The caller refuses one that may not. */
  admits(entry: Entry): boolean {
    const { cursor } = entry;
    if (!cursor || !this.isOpen(cursor.key)) return true;
    const first = this.#refused.get(cursor.key);
    if (!first) this.open([entry]);
    if (first?.value !== cursor.value || first.at > this.#anyReadAt) return false;
    this.#refused.delete(cursor.key);
    if (this.#resumedAt.has(cursor.key)) this.#resumedAt.set(cursor.key, this.#anyReadAt);
    return this.admits(entry);
  }

  /** Reads a cursor, and closes its gap if the read succeeds. */
  async closeBy<T>(key: string, read: () => Promise<T>): Promise<T> {
    const at = this.#refusals;
    const value = await read();
    this.#resumedAt.set(key, at);
    this.#anyReadAt = Math.max(this.#anyReadAt, at);
    if ((this.#refused.get(key)?.at ?? 0) <= at) this.#refused.delete(key);
    return value;
  }
}
