interface Node<T> {
  readonly item: T;
  readonly size: number;
  next: Node<T> | undefined;
}

/** First in, first out, in constant time, with a running total of its items' sizes. */
export class Fifo<T> {
  length = 0;
  bytes = 0;
  #first: Node<T> | undefined;
  #last: Node<T> | undefined;

  push(item: T, size = 0): void {
    const node = { item, size, next: undefined };
    if (this.#last) this.#last.next = node;
    else this.#first = node;
    this.#last = node;
    this.length += 1;
    this.bytes += size;
  }

  shift(): T | undefined {
    const node = this.#first;
    if (!node) return undefined;
    this.#first = node.next;
    if (!node.next) this.#last = undefined;
    this.length -= 1;
    this.bytes -= node.size;
    return node.item;
  }
}
