/** Splits a tree into messages. Only the renderer knows what fits, so each cut is found by trying. */
import type { MarkdownBlock, MarkdownRenderer, Rendered } from '../../core/markdown.ts';
import { OptionsError } from '../../core/options.ts';
import type { TextLimit } from '../../core/outbound.ts';
import { sizeOf } from '../chunk.ts';
import { toPositions, WHOLE, type Positions } from './positions.ts';
import { isBlank } from './runs.ts';

/** How good a place is for a cut. The start of a block is better by less the deeper it is nested. */
const WORD = 1;
const SENTENCE = 2;
const LINE = 3;
const PARAGRAPH = 4;
const BLOCK = 100;

const graphemes = new Intl.Segmenter('en', { granularity: 'grapheme' });

type FitsUpTo = (to: number) => boolean;

export function fitsMessage(
  rendered: Rendered,
  renderer: MarkdownRenderer,
  limit: TextLimit,
): boolean {
  return renderer.fits?.(rendered, limit.max) ?? sizeOf(rendered.text, limit) <= limit.max;
}

/** The furthest offset up to `end` that fits, or `from`. No try is much longer than `guess` or the answer. */
function furthest(text: string, from: number, end: number, guess: number, fits: FitsUpTo): number {
  const whole = (at: number): number => (text.codePointAt(at - 1)! > 0xffff ? at + 1 : at);
  let [low, high] = [from, end + 1];
  for (let step = guess; high > end; step *= 2) {
    const to = Math.min(end, from + step);
    if (!fits(whole(to))) high = to;
    else if (to === end) return end;
    else low = to;
  }
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (fits(whole(middle))) low = middle;
    else high = middle;
  }
  return low === from ? from : whole(low);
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

/** The best cut after `from` and at most `to`. */
function chooseCut(
  positions: Positions,
  from: number,
  to: number,
  wordFits: (at: number) => boolean,
): number {
  const { text } = positions;
  // A finer break wins over a coarser one that would leave the part less than a third full.
  const minCut = from + (to - from) / 3;
  let [best, bestRank] = [from, 0];
  for (let at = to; at > from && (at >= minCut || bestRank === 0); at--) {
    const rank = rankOf(positions, at);
    if (rank > bestRank && graphemeStart(text, at - 1, at) === at) [best, bestRank] = [at, rank];
  }
  // An early break is of use only if it saves the word after it.
  if (bestRank > 0 && (best >= minCut || wordFits(best))) return best;
  const start = graphemeStart(text, from, to);
  return start > from ? start : to;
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
  const asPlainText = (from: number, to: number): MarkdownBlock[] => [
    { type: 'paragraph', children: [{ type: 'text', text: text.slice(from, to) }] },
  ];
  const wordFits = (at: number): boolean => {
    const length = text.slice(at, at + limit.max + 1).search(/\s|$/);
    return fits(positions.slice(at, at + length));
  };

  let guess = Math.max(1, Math.floor(limit.max));
  for (let from = 0; from < text.length;) {
    let slice = (start: number, end: number): MarkdownBlock[] => positions.slice(start, end);
    const fitsUpTo: FitsUpTo = (to) => fits(slice(from, to));
    let to = furthest(text, from, text.length, guess, fitsUpTo);
    if (to === from) {
      // The marks around this text leave no room for it, so it goes without them.
      slice = asPlainText;
      const rest = text.slice(from, from + limit.max + 1);
      to = furthest(
        text,
        from,
        from + rest.search(new RegExp(`(?<=.)[\\n${WHOLE}]|$`, 's')),
        guess,
        fitsUpTo,
      );
    }
    if (to === from) {
      throw new OptionsError(
        `A character of this Markdown does not fit in a message of ${limit.max} ${limit.unit}. Raise the adapter's limit.`,
      );
    }
    guess = to - from + 1;
    const best = to === text.length ? to : chooseCut(positions, from, to, wordFits);
    if (best < to && fitsUpTo(best)) to = best;
    yield renderer.render(slice(from, to));
    from = to;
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
