import htmlTags from 'html-tags';
import { findCodeSpans, findFences } from './markdown-code.ts';

export type Token =
  | { kind: 'text' | 'code'; text: string }
  | { kind: 'open' | 'close'; name: string; attributes: string };

/** Today's elements, and the obsolete ones that mail and chat platforms still produce. */
const ELEMENTS = new Set<string>([
  ...htmlTags,
  ...'acronym big blink center font marquee nobr strike tt'.split(' '),
]);

const AUTOLINK = /<((?:https?:\/\/|mailto:)[^\s<>]+)>/iy;
const TAG_NAME = /<(\/?)([a-z][a-z0-9]*)(?=[\s>]|\/>)/iy;

/** Reads text as HTML tags, Markdown code and the rest. Bracketed links come out as bare text. */
export function* tokenize(text: string): Generator<Token> {
  const fences = findFences(text);
  const code = [...fences, ...findCodeSpans(text, fences)].sort((a, b) => a.start - b.start);
  let done = 0;
  let nextFence = 0;
  let bracket = text.indexOf('<');
  for (const span of [...code, { start: text.length, end: text.length }]) {
    while (bracket !== -1 && bracket < span.start) {
      while ((fences[nextFence]?.start ?? Infinity) < bracket) nextFence++;
      const limit = fences[nextFence]?.start ?? text.length;
      const found = bracket < done ? undefined : readBracketed(text, bracket, limit);
      if (found !== undefined) {
        if (bracket > done) yield { kind: 'text', text: text.slice(done, bracket) };
        yield found.token;
        done = found.end;
      }
      bracket = text.indexOf('<', bracket + 1);
    }
    // A backtick within a tag opens no code.
    if (span.start < done) continue;
    if (span.start > done) yield { kind: 'text', text: text.slice(done, span.start) };
    if (span.end > span.start) yield { kind: 'code', text: text.slice(span.start, span.end) };
    done = span.end;
  }
}

/** The link or tag at `start`, if one is there and ends before `limit`. */
function readBracketed(
  text: string,
  start: number,
  limit: number,
): { token: Token; end: number } | undefined {
  AUTOLINK.lastIndex = TAG_NAME.lastIndex = start;
  const address = AUTOLINK.exec(text)?.[1];
  if (address !== undefined) {
    return { token: { kind: 'text', text: address }, end: AUTOLINK.lastIndex };
  }
  const [, slash, written] = TAG_NAME.exec(text) ?? [];
  const name = written?.toLowerCase();
  if (name === undefined || !ELEMENTS.has(name)) return undefined;

  // A scan ends at an unquoted `<`, where the next one starts. Scans that overlap are therefore in
  // different quoting states, of which there are three: no character is read more than three times.
  let quote: string | undefined;
  for (let at = TAG_NAME.lastIndex; at < limit; at++) {
    const character = text[at];
    if (quote !== undefined) quote = character === quote ? undefined : quote;
    else if (character === '"' || character === "'") quote = character;
    else if (character === '<') return undefined;
    else if (character === '>') {
      const attributes = text.slice(TAG_NAME.lastIndex, at);
      return { token: { kind: slash ? 'close' : 'open', name, attributes }, end: at + 1 };
    }
  }
  return undefined;
}

export function hrefOf(attributes: string): string | undefined {
  for (const found of attributes.matchAll(/([^\s=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?/g)) {
    if (found[1]?.toLowerCase() === 'href') return (found[2] ?? found[3] ?? found[4])?.trim();
  }
  return undefined;
}
