import { OptionsError } from '../core/options.ts';
import type { TextLimit, TextUnit } from '../core/outbound.ts';
import { Breaks } from './chunk-breaks.ts';
import { findFences, type Fence, type Span } from './markdown-code.ts';

/** A fence too long for one part, with what it takes to close and reopen it. */
interface LongFence extends Fence {
  opener: string;
  /** The room that a part ending inside the fence keeps for a closing line. */
  reserve: number;
}

const WIDTHS: Record<TextUnit, (codePoint: number) => number> = {
  utf16: (codePoint) => (codePoint > 0xffff ? 2 : 1),
  codePoints: () => 1,
  bytes: (codePoint) => (codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint > 0xffff ? 4 : 3),
};

/** The length of `text` as a platform counts it. `bytes` are UTF-8. */
export function measureText(text: string, unit: TextUnit): number {
  switch (unit) {
    case 'utf16':
      return text.length;
    case 'bytes':
      return Buffer.byteLength(text);
    case 'codePoints': {
      let count = 0;
      for (let at = 0; at < text.length; at += text.codePointAt(at)! > 0xffff ? 2 : 1) count++;
      return count;
    }
    default:
      throw new OptionsError(
        `${JSON.stringify(unit)} is not a unit of text. Use one of: utf16, codePoints, bytes.`,
      );
  }
}

export function sizeOf(text: string, { unit, escapes }: TextLimit): number {
  return measureText(escapes ? text.replace(/./gs, (char) => escapes[char] ?? char) : text, unit);
}

/**
 * Splits `text` into parts of at most `max` units, in linear time.
 *
 * It cuts after a paragraph, line, sentence or word, in that order of preference, and never inside
 * a link, code or a markup span that fits in one part. A longer fence is closed and reopened;
 * anything else is cut between graphemes, or between the code points of one that is itself too long.
 * Apart from those added fence lines, the parts join to exactly `text`: whitespace is kept, so a run
 * of it as long as a part makes a blank part.
 */
export function chunkText(text: string, limit: TextLimit): string[] {
  const { max, unit } = limit;
  if (!(max >= 1)) throw new OptionsError(`chunkText: max must be 1 or more, not ${max}.`);
  if (sizeOf(text, limit) <= max) return [text];

  const fits = ({ start, end }: Span): boolean => sizeOf(text.slice(start, end), limit) <= max;
  const fences = findFences(text, { asInChat: true });
  const breaks = new Breaks(text, fences, fits);
  const longFences = fences.flatMap((fence) => (fits(fence) ? [] : reopenable(text, fence, limit)));

  const parts: string[] = [];
  let opener = '';
  let next = 0;
  for (let start = 0; start < text.length;) {
    const room = max - sizeOf(opener, limit);
    let end = maxEnd(text, start, room, limit);
    if (end === text.length) return [...parts, opener + text.slice(start)];
    if (end === start) {
      throw new OptionsError(
        `chunkText: the character at offset ${start} does not fit in ${max} ${unit}. Raise max.`,
      );
    }

    // A part that can finish a long fence does so.
    let after = start;
    let fence = longFences[next];
    if (fence !== undefined && fence.end <= end) {
      after = Math.max(start, fence.end - 1);
      fence = longFences[++next];
    }
    if (fence !== undefined && fence.start < end) {
      end = Math.max(fence.start, maxEnd(text, start, room - fence.reserve, limit));
      if (fence.start === start) after = fence.body.start;
    }

    let cut = breaks.choose(start, after, end);
    if (fence !== undefined && cut > fence.start && cut <= fence.body.start) cut = fence.start;
    const part = opener + text.slice(start, cut);
    if (fence !== undefined && cut > fence.start) {
      parts.push(part + (part.endsWith('\n') ? '' : '\n') + fence.marker);
      opener = fence.opener;
    } else {
      parts.push(part);
      opener = '';
    }
    start = cut;
  }
  return parts;
}

/** Empty if the fence lines would leave too little room for code. It is then cut like any other text. */
function reopenable(text: string, fence: Fence, limit: TextLimit): LongFence[] {
  const { max, unit, escapes = {} } = limit;
  const firstLine = text.slice(fence.start, fence.body.start);
  // In a chat, more than one word there is the first line of the code, and no language.
  const hasCode = /\S\s+\S/.test(firstLine.slice(fence.marker.length));
  const opener = hasCode ? `${fence.marker}\n` : firstLine;
  const ownCloser = sizeOf(text.slice(fence.body.end, fence.end), limit);
  const reserve = 1 + Math.max(fence.marker.length, ownCloser);
  const roomForCode = max - sizeOf(firstLine, limit) - reserve;
  // Every part must have room for any one character, or the split would never get past it.
  const widths = Object.values(escapes).map((escape) => measureText(escape, unit));
  return roomForCode >= Math.max(4, max / 8, ...widths) ? [{ ...fence, opener, reserve }] : [];
}

/** The furthest code point boundary within `room` units of `start`. */
function maxEnd(text: string, start: number, room: number, { unit, escapes }: TextLimit): number {
  const widthOf = WIDTHS[unit];
  let at = start;
  for (let used = 0; at < text.length;) {
    const codePoint = text.codePointAt(at)!;
    const escape = escapes?.[text[at]!];
    used += escape === undefined ? widthOf(codePoint) : measureText(escape, unit);
    if (used > room) break;
    at += codePoint > 0xffff ? 2 : 1;
  }
  return at;
}
