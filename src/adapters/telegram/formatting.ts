/** Prepares text for Telegram, so that it mentions nobody unless it is meant to. */
import type { MessageEntity, Opts } from '@grammyjs/types';
import type { PartPayload } from '../../core/outbound.ts';
import { html } from './html.ts';
import { markdownV2 } from './markdown.ts';
import type { Element, Markup, Syntax } from './markup.ts';
import { findMentions, findOutsideAddresses } from './mentions.ts';
import { MAX_ENTITIES } from './split.ts';

export const SYNTAXES = { HTML: html, MarkdownV2: markdownV2 };
export type ParseMode = keyof typeof SYNTAXES;

/** A link that mentions a user by id. */
const USER_LINK = /^\s*tg(?=:(?:\/\/)?user)/i;
/** What might begin a mention in markup that Telegram reads and we cannot. */
const POSSIBLE_MENTION = /(?<![\p{L}\p{N}])(?:@|&#0*64;?|&#x0*40;?)|\btg(?=:(?:\/\/)?user)/giu;
const WORD_JOINER = '\u2060';

export interface Style {
  mentions?: boolean | undefined;
  parseMode?: ParseMode | undefined;
  /** Those of rendered Markdown, in which mentions are already inert. */
  entities?: MessageEntity[] | undefined;
}

type Formatted = Pick<Opts<Blob>['sendMessage'], 'text' | 'entities' | 'parse_mode'>;

/** Telegram finds no mention inside code, so this leaves the text as it was written. */
function mentionsAsCode(text: string): MessageEntity[] | undefined {
  const entities = findMentions(text).map(({ start, end }) => ({
    type: 'code' as const,
    offset: start,
    length: end - start,
  }));
  const last = entities.splice(MAX_ENTITIES).at(-1);
  const kept = entities.at(-1);
  if (last && kept) kept.length = last.offset + last.length - kept.offset;
  return kept && entities;
}

/** The text that is shown, with spaces in place of its code. */
function withoutCode({ tokens }: Markup): string {
  let endOfCode = 0;
  return tokens
    .map(({ text, at, opens }) => {
      if (opens?.kind === 'code') endOfCode = Math.max(endOfCode, opens.end);
      return at < endOfCode ? ' '.repeat(text.length) : text;
    })
    .join('');
}

/** Entities cannot be combined with markup, so an invisible character breaks each mention. */
function breakMentions(markup: Markup, syntax: Syntax): string {
  const mentionOffsets = new Set(findMentions(withoutCode(markup)).map(({ start }) => start));

  function brokenLink(element: Element): ReturnType<Syntax['link']> | undefined {
    const { kind, target, start, end } = element;
    const address = target || markup.text.slice(start, Math.min(end, start + 64));
    return kind === 'link' && USER_LINK.test(address)
      ? syntax.link(address.replace(USER_LINK, `$&${WORD_JOINER}`))
      : undefined;
  }

  return markup.tokens
    .map(({ source, text, at, opens, closes }) => {
      if (opens) return brokenLink(opens)?.opener ?? source;
      if (closes) return brokenLink(closes)?.closer ?? source;
      if (source !== text)
        return text === '@' && mentionOffsets.has(at) ? source + WORD_JOINER : source;
      return source.replace(/@/g, (sign, offset: number) =>
        mentionOffsets.has(at + offset) ? sign + WORD_JOINER : sign,
      );
    })
    .join('');
}

function breakPossibleMentions(source: string): string {
  const cuts = [0, ...findOutsideAddresses(source, POSSIBLE_MENTION).map(({ end }) => end)];
  return cuts.map((cut, n) => source.slice(cut, cuts[n + 1])).join(WORD_JOINER);
}

/** The style of rendered Markdown, or none if Telegram has refused it. */
export function styleOf(formatting: PartPayload['formatting'], isPlain = false): Style {
  return isPlain ? {} : { entities: formatting?.entities as Style['entities'] };
}

export function format(given: string, { mentions, parseMode, entities }: Style = {}): Formatted {
  // Telegram refuses half of a surrogate pair, and a streamed draft can end in one.
  const text = given.replace(/\p{Surrogate}/gu, '\ufffd');
  if (entities) return { text, entities };
  if (mentions) return { text, parse_mode: parseMode };
  if (!parseMode) return { text, entities: mentionsAsCode(text) };
  const syntax = SYNTAXES[parseMode];
  const markup = syntax.parse(text);
  const inert = markup ? breakMentions(markup, syntax) : breakPossibleMentions(text);
  return { text: inert, parse_mode: parseMode };
}
