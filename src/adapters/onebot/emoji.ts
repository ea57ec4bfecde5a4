/** QQ names a reaction by a number: up to three digits for a face of its own, or else a code point. */

const EMOJI_STYLE = '\uFE0F';

/** The emoji itself, or `face:<id>`. */
export function toEmoji(id: string): string {
  const isCodePoint = /^\d{4,}$/.test(id) && Number(id) <= 0x10ffff;
  const emoji = isCodePoint ? String.fromCodePoint(Number(id)) : '';
  if (!/\p{Emoji}/u.test(emoji)) return `face:${id}`;
  return /\p{Emoji_Presentation}/u.test(emoji) ? emoji : emoji + EMOJI_STYLE;
}

/** A skin tone is left off. There is none for a flag or any other sequence. */
export function toEmojiId(emoji: string): string | undefined {
  const single = /^(\p{Emoji})\uFE0F?\p{Emoji_Modifier}?$/u.exec(emoji)?.[1]?.codePointAt(0) ?? 0;
  return single > 999 ? String(single) : /^face:(\d+)$/.exec(emoji)?.[1];
}
