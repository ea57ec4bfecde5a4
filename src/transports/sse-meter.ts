/**
 * Stands between an event stream and its parser, which has no size limit and holds back a final
 * CR. It ends every line with LF and measures each event, the same way for any chunking.
 */
export class EventMeter {
  /** An event passed the limit. What came before it has been let through. */
  isOverrun = false;
  readonly #maxBytes: number;
  #eventBytes = 0;
  #lineBytes = 0;
  #isComment = false;
  #endedWithCr = false;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  pass(chunk: Uint8Array): Uint8Array {
    if (chunk.length === 0) return chunk;
    // Latin-1 maps bytes to characters one for one, so split UTF-8 sequences come out untouched.
    const raw = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1');
    const text = raw.slice(this.#endedWithCr && raw[0] === '\n' ? 1 : 0).replace(/\r\n?/g, '\n');
    this.#endedWithCr = raw.endsWith('\r');
    return Buffer.from(text.slice(0, this.#measure(text)), 'latin1');
  }

  /** Returns how much of `text` is within the limit. */
  #measure(text: string): number {
    for (let start = 0; start < text.length;) {
      const end = text.indexOf('\n', start);
      if (this.#lineBytes === 0) this.#isComment = text[start] === ':';
      this.#lineBytes += (end === -1 ? text.length : end) - start;
      this.isOverrun = this.#lineBytes + (this.#isComment ? 0 : this.#eventBytes) > this.#maxBytes;
      if (this.isOverrun) return start;
      if (end === -1) break;
      if (this.#lineBytes === 0) this.#eventBytes = 0;
      else if (!this.#isComment) this.#eventBytes += this.#lineBytes;
      this.#lineBytes = 0;
      start = end + 1;
    }
    return text.length;
  }
}
