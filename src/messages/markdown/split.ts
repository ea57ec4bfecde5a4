/** Splits a tree into messages. Only the renderer knows what fits, so each cut is found by trying. */
import type { MarkdownBlock, MarkdownRenderer, Rendered } from '../../core/markdown.ts';
import { OptionsError } from '../../core/options.ts';
import type { TextLimit } from '../../core/outbound.ts';
import { sizeOf } from '../chunk.ts';
import { toPositions, type Positions } from './positions.ts';
import { isBlank } from './runs.ts';

/** How good a place is for a cut. The start of a block is better by less the deeper it is nested. */
const WORD = 1;
const SENTENCE = 2;
const LINE = 3;
const PARAGRAPH = 4;
const BLOCK = 100;

/** A part may be short by one in this many, which saves most of the tries. */
const PRECISION = 16;

const graphemes = new Intl.Segmenter('en', { granularity: 'grapheme' });

type FitsUpTo = (to: number) => boolean;

export function fitsMessage(
  rendered: Rendered,
  renderer: MarkdownRenderer,
  limit: TextLimit,
): boolean {
  return renderer.fits?.(rendered, limit.max) ?? sizeOf(rendered.text, limit) <= limit.max;
}

/** Closes in on the furthest offset, up to `end`, at which a part that begins at `from` still fits. */
class Reach {
  /** The furthest offset that is known to fit. */
  low: number;
  /** The nearest that is known not to. */
  high: number;
  readonly #text: string;
  readonly #fits: FitsUpTo;

  /** It starts at `guess` and takes growing steps, so that no try is much longer than the answer. */
  constructor(text: string, from: number, end: number, guess: number, fits: FitsUpTo) {
    [this.#text, this.#fits, this.low, this.high] = [text, fits, from, end + 1];
    let at = Math.min(end, from + guess);
    for (let step = Math.ceil(guess / PRECISION); at > this.low && at < this.high; step *= 2) {
      at = this.#try(at) ? Math.min(end, this.low + step) : at - step;
    }
  }

  /** Halves what is unknown until it is at most `width`. */
  narrow(width: number): void {
    while (this.high - this.low > Math.max(1, width)) this.#try((this.low + this.high) >> 1);
  }

  #try(at: number): boolean {
    const to = this.#text.codePointAt(at - 1)! > 0xffff ? at + 1 : at;
    const fits = this.#fits(to);
    if (fits) this.low = to;
    else this.high = at;
    return fits;
  }
}

function rankOf({ text, blockStarts }: Positions, at: number): number {
  const last = text[at - 1]!;
  if (last === '\n') {
    const depth = blockStarts.get(at);
    if (depth !== undefined) return BLOCK - depth;
    return text[at - 2] === '\n' ? PARAGRAPH : LINE;
  }
  if (last === ' ' || last === '\t') return /[.!?…]/.test(text.charAt(at - 2)) ? SENTENCE : WORD;
  if ('。！？'.includes(last)) return SENTENCE;
  return text[at] === ' ' || text[at] === '\n' ? WORD : 0;
}

/** Where the grapheme at `at` begins, given that one begins at `from`. */
function graphemeStart(text: string, from: number, at: number): number {
  if (text.charCodeAt(at - 1) < 0x80 && text.charCodeAt(at) < 0x80) return at;
  return (
    from + (graphemes.segment(text.slice(from, at + 2)).containing(at - from)?.index ?? at - from)
  );
}

/** The best break after `from` and at most `to`. Its rank is 0 if there is none. */
function findBreak(
  positions: Positions,
  from: number,
  to: number,
): { at: number; rank: number; isEarly: boolean } {
  // A finer break wins over a coarser one that would leave the part less than a third full.
  const minCut = from + (to - from) / 3;
  let [best, bestRank] = [from, 0];
  for (let at = to; at > from && (at >= minCut || bestRank === 0); at--) {
    const rank = rankOf(positions, at);
    if (rank > bestRank && graphemeStart(positions.text, at - 1, at) === at)
      [best, bestRank] = [at, rank];
  }
  return { at: best, rank: bestRank, isEarly: best < minCut };
}

