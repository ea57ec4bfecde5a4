/** How text is handed to Telegram, so that it mentions nobody unless it is meant to. */
import type { MessageEntity, ParseMode } from '@grammyjs/types';

/** A plain web address, in which Telegram sees no mention, or else a mention. */
const ADDRESS_OR_MENTION =
  /\bhttps?:\/\/(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\/[-\w./@%~]*|(?<![\p{L}\p{N}])@\w{2,}/giu;
/** In markup a tag can stand between the sign and the name, and a link can mention a user by id. */
const MARKED_UP_MENTION =
  /\bhttps?:\/\/(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\/[-\w./@%~]*|(?<![\p{L}\p{N}])(?:@|&#0*64;?|&#x0*40;?)|\btg(?=:(?:\/\/)?user)/giu;
const WORD_JOINER = '\u2060';
/** Telegram ignores entities beyond these. */
const MAX_ENTITIES = 100;

export interface Style {
  mentions?: boolean;
  parseMode?: ParseMode;
}

export interface Formatted {
  text: string;
  entities?: MessageEntity[];
  parse_mode?: ParseMode;
}

/** Telegram finds no mention inside code, so this leaves the text as it was written. */
function mentionsAsCode(text: string): MessageEntity[] | undefined {
  const entities = [...text.matchAll(ADDRESS_OR_MENTION)]
    .filter(([found]) => found.startsWith('@'))
    .map(({ 0: found, index }) => ({ type: 'code' as const, offset: index, length: found.length }));
  const last = entities.splice(MAX_ENTITIES).at(-1);
  const kept = entities.at(-1);
  if (last && kept) kept.length = last.offset + last.length - kept.offset;
  return kept && entities;
}

export function format(text: string, { mentions, parseMode }: Style = {}): Formatted {
  if (mentions) return { text, parse_mode: parseMode };
  if (!parseMode) return { text, entities: mentionsAsCode(text) };
  // Entities cannot be combined with markup, so an invisible character breaks each mention.
  const inert = text.replace(MARKED_UP_MENTION, (found) =>
    /^http/i.test(found) ? found : found + WORD_JOINER,
  );
  return { text: inert, parse_mode: parseMode };
}
