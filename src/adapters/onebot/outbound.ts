import { orWithoutAttachments } from '../../adapter-kit/attachments.ts';
import { readChannelData } from '../../adapter-kit/channel-data.ts';
import { accepted, sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import {
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from '../../core/errors.ts';
import type { Segment } from '../../core/message.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../../core/outbound.ts';
import type { MessageContext, PlaceContext, SendContext, SendResult } from '../../core/outbound.ts';
import { goesAlone, toAttachment } from './attachment.ts';
import type { OneBotClient } from './client.ts';
import type { OneBotContext } from './config.ts';
import { toEmojiId } from './emoji.ts';
import { isMissing, isUnsupported, OneBotError } from './error.ts';
import type { OwnMessages } from './own-messages.ts';
import { addReaction } from './reaction.ts';
import { hasRkey } from './rkey.ts';
import { isWebAddress, wireId, wireSegments } from './segments.ts';
import { accountOffline, type Session } from './session.ts';

const TYPING = 1;

/** Turns a failed call into the error that the outbox acts on. Any other error leaves the outcome unknown. */
function rethrow(error: unknown): never {
  if (!(error instanceof OneBotError) || error.outcome === 'unknown') throw error;
  throw error.outcome === 'unsent'
    ? new PlatformMessageNotDispatchedError(error.message, { cause: error })
    : new PlatformMessageRejectedError(error.message, { cause: error, retryable: false });
}

/** Groups and people are numbered apart, so a number alone names neither. */
function destinationOf({ to, conversation }: PlaceContext): { isGroup: boolean; id: string } {
  const named = to.includes(':') ? to : `${conversation?.kind}:${to}`;
  const [, kind, id] = /^(group|private):(\d+)$/.exec(named) ?? [];
  if (id) return { isGroup: kind === 'group', id };
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(to)} is not a destination. Write group:<number> or private:<number>, or give the address its kind.`,
  );
}

/** An address with a credential in it is for the server to fetch, and not for people to read. */
function canBeShown(mediaUrl: string): boolean {
  return isWebAddress(mediaUrl) && !hasRkey(mediaUrl) && !/^\w+:\/\/[^/?#]*@/.test(mediaUrl);
}

function ownSegments({ channelData }: OutboundPayload): Segment[] {
  const { buttons, segments = [] } = readChannelData(channelData, 'segments');
  if (buttons?.length) {
    throw new PlatformMessageRejectedError('OneBot has no buttons. Offer the choices as text.');
  }
  const parsed = wireSegments.safeParse(segments);
  if (parsed.success) return parsed.data;
  throw new PlatformMessageRejectedError('channelData.segments must be a list of { type, data }.');
}

/** OneBot has no idempotency key and no read-back, so a send that may have arrived is parked. */
export function createOutbound(
  { config, logger }: OneBotContext,
  client: OneBotClient,
  { sent: ownSent, deleted }: OwnMessages,
  currentSession: () => Session | undefined,
): ChannelMessageAdapter {
  /** A bad call and an offline account get the same refusal, so a failure is followed by a status check. */
  async function whileOnline<Result>(call: () => Promise<Result>): Promise<Result> {
    const session = currentSession();
    const isOffline = (): boolean => session?.isOnline === false;
    if (session?.isOnline === undefined) await session?.checkStatus();
    if (!isOffline()) {
      try {
        return await call();
      } catch (error) {
        if (!(error instanceof OneBotError) || error.outcome === 'unsent') rethrow(error);
        await session?.checkStatus();
        if (error.outcome === 'unknown' || !isOffline()) rethrow(error);
      }
    }
    throw new PlatformMessageNotDispatchedError(accountOffline().message);
  }

  // Always segments, never a string, so that no text can turn into a CQ code.
  async function post(
    context: SendContext,
    own: Segment[],
    text: string,
    mediaUrls: readonly string[] = [],
  ): Promise<SendResult> {
    const { replyToId, mediaTypes = {}, signal } = context;
    const { isGroup, id } = destinationOf(context);
    // A notice's id is made up here, and cannot be quoted.
    const quotes =
      /^-?\d+$/.test(replyToId ?? '') && !mediaUrls.some((url) => goesAlone(url, mediaTypes[url]));
    const content = [
      ...own,
      ...(text ? [{ type: 'text', data: { text } }] : []),
      ...mediaUrls.map((url) => toAttachment(url, mediaTypes[url])),
    ];
    if (content.length === 0) return { outcome: 'not_sent' };
    const message = [...(quotes ? [{ type: 'reply', data: { id: replyToId } }] : []), ...content];
    const sent = await whileOnline(() =>
      isGroup
        ? client.call('send_group_msg', { group_id: id, message }, { signal })
        : client.call('send_private_msg', { user_id: id, message }, { signal }),
    );
    const messageId = wireId.safeParse(sent?.message_id).data;
    if (messageId) ownSent.set(messageId, true);
    return accepted([messageId]);
  }

  async function send(context: SendContext, payload: OutboundPayload): Promise<SendResult> {
    const { mediaUrls = [] } = payload;
    const own = ownSegments(payload);
    const withLinks = [context.text, ...mediaUrls.filter(canBeShown)].filter(Boolean).join('\n');
    return orWithoutAttachments(
      post(context, own, context.text, mediaUrls),
      mediaUrls.length > 0 && withLinks ? () => post(context, own, withLinks) : undefined,
      logger,
    );
  }

  async function remove({ messageId, signal }: MessageContext): Promise<void> {
    // The notice of it can come before the answer.
    deleted.set(messageId, true);
    try {
      await whileOnline(() => client.call('delete_msg', { message_id: messageId }, { signal }));
    } catch (error) {
      if (isMissing((error as Error).cause)) return;
      if (!(error instanceof OneBotError)) deleted.delete(messageId);
      throw error;
    }
  }

  async function react(context: MessageContext & { emoji: string }): Promise<void> {
    const { messageId, emoji, signal } = context;
    const { isGroup, id: groupId } = destinationOf(context);
    const emojiId = toEmojiId(emoji);
    if (!isGroup || !emojiId) {
      throw new PlatformMessageRejectedError(
        'QQ has reactions only in groups, and only with a single emoji or face:<id>. Reply instead.',
      );
    }
    try {
      await whileOnline(() => addReaction(client, { groupId, messageId, emojiId, signal }));
    } catch (error) {
      if (!isUnsupported((error as Error).cause)) throw error;
      throw new PlatformMessageRejectedError(
        'This OneBot server has neither set_msg_emoji_like nor set_group_reaction, so it cannot react. Reply instead, or use NapCat or Lagrange.',
      );
    }
  }

  /** The connections whose server has no action for typing. */
  const withoutTyping = new WeakSet<Session>();

  /** QQ shows it only in a private chat. */
  async function typing(context: PlaceContext): Promise<void> {
    const session = currentSession();
    const { isGroup, id } = destinationOf(context);
    if (isGroup || !session || withoutTyping.has(session)) return;
    try {
      await client.call('set_input_status', { user_id: id, event_type: TYPING }, context);
    } catch (error) {
      if (!isUnsupported(error)) rethrow(error);
      withoutTyping.add(session);
    }
  }

  const max = config.max_text_length;
  const features = { honours: ['replyTo'] } as const;
  return withCapabilities(features, {
    id: 'onebot',
    limits: { text: max === undefined ? undefined : { max, unit: 'utf16' }, goesAlone },
    send: sendMethods(send),
    delete: remove,
    actions: {
      react,
      canReact: (emoji, { kind }) => kind === 'group' && toEmojiId(emoji) !== undefined,
      typing,
    },
  });
}
