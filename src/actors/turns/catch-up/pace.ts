/** Spaces out one host's reads of history. Nothing here waits, and all times are monotonic. */

/** How many reads may go together. It also lets a row keep its turn when the one before was late. */
const BURST = 4;

export class ReadPace {
  /** When the reads so far would have ended, one interval each. */
  #spentUntil = -Infinity;
  /** The latest time that a row was told to come back at. */
  #lastTurnAt = -Infinity;
  #pausedUntil = -Infinity;

  /** 0 if a read may go now. Otherwise how long to wait, which differs for each row so that they do not all come back together. */
  take(now: number, paceMs: number, isUrgent: boolean): number {
    if (isUrgent && now < this.#pausedUntil) return Math.ceil(this.#pausedUntil - now);
    const freeAt = this.#spentUntil - (BURST - 1) * paceMs;
    if (freeAt <= now || isUrgent) {
      this.#spentUntil = Math.max(this.#spentUntil, now) + paceMs;
      return 0;
    }
    this.#lastTurnAt = Math.max(freeAt, this.#lastTurnAt + paceMs);
    return Math.ceil(this.#lastTurnAt - now);
  }

  /** After a rate limit, reads go on one at a time. */
  pauseUntil(until: number, paceMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, until);
    this.#spentUntil = Math.max(this.#spentUntil, until + (BURST - 1) * paceMs);
  }
}
