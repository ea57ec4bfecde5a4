/**
 * Slack takes a post to a user's id or a channel's name, but every later call about that message
 * needs the id of the channel that it went to. Those ids are stored as cursors, to outlast a restart.
 */
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf, PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import type { Conversation } from '../../core/message.ts';
import { isDirect } from './ids.ts';

const CHANNEL_ID = /^[CDG][A-Z\d]+$/;

const keyOf = (to: string): string => `channel/${to}`;

/** A user's id or a channel's name can be sent to, but no message arrives under it. */
export function kindOf(id: string): Conversation['kind'] | undefined {
  if (!CHANNEL_ID.test(id)) return undefined;
  return isDirect(id) ? 'private' : 'channel';
}

/** The channel that posts to `to` have gone to, or else `to` itself. */
export async function channelOf({ ingress }: AdapterContext, to: string): Promise<string> {
  if (CHANNEL_ID.test(to)) return to;
  const stored = await ingress.cursor(keyOf(to)).catch((cause: unknown) => {
    throw new PlatformMessageNotDispatchedError(messageOf(cause), { cause });
  });
  return stored ?? to;
}

/** Never rejects, since the post has been made. */
export async function rememberChannel(
  { ingress, logger }: AdapterContext,
  to: string,
  channel = to,
): Promise<void> {
  try {
    if (channel !== to && channel !== (await ingress.cursor(keyOf(to))))
      await ingress.advance({ cursor: channel, cursorKey: keyOf(to) });
  } catch (error) {
    const warning = "A post's channel could not be stored. To change the post, name that channel.";
    logger.warn(warning, { to, channel, error: messageOf(error) });
  }
}
