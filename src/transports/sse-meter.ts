/** A summary of one block of the stream: the lines up to a blank line. */
export interface Block {
  /** The parser was given data, so it dispatches one event for this block. */
  readonly isDispatched: boolean;
  /** Set for an event over the limit, whose lines past the limit never reach the parser. */
  readonly oversizedBytes: number | undefined;
  /** It is oversized by its lines, whatever its bytes. */
  readonly hasTooManyLines: boolean;
  /** Its own last `id` field. */
  readonly id: string | undefined;
}

export interface Metered {
  /** Whole `data` and `event` lines and blank lines, each ended with LF. */
  readonly bytes: Uint8Array;
  /** Each block that ended in this chunk. */
  readonly blocks: readonly Block[];
  /** The last `retry` field in this chunk. */
  readonly retryMs: number | undefined;
  /** A line in this chunk is neither a comment nor a field of the standard. */
  readonly hasStrayLine: boolean;
}

/** The parser keeps each line of an event as a string of its own, which costs more memory than a short line's bytes. */
export const MAX_LINES = 1_000_000;

/** As bytes, in Latin-1. */
const BOM = '\xEF\xBB\xBF';
/** Enough of a line to recognise a `data` field, however low the limit. */
const HEAD_BYTES = `${BOM}data:`.length;

/**
 * Filters an event stream for its parser, which has no size limit, holds back a final CR, and
 * reports an `id` only along with data. The meter measures each event, and reads `id` and `retry`
 * itself. The result is the same for any chunking. It buffers one chunk, and one line up to the
 * limit.
 */
export class EventMeter {
  /** The size so far of the unfinished event or comment, or of the first to pass `giveUpBytes`. */
  #size = 0;
  readonly #maxBytes: number;
  readonly #giveUpBytes: number;
  #endedWithCr = false;
  #isFirstLine = true;
  #line = '';
  #lineBytes = 0;
  #isComment = false;
  #eventBytes = 0;
  #lines = 0;
  #hasData = false;
  #isDispatched = false;
  #id: string | undefined;

  /** Sizes count field names, but no line ends. A comment is measured alone. */
  constructor(maxBytes: number, giveUpBytes: number) {
    this.#maxBytes = maxBytes;
    this.#giveUpBytes = giveUpBytes;
  }

  /** An event or a comment passed `giveUpBytes`. What came before it has been let through. */
  get isOverrun(): boolean {
    return this.#size > this.#giveUpBytes;
  }

  pass(chunk: Uint8Array): Metered {
    // Latin-1 maps bytes to characters one for one, so split UTF-8 sequences come out untouched.
    const raw = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1');
    const text = raw.slice(this.#endedWithCr && raw[0] === '\n' ? 1 : 0).replace(/\r\n?/g, '\n');
    if (raw !== '') this.#endedWithCr = raw.endsWith('\r');
    const blocks: Block[] = [];
    let passed = '';
    let retryMs: number | undefined;
    let hasStrayLine = false;

    for (let start = 0; start < text.length;) {
      const end = text.indexOf('\n', start);
      this.#append(text.slice(start, end === -1 ? undefined : end));
      if (end === -1 || this.isOverrun) break;
      start = end + 1;
      const isWhole = this.#lineBytes <= this.#maxBytes;
      const line = this.#takeLine();
      if (line === '') {
        blocks.push(this.#takeBlock());
        passed += '\n';
        continue;
      }
      const colon = line.indexOf(':');
      const field = colon === -1 ? line : line.slice(0, colon);
      if (field === 'data' || field === 'event') {
        const fits = ++this.#lines <= MAX_LINES && this.#eventBytes <= this.#maxBytes;
        if (fits) passed += `${line}\n`;
        this.#hasData ||= field === 'data';
        this.#isDispatched ||= field === 'data' && fits;
      } else if (isWhole && (field === 'id' || field === 'retry')) {
        const value = line.slice(field.length + (line[colon + 1] === ' ' ? 2 : 1));
        if (field === 'retry') retryMs = /^\d+$/.test(value) ? Number(value) : retryMs;
        else if (!value.includes('\0')) this.#id = Buffer.from(value, 'latin1').toString();
      } else hasStrayLine ||= !['', 'id', 'retry'].includes(field);
    }
    return { bytes: Buffer.from(passed, 'latin1'), blocks, retryMs, hasStrayLine };
  }

  #append(piece: string): void {
    if (this.#lineBytes === 0) this.#isComment = piece[0] === ':';
    if (this.#lineBytes <= this.#maxBytes || this.#lineBytes < HEAD_BYTES) this.#line += piece;
    this.#lineBytes += piece.length;
    this.#size = this.#lineBytes + (this.#isComment ? 0 : this.#eventBytes);
  }

  #takeLine(): string {
    const line = this.#line.slice(this.#isFirstLine && this.#line.startsWith(BOM) ? BOM.length : 0);
    if (!this.#isComment) this.#eventBytes += this.#lineBytes;
    this.#isFirstLine = false;
    this.#line = '';
    this.#lineBytes = 0;
    return line;
  }

  #takeBlock(): Block {
    const hasTooManyLines = this.#lines > MAX_LINES;
    const isOversized = this.#hasData && (hasTooManyLines || this.#eventBytes > this.#maxBytes);
    const block = {
      isDispatched: this.#isDispatched,
      oversizedBytes: isOversized ? this.#eventBytes : undefined,
      hasTooManyLines,
      id: this.#id,
    };
    this.#eventBytes = this.#lines = 0;
    this.#hasData = this.#isDispatched = false;
    this.#id = undefined;
    return block;
  }
}
