import type { Entry } from '../../core/store.ts';

type Move = NonNullable<Entry['cursor']>;

/**
 * Remembers which cursors may not move, because an event before their next position was refused.
 * A cursor's gap closes when it is read, since its source then resumes from the stored position.
 */
export class Gaps {
  /** Refusals are numbered, so that a read closes only the gaps that opened before it began. */
  #refusals = 0;
  readonly #refusedAt = new Map<string, number>();
  /** An event that moved no cursor may belong to any of them. */
  #anyRefusedAt = 0;
  readonly #readAt = new Map<string, number>();
  /** For each key, the position of an invalid event, and whether later events were refused for it. */
  readonly #invalid = new Map<string, { value: Move['value']; isFollowed: boolean }>();

  /** Notes that an event, which would have made this move, was refused. */
  open(move: Move | undefined): void {
    this.#refusals += 1;
    if (move) this.#refusedAt.set(move.key, this.#refusals);
    else this.#anyRefusedAt = this.#refusals;
  }

  /** Notes an event that can never be stored. Its source may pass it, by making its move without it. */
  noteInvalid(move: Move): void {
    const earlier = this.#invalid.get(move.key);
    if (earlier) earlier.isFollowed = true;
    else this.#invalid.set(move.key, { value: move.value, isFollowed: false });
  }

  isOpen(key: string): boolean {
    const refusedAt = Math.max(this.#refusedAt.get(key) ?? 0, this.#anyRefusedAt);
    return refusedAt > (this.#readAt.get(key) ?? 0);
  }

  /** Whether an entry may be stored. The caller refuses one that may not. */
  admits({ row, cursor }: Entry): boolean {
    if (!cursor) return true;
    if (this.isOpen(cursor.key)) return false;
    const invalid = this.#invalid.get(cursor.key);
    if (!invalid) return true;
    if (row || cursor.value !== invalid.value) {
      invalid.isFollowed = true;
      return false;
    }
    this.#invalid.delete(cursor.key);
    if (invalid.isFollowed) this.open(cursor);
    return true;
  }

  /** Reads a cursor, and closes its gap if the read succeeds. */
  async closeBy<T>(key: string, read: () => Promise<T>): Promise<T> {
    const refusals = this.#refusals;
    const invalid = this.#invalid.get(key);
    const value = await read();
    this.#readAt.set(key, refusals);
    if (this.#invalid.get(key) === invalid) this.#invalid.delete(key);
    return value;
  }
}
