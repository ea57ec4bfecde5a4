/** Splits markup into parts that are well-formed and within Telegram's limits, in linear time. */
import { Breaks } from '../../messages/chunk-breaks.ts';
import type { Element, Markup, Syntax, Token } from './markup.ts';

/** Telegram ignores entities beyond these. */
export const MAX_ENTITIES = 100;
/** Telegram refuses a message whose entities, link targets included, take about 9,500 bytes. */
const MAX_ENTITY_BYTES = 8000;
/** It also refuses a source of more than 32 KiB, before it parses it. */
const MAX_SOURCE_BYTES = 31_000;

function bytesOf({ opener, closer }: Element): number {
  return Buffer.byteLength(opener) + Buffer.byteLength(closer);
}

function sourceOf({ source, text, at }: Token, start: number, end: number): string {
  return source === text ? source.slice(Math.max(0, start - at), end - at) : source;
}

/** Links and code are kept in one part where they fit. */
function spansToKeep(tokens: readonly Token[]): Element[] {
  const spans: Element[] = [];
  for (const { opens } of tokens) {
    if (opens && opens.kind !== 'style' && opens.start >= (spans.at(-1)?.end ?? 0))
      spans.push(opens);
  }
  return spans;
}

/**
 * Parts that each show at most `max` UTF-16 units. Blank ones are left out, since Telegram refuses
 * them. `undefined` if the elements are too large to repeat in every part.
 */
export function splitMarkup(
  { text, tokens }: Markup,
  syntax: Syntax,
  max: number,
): string[] | undefined {
  const open: Element[] = [];
  /** The first token that is not wholly in a part. */
  let next = 0;

  /** The furthest offset that a part from `start` can reach, or infinity if it holds all the rest. */
  function maxEnd(start: number): number {
    let entities = open.length;
    let entityBytes = open.reduce((sum, element) => sum + bytesOf(element), 0);
    // Otherwise every part could repeat kilobytes of markup to show one character.
    if (entityBytes > MAX_ENTITY_BYTES / 2) return start;
    let textBytes = 0;
    let length = 0;
    for (let index = next; index < tokens.length; index++) {
      const { source, text, at, opens } = tokens[index]!;
      if (opens) {
        entityBytes += bytesOf(opens);
        if (++entities > MAX_ENTITIES || entityBytes > MAX_ENTITY_BYTES) return at;
      } else if (source !== text) textBytes += source.length;
      for (let offset = Math.max(0, start - at); offset < text.length;) {
        const width = text.codePointAt(offset)! > 0xffff ? 2 : 1;
        // An `@` may be followed by the character that breaks a mention.
        const counted = text[offset] === '@' ? 2 : width;
        length += counted;
        if (source === text) textBytes += 3 * counted;
        if (length > max || textBytes + entityBytes > MAX_SOURCE_BYTES) return at + offset;
        offset += width;
      }
    }
    return Infinity;
  }

  /** The source from `start` to `cut`, with the elements that cross either end opened and closed. */
  function take(start: number, cut: number): string[] {
    const pieces = open.map(({ opener }) => opener);
    for (let token; (token = tokens[next]); next++) {
      if (token.at >= cut && !token.closes) break;
      if (token.opens) open.push(token.opens);
      if (token.closes) open.pop();
      pieces.push(sourceOf(token, start, cut));
      if (token.at + token.text.length > cut) break;
    }
    return [...pieces, ...open.map(({ closer }) => closer).reverse()];
  }

  if (maxEnd(0) === Infinity) return [tokens.map(({ source }) => source).join('')];

  const breaks = new Breaks(text, spansToKeep(tokens), ({ start, end }) => end - start <= max);
  const parts: string[] = [];
  for (let start = 0; start < text.length;) {
    const end = maxEnd(start);
    if (end <= start) return undefined;
    const cut = end >= text.length ? text.length : breaks.choose(start, start, end);
    const pieces = take(start, cut);
    if (/\S/.test(text.slice(start, cut))) parts.push(syntax.join(pieces));
    start = cut;
  }
  return parts;
}
