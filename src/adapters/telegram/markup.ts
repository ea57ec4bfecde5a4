/** Text in one of Telegram's parse modes, read so that it can be changed and written again. */
import type { Span } from '../../messages/markdown-code.ts';

/** A formatted span of the text that is shown, with the markup that opens and closes it in a part. */
export interface Element extends Span {
  kind: 'style' | 'code' | 'link' | 'emoji';
  opener: string;
  closer: string;
  /** Where a link leads. Without one, Telegram takes the link's text. */
  target?: string | undefined;
}

/** A piece of the source. It can be cut only if `source` and `text` are the same. */
export interface Token {
  source: string;
  /** What is shown for it. */
  text: string;
  /** Its offset in the whole text that is shown. */
  at: number;
  opens?: Element;
  closes?: Element;
}

export interface Markup {
  /** What is shown, and what Telegram's limits count. */
  text: string;
  tokens: Token[];
}

/** One parse mode. */
export interface Syntax {
  /** `undefined` if the source is malformed, or past the limits of `MarkupReader`. */
  parse(source: string): Markup | undefined;
  /** The source that shows `text` as it is. */
  escape(text: string): string;
  link(target: string): Pick<Element, 'opener' | 'closer'>;
  /** Joins pieces of source, some of which were not neighbours before. */
  join(pieces: readonly string[]): string;
}

/** These bound a parser's memory, and the markup that is repeated in every part. */
const MAX_DEPTH = 50;
const MAX_TOKENS = 200_000;

/** A parser's position in the source, and the tokens that it has found so far. */
export class MarkupReader {
  readonly #source: string;
  readonly #tokens: Token[] = [];
  readonly #open: Element[] = [];
  #position = 0;
  #shown = 0;

  constructor(source: string) {
    this.#source = source;
  }

  /** False at the end of the source, and past the limits. */
  get hasMore(): boolean {
    const isWithinLimits = this.#open.length <= MAX_DEPTH && this.#tokens.length <= MAX_TOKENS;
    return isWithinLimits && this.#position < this.#source.length;
  }

  /** The innermost element that is open. */
  get top(): Element | undefined {
    return this.#open.at(-1);
  }

  /** Moves past a match of `pattern`, which must be sticky. */
  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#source);
    if (match) this.#position = pattern.lastIndex;
    return match;
  }

  write(source: string, text = source): void {
    this.#tokens.push({ source, text, at: this.#shown });
    this.#shown += text.length;
  }

  open(source: string, kind: Element['kind'], closer: string, opener = source): Element {
    const at = this.#shown;
    const element = { kind, opener, closer, start: at, end: at };
    this.#open.push(element);
    this.#tokens.push({ source, text: '', at, opens: element });
    return element;
  }

  close(source: string): void {
    const element = this.#open.pop()!;
    element.end = this.#shown;
    this.#tokens.push({ source, text: '', at: this.#shown, closes: element });
  }

  /** `undefined` if an element was left open, or the source was not read to its end. */
  finish(): Markup | undefined {
    const tokens = this.#tokens;
    if (this.top || this.#position < this.#source.length) return undefined;
    return { text: tokens.map(({ text }) => text).join(''), tokens };
  }
}
