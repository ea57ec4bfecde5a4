export type LaneState = 'ready' | 'waiting' | 'claimed' | 'suspect' | 'on trial';

/** A lane with unfinished items, each known by its `seq`. */
export class Lane {
  readonly column: string;
  readonly control: boolean;
  /** The item that is claimed or is next: the oldest, unless items are taken by id. */
  head: number;
  state: LaneState = 'ready';
  /** The end of the wait or of the lease. */
  dueAt = 0;
  token: string | null = null;
  /** Suspects are tried in this order. */
  trialOrder = 0;
  /** It is ready, but its head is large and there was no room for it. */
  isDeferred = false;
  /** Ascending, from `#first` on. Shifting a long array would move all of it. */
  #seqs: number[];
  #first = 0;

  constructor(column: string, control: boolean, seq: number) {
    this.column = column;
    this.control = control;
    this.head = seq;
    this.#seqs = [seq];
  }

  get depth(): number {
    return this.#seqs.length - this.#first;
  }

  get oldest(): number | undefined {
    return this.#seqs[this.#first];
  }

  /** Oldest first. */
  seqs(after = 0, limit = Infinity): number[] {
    let from = this.#first;
    while (from < this.#seqs.length && this.#seqs[from]! <= after) from++;
    return this.#seqs.slice(from, from + limit);
  }

  push(seq: number): void {
    this.#seqs.push(seq);
  }

  remove(seq: number): void {
    const index = this.#seqs.indexOf(seq, this.#first);
    // The older ones close the gap, since they are the few.
    this.#seqs.copyWithin(this.#first + 1, this.#first, index);
    if (++this.#first <= this.depth) return;
    this.#seqs = this.#seqs.slice(this.#first);
    this.#first = 0;
  }
}