/** Where the part that begins at `from` ends. That is `from` if nothing fits. */
function chooseCut(
  positions: Positions,
  from: number,
  reach: Reach,
  wordFits: (at: number) => boolean,
): number {
  const { text } = positions;
  reach.narrow((reach.low - from) / PRECISION);
  if (reach.low === text.length) return reach.low;
  const rough = findBreak(positions, from, reach.low);
  if (
    rough.rank > 0 &&
    !rough.isEarly &&
    findBreak(positions, from, reach.high - 1).rank <= rough.rank
  )
    return rough.at;

  reach.narrow(1);
  const { at, rank, isEarly } = findBreak(positions, from, reach.low);
  // An early break is of use only if it saves the word after it.
  if (rank > 0 && (!isEarly || wordFits(at))) return at;
  const start = graphemeStart(text, from, reach.low);
  return start > from ? start : reach.low;
}

function* cut(
  blocks: readonly MarkdownBlock[],
  renderer: MarkdownRenderer,
  limit: TextLimit,
): Generator<Rendered> {
  const fits = (part: readonly MarkdownBlock[]): boolean =>
    fitsMessage(renderer.render(part), renderer, limit);
  const positions = toPositions(blocks, (block) => fits([block]));
  const { text } = positions;
  const lengthUpTo = (pattern: RegExp, at: number): number =>
    text.slice(at, at + limit.max + 1).search(pattern);
  const wordFits = (at: number): boolean => fits(positions.slice(at, at + lengthUpTo(/\s|$/, at)));
  const asPlainText: Positions['slice'] = (from, to) => [
    { type: 'paragraph', children: [{ type: 'text', text: positions.plain.slice(from, to) }] },
  ];

  let guess = Math.max(1, Math.floor(limit.max));
  function nextPart(
    from: number,
    end: number,
    slice: Positions['slice'],
  ): [Rendered, number] | undefined {
    const reach = new Reach(text, from, end, guess, (to) => fits(slice(from, to)));
    const to = chooseCut(positions, from, reach, wordFits);
    if (to === from) return undefined;
    guess = reach.low - from;
    const part = renderer.render(slice(from, to));
    if (fitsMessage(part, renderer, limit)) return [part, to];
    // Less text can take more room, as when a mark then needs an escape.
    reach.narrow(1);
    return [renderer.render(slice(from, reach.low)), reach.low];
  }

  for (let from = 0; from < text.length;) {
    // If the marks around some text leave no room for it, it goes without them.
    const next =
      nextPart(from, text.length, positions.slice) ??
      nextPart(from, from + lengthUpTo(/(?<=.)\n|$/s, from), asPlainText);
    if (!next) {
      throw new OptionsError(
        `A character of this Markdown does not fit in a message of ${limit.max} ${limit.unit}. Raise the adapter's limit.`,
      );
    }
    yield next[0];
    from = next[1];
  }
}

/** The messages that show `blocks`, each rendered only when it is asked for. */
export function* toMessages(
  blocks: readonly MarkdownBlock[],
  renderer: MarkdownRenderer,
  limit: TextLimit | undefined,
): Generator<Rendered, undefined> {
  const whole = renderer.render(blocks);
  const parts =
    !limit || fitsMessage(whole, renderer, limit) ? [whole] : cut(blocks, renderer, limit);
  for (const part of parts) if (!isBlank(part.text)) yield part;
}

/**
 * Renders `blocks` as messages that each fit, or as none if they show nothing. It cuts between blocks,
 * lines, sentences or words, in that order of preference, and otherwise between graphemes. A link, a
 * table row or code is cut only if it is too long for a message of its own.
 */
export function splitMarkdown(
  blocks: readonly MarkdownBlock[],
  renderer: MarkdownRenderer,
  limit: TextLimit | undefined,
): Rendered[] {
  return [...toMessages(blocks, renderer, limit)];
}
