import type { Entry } from '../../core/queue.ts';

type Move = NonNullable<Entry['cursor']>;

/**
 * Remembers which cursors may not move, because an event before their next position was refused.
 * A cursor is unblocked once its source has resumed before that event. That is known when the cursor is
 * read, or when the first refused move is offered again after any cursor has been read.
 */
export class BlockedCursors {
  /** Refusals are numbered, so that a read clears only those from before it began. */
  #refusals = 0;
  /** For each key, the first move that was refused, and the number of that refusal. */
  readonly #refused = new Map<string, { value: Move['value']; at: number }>();
  /** An event that moved no cursor may belong to any of them. */
  #anyRefusedAt = 0;
  readonly #resumedAt = new Map<string, number>();
  #anyReadAt = 0;

  /** Records refused entries, oldest first. For each key, the oldest replaces any recorded before. */
  block(entries: readonly Entry[]): void {
    const at = ++this.#refusals;
    for (const { cursor } of entries.toReversed()) {
      if (cursor) this.#refused.set(cursor.key, { value: cursor.value, at });
      else this.#anyRefusedAt = at;
    }
  }

  has(key: string): boolean {
    // A source need not read a cursor that it never resumes from.
    const resumedAt = this.#resumedAt.get(key) ?? this.#anyReadAt;
    return this.#refused.has(key) || this.#anyRefusedAt > resumedAt;
  }

  /** Whether an entry may be stored. This may block or unblock its cursor, and the caller refuses on false. */
  tryPass(entry: Entry): boolean {
    const { cursor } = entry;
    if (!cursor || !this.has(cursor.key)) return true;
    const first = this.#refused.get(cursor.key);
    if (!first) this.block([entry]);
    if (first?.value !== cursor.value || first.at > this.#anyReadAt) return false;
    this.#refused.delete(cursor.key);
    if (this.#resumedAt.has(cursor.key)) this.#resumedAt.set(cursor.key, this.#anyReadAt);
    return this.tryPass(entry);
  }

  /** Reads a cursor, and unblocks it if the read succeeds. */
  async unblockBy<T>(key: string, read: () => Promise<T>): Promise<T> {
    const at = this.#refusals;
    const value = await read();
    this.#resumedAt.set(key, at);
    this.#anyReadAt = Math.max(this.#anyReadAt, at);
    if ((this.#refused.get(key)?.at ?? 0) <= at) this.#refused.delete(key);
    return value;
  }
}
