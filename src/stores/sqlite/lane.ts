/** A lane is 'in line' while its head waits for shared keys: see `reservations.ts`. */
export type LaneState = 'ready' | 'waiting' | 'in line' | 'claimed' | 'suspect' | 'on trial';

/** What its removal needs to know of an item. None of it ever changes. */
export type ItemFacts = [column: string, low: number, payloadBytes: number];

/** A lane with unfinished items, each known by its `seq`. */
export class Lane {
  readonly column: string;
  readonly control: boolean;
  /** The item that is claimed or is next: the oldest, unless items are taken by id or one was put first. */
  head: number;
  state: LaneState = 'ready';
  /** The end of the wait or of the lease. */
  dueAt = 0;
  token: string | null = null;
  /** Of the head, while it is under a claim made from this index. It saves reading the item again. */
  facts: ItemFacts | undefined = undefined;
  /** Suspects go on trial in ascending order of this. */
  trialOrder = 0;
  /** It is ready, but its head is large and there was no room for it. */
  isDeferred = false;
  /** It is no longer in its queue, though a heap may still have an entry for it. */
  isDeleted = false;
  /** In ascending order. Entries before `#first` are removed ones: `shift` would copy a long array. */
  #seqs: number[];
  #first = 0;
  /** The item that was put first. It is kept apart, so that removing it moves no other. */
  #ahead: number | undefined = undefined;
  #lowItems: number;

  constructor(column: string, control: boolean, seq: number, low: boolean) {
    this.column = column;
    this.control = control;
    this.head = seq;
    this.#seqs = [seq];
    this.#lowItems = low ? 1 : 0;
  }

  get depth(): number {
    return this.#seqs.length - this.#first + (this.#ahead === undefined ? 0 : 1);
  }

  get isLow(): boolean {
    return this.#lowItems > 0 && this.#lowItems === this.depth;
  }

  /** The item that follows a head that has been removed. */
  get oldest(): number | undefined {
    return this.#seqs[this.#first];
  }

  /** Oldest first. */
  seqs(after = 0, limit = Infinity): number[] {
    const from = this.#indexAfter(after);
    const seqs = this.#seqs.slice(from, from + limit);
    if (this.#ahead === undefined || this.#ahead <= after) return seqs;
    return [...seqs, this.#ahead].sort((a, b) => a - b).slice(0, limit);
  }

  push(seq: number, low: boolean): void {
    this.#seqs.push(seq);
    if (low) this.#lowItems += 1;
  }

  /** Makes one of its items the head, until that item is removed. */
  putFirst(seq: number): void {
    if (seq !== this.#ahead) this.#cut(seq);
    this.head = this.#ahead = seq;
  }

  remove(seq: number, low: boolean): void {
    if (low) this.#lowItems -= 1;
    if (seq === this.#ahead) this.#ahead = undefined;
    else this.#cut(seq);
  }

  #indexAfter(seq: number): number {
    let [from, to] = [this.#first, this.#seqs.length];
    while (from < to) {
      const middle = (from + to) >>> 1;
      if (this.#seqs[middle]! <= seq) from = middle + 1;
      else to = middle;
    }
    return from;
  }

  /** Closes the gap from the nearer end. */
  #cut(seq: number): void {
    const index = seq === this.oldest ? this.#first : this.#indexAfter(seq) - 1;
    if (index - this.#first > this.#seqs.length - index) return void this.#seqs.splice(index, 1);
    this.#seqs.copyWithin(this.#first + 1, this.#first, index);
    if (++this.#first <= this.#seqs.length / 2) return;
    this.#seqs = this.#seqs.slice(this.#first);
    this.#first = 0;
  }
}
