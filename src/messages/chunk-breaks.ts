import { findCodeSpans, type Span } from './markdown-code.ts';

/** How strongly an offset is protected from a cut. If a cut cannot be avoided, the weakest is cut first. */
const FREE = 0;
const MARKUP = 1;
const VERBATIM = 2;

/** Each pattern gives up at the next opener or line end, so unclosed markup is read only once. */
const MARKUP_PATTERNS = [
  /\*\*(?=[^\s*])[^\n]*?\*\*|~~(?=[^\s~])[^\n]*?~~|__(?=[^\s_])[^\n]*?__|\|\|(?=[^\s|])[^\n]*?\|\|/g,
  /(?<!\*)\*[^\s*][^\n*]*\*(?!\*)|(?<!~)~[^\s~][^\n~]*~(?!~)|(?<!\w)_[^\s_][^\n_]*_(?!\w)/g,
  /<(b|strong|i|em|u|s|del|code|a)(?: [^<>\n]*)?>[^<]*<\/\1>/gi,
  /<[^\s<>][^<>\n]*>|&#?\w{1,32};/g,
  // Left alone on a line by a cut, this run would open or close a fence.
  /\S? {0,8}(?:```+|~~~+) {0,8}\S?/g,
];

const LINK_PATTERNS = [
  /!?\[[^[\]\n]*\]\([^()\n]*(?:\([^()\n]*\)[^()\n]*)?\)/g,
  /<(?:https?:\/\/|mailto:)[^<>\n]*>/gi,
  /\b(?:https?:\/\/|mailto:|www\.)[^\s<>]+/gi,
];

const PARAGRAPH = 5;
const LINE = 4;
const SENTENCE = 3;
const WORD = 2;
const BEFORE_SPACE = 1;

/** Rules out most offsets within a grapheme, far faster than the segmenter can. */
const COMBINING = /\p{Grapheme_Extend}/u;

const graphemes = new Intl.Segmenter('en', { granularity: 'grapheme' });

/** Finds where one text may be cut. */
export class Breaks {
  readonly #text: string;
  readonly #fits: (span: Span) => boolean;
  readonly #protection: Uint8Array;

  /** `fits` returns whether a span fits in one part. Only such spans are worth keeping whole. */
  constructor(text: string, fences: readonly Span[], fits: (span: Span) => boolean) {
    this.#text = text;
    this.#fits = fits;
    this.#protection = new Uint8Array(text.length + 1);
    for (const pattern of MARKUP_PATTERNS) this.#protectMatches(pattern, MARKUP);
    for (const pattern of LINK_PATTERNS) this.#protectMatches(pattern, VERBATIM);
    for (const span of findCodeSpans(text, fences)) this.#protect(span, VERBATIM);
    for (const fence of fences) {
      this.#protect(fence, VERBATIM);
      this.#protection[fence.start] = this.#protection[fence.end] = FREE;
    }
  }

  /** The best cut above `after` and at most `end`, for a part that begins at `start`. */
  choose(start: number, after: number, end: number): number {
    // Platforms refuse blank messages, so both sides of the cut keep something visible if they can.
    const firstVisible = start + this.#text.slice(start, end).search(/\S|$/);
    const isRestBlank = !/\S/.test(this.#text.slice(end, end + (end - start)));
    const lastVisible = isRestBlank
      ? start + this.#text.slice(start, end).trimEnd().length - 1
      : end;
    return (
      this.#find(start, Math.max(after, firstVisible), lastVisible, FREE) ??
      this.#find(start, after, end, FREE) ??
      this.#find(start, after, end, MARKUP) ??
      this.#find(start, after, end, VERBATIM) ??
      end
    );
  }

  #protectMatches(pattern: RegExp, strength: number): void {
    for (const { 0: found, index } of this.#text.matchAll(pattern)) {
      this.#protect({ start: index, end: index + found.length }, strength);
    }
  }

  #protect(span: Span, strength: number): void {
    if (this.#fits(span)) this.#protection.fill(strength, span.start + 1, span.end);
  }

  #find(start: number, after: number, end: number, strength: number): number | undefined {
    // A finer break wins over a coarser one that would leave the part less than a third full.
    const minCut = start + (end - start) / 3;
    let best: number | undefined;
    let bestRank = 0;
    for (let at = end; at > after && bestRank < PARAGRAPH; at--) {
      if (at < minCut && best !== undefined) break;
      if (this.#protection[at]! > strength) continue;
      const rank = this.#rank(at);
      if (rank <= bestRank || COMBINING.test(this.#text.charAt(at))) continue;
      if (this.#graphemeStart(at - 1, at) === at) [best, bestRank] = [at, rank];
    }
    // An early break is of use only if it saves the word after it.
    if (best !== undefined && (best >= minCut || this.#wordFits(best, end - start))) return best;
    for (let at = end; at > after; at--) {
      if (this.#protection[at]! > strength) continue;
      at = this.#graphemeStart(start, at);
      if (at > after && this.#protection[at]! <= strength) return at;
    }
    return undefined;
  }

  #rank(at: number): number {
    const text = this.#text;
    const last = text[at - 1];
    if (last === '\n') {
      return text[text[at - 2] === '\r' ? at - 3 : at - 2] === '\n' ? PARAGRAPH : LINE;
    }
    if (last === ' ' || last === '\t' || last === '\u3000') {
      return /[.!?…।؟]["'”’)]?$/.test(text.slice(Math.max(0, at - 3), at - 1)) ? SENTENCE : WORD;
    }
    if (last === '。' || last === '！' || last === '？') {
      return '」』）”'.includes(text.charAt(at)) ? 0 : SENTENCE;
    }
    return (text[at] === ' ' || text[at] === '\n') && /[!-~]/.test(last!) ? BEFORE_SPACE : 0;
  }

  #wordFits(start: number, window: number): boolean {
    const length = this.#text.slice(start, start + 4 * window).search(/\s|$/);
    return this.#fits({ start, end: start + length });
  }

  /** Where the grapheme at `at` begins, given that one begins at `from`. */
  #graphemeStart(from: number, at: number): number {
    const [before, next] = [this.#text.charCodeAt(at - 1), this.#text.charCodeAt(at)];
    if (before < 0x80 && next < 0x80) return before === 0x0d && next === 0x0a ? at - 1 : at;
    // The segmenter copies its whole input for each answer, so it is shown one part at most.
    const found = graphemes.segment(this.#text.slice(from, at + 2)).containing(at - from);
    return found === undefined ? at : from + found.index;
  }
}
