/** Reactions, between Telegram's form and the text that handlers use. */
import type { ReactionType, ReactionTypeEmoji } from '@grammyjs/types';

const CUSTOM = 'custom:';
/** Keyboards and other platforms put this after a symbol that could also be text. Telegram's list does not. */
const SELECTOR = '\uFE0F';
const NEEDS_SELECTOR = /(?!\p{Emoji_Presentation})\p{Extended_Pictographic}(?!\uFE0F)/gu;

export function toEmoji(reaction: ReactionType): string {
  if (reaction.type === 'emoji') return reaction.emoji.replace(NEEDS_SELECTOR, `$&${SELECTOR}`);
  return reaction.type === 'custom_emoji' ? CUSTOM + reaction.custom_emoji_id : reaction.type;
}

/** Telegram's list has no skin tones either. */
export function toReaction(emoji: string): ReactionType {
  if (emoji.startsWith(CUSTOM))
    return { type: 'custom_emoji', custom_emoji_id: emoji.slice(CUSTOM.length) };
  const bare = emoji.replaceAll(SELECTOR, '').replace(/\p{Emoji_Modifier}/gu, '');
  return { type: 'emoji', emoji: bare as ReactionTypeEmoji['emoji'] };
}
