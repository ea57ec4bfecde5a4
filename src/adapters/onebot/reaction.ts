import type { OneBotClient } from './client.ts';
import { isUnsupported, OneBotError } from './error.ts';

/** QQ's words for a reaction that is already there. */
const ALREADY_SET = /\b65002\b|已经设置过/;

export interface Reaction {
  groupId: string;
  messageId: string;
  emojiId: string;
  signal: AbortSignal | undefined;
}

async function setEmojiLike(client: OneBotClient, reaction: Reaction): Promise<void> {
  const { messageId, emojiId, signal } = reaction;
  const params = { message_id: messageId, emoji_id: emojiId, set: true };
  // NapCat passes QQ's refusal on as a success.
  const { result, errMsg = '' } = Object(
    await client.call('set_msg_emoji_like', params, { signal }),
  );
  if (typeof result !== 'number' || result === 0) return;
  const answer = { status: 'ok', retcode: result, text: String(errMsg) };
  throw new OneBotError('set_msg_emoji_like', 'refused', answer);
}

/** Adds a reaction by NapCat's action, or else by Lagrange's. One that is already there succeeds. */
export async function addReaction(client: OneBotClient, reaction: Reaction): Promise<void> {
  const { groupId, messageId, emojiId, signal } = reaction;
  try {
    await setEmojiLike(client, reaction).catch((error: unknown) => {
      if (!isUnsupported(error)) throw error;
      const params = { group_id: groupId, message_id: messageId, code: emojiId, is_add: true };
      return client.call('set_group_reaction', params, { signal });
    });
  } catch (error) {
    if (!(error instanceof OneBotError && ALREADY_SET.test(error.message))) throw error;
  }
}
