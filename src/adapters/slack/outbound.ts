import { orWithoutAttachments, readExtras, type Extras } from '../../adapter-kit/attachments.ts';
import type { HttpApi } from '../../adapter-kit/http.ts';
import { accepted, sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import { ignoreRefusal, PlatformRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageContext } from '../../core/outbound.ts';
import type { OutboundPayload, ReconcileContext, Reconciliation } from '../../core/outbound.ts';
import type { PartContent, SendContext, SendResult } from '../../core/outbound.ts';
import { BUTTON_LIMITS, toBlocks } from './blocks.ts';
import { channelOf, rememberChannel } from './channels.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { toEmojiName } from './emoji.ts';
import { findPost, metadataOf } from './read-back.ts';
import { TEXT_LIMIT, toSlackText } from './text.ts';
import { tsOf } from './to-message.ts';
import { stageFile } from './upload.ts';

const GONE = { reason: ['message_not_found', 'file_not_found', 'file_deleted'] };

type Place = Pick<SendContext, 'threadId' | 'replyToId'>;

/** Slack has no quotes. The nearest thing is a reply in the message's thread. */
function threadFor({ threadId, replyToId }: Place): string | undefined {
  return threadId ?? (replyToId && tsOf(replyToId));
}

function isQuoted(place: Place): boolean {
  return threadFor(place) !== place.threadId;
}

function contentOf(context: SendContext, extras: Extras): object {
  const blocks = toBlocks(context.text, extras, isQuoted(context));
  return { thread_ts: threadFor(context), blocks: blocks.length > 0 ? blocks : undefined };
}

/** Slack fetches a picture before it posts, and refuses the whole message if it cannot. */
function hasPictures({ links }: Extras): boolean {
  return links.some(({ isImage }) => isImage);
}

function withPicturesAsLinks(extras: Extras): Extras {
  return { ...extras, links: extras.links.map((link) => ({ ...link, isImage: false })) };
}

export function createOutbound(
  endpoint: SlackContext,
  api: HttpApi,
  client: SlackClient,
): ChannelMessageAdapter {
  const { config, logger } = endpoint;
  // A workspace allows about 50 edits a minute.
  const editMs = config.paceMs * 1.2;

  function toResult(place: Place, ids: string[]): ReturnType<typeof accepted> {
    const { replyToId } = place;
    return accepted(ids, { threadId: threadFor(place), replyToId, sentAt: api.now() });
  }

  async function share(
    context: SendContext,
    content: object,
    uploads: File[],
  ): Promise<SendResult> {
    const { to, signal } = context;
    const channel = await channelOf(endpoint, to);
    // Only `channels` takes a user's id.
    const place = /^[UW][A-Z\d]+$/.test(channel) ? { channels: channel } : { channel_id: channel };
    const files = await Promise.all(uploads.map((file) => stageFile(api, client, file, signal)));
    await client.call('files.completeUploadExternal', { ...content, ...place, files }, signal);
    // Slack makes the message later, so the files' ids are all that the receipt can give.
    const ids = files.map(({ id }) => id);
    return toResult(context, ids);
  }

  async function post(context: SendContext, extras: Extras): Promise<SendResult> {
    const { to, text, idempotencyKey, signal } = context;
    const needsBlocks = extras.links.length > 0 || extras.buttons?.flat().length;
    if (!needsBlocks && text.trim() === '') return { outcome: 'not_sent' };
    const message = {
      ...(needsBlocks ? contentOf(context, extras) : { thread_ts: threadFor(context) }),
      channel: to,
      text: toSlackText(text, extras.mentions),
      // A quoted answer stays in the channel too, in order with the parts that follow it.
      reply_broadcast: isQuoted(context) || undefined,
      metadata: metadataOf(idempotencyKey),
    };
    type Posted = { ts?: string; channel?: string };
    const { ts, channel } = await client.call<Posted>('chat.postMessage', message, signal);
    if (!ts) throw new Error('The answer names no message. Check baseUrl.');
    await rememberChannel(endpoint, to, channel);
    return toResult(context, [ts]);
  }

  async function send(context: SendContext, payload: OutboundPayload): Promise<SendResult> {
    const extras = await readExtras(payload);
    const { buttons, links, uploads } = extras;
    const hasMore = context.text.trim() !== '' || links.length > 0 || buttons?.flat().length;
    const canDoWithout = hasMore && (uploads.length > 0 || hasPictures(extras));
    const fallback = canDoWithout ? () => post(context, withPicturesAsLinks(extras)) : undefined;
    const sending =
      uploads.length > 0
        ? share(context, contentOf(context, extras), uploads)
        : post(context, extras);
    return orWithoutAttachments(sending, fallback, logger);
  }

  async function locate(context: MessageContext): Promise<{ channel: string; ts: string }> {
    const { to, messageId } = context;
    return { channel: await channelOf(endpoint, to), ts: tsOf(messageId) ?? messageId };
  }

  /** An edit replaces all of a message's blocks, so the others are made again from the part. */
  async function removeButtons(context: MessageContext & { part: PartContent }): Promise<void> {
    const { part, messageId, signal } = context;
    // An upload's receipt does not name the message that Slack made for it.
    if (part.kind !== 'payload' || tsOf(messageId) === undefined) return;
    const target = await locate(context);
    const extras = { ...(await readExtras(part.payload)), buttons: [] };
    const text = toSlackText(part.text, extras.mentions);
    const update = (shown: Extras): Promise<unknown> =>
      client
        .call(
          'chat.update',
          { ...target, text, parse: 'none', blocks: toBlocks(part.text, shown, false) },
          signal,
        )
        .catch(ignoreRefusal(GONE));
    const fallback = hasPictures(extras) ? () => update(withPicturesAsLinks(extras)) : undefined;
    await orWithoutAttachments(update(extras), fallback, logger);
  }

  /** Never `not_sent`: history can lag, be cut short, or have lost a message that someone deleted. */
  async function reconcile(context: ReconcileContext): Promise<Reconciliation> {
    try {
      const to = await channelOf(endpoint, context.to);
      const found = await findPost(client, { ...context, to }, threadFor(context));
      if (found) return { status: 'sent', ...toResult(context, [found.ts]) };
    } catch (error) {
      if (!(error instanceof PlatformRefusal) || error.retryable) throw error;
      return { status: 'unresolved', error: messageOf(error) };
    }
    return {
      status: 'unresolved',
      retryable: context.elapsedMs < config.settleMs,
      error:
        'Slack did not confirm the send, and its history does not show it. Look in the channel, then retry or discard it.',
    };
  }

  const features = { honours: ['replyTo', 'thread'], acknowledges: true } as const;
  return withCapabilities(features, {
    id: 'slack',
    limits: {
      text: TEXT_LIMIT,
      maxAttachments: 10,
      pace: { perDestinationMs: config.paceMs },
      editPace: { overallMs: editMs },
    },
    send: sendMethods(send),
    async edit(context) {
      // Unlike a post, an edit parses its text as if a person had typed it, unless told not to.
      const change = { text: toSlackText(context.text), parse: 'none', blocks: [] };
      return client.call('chat.update', { ...(await locate(context)), ...change }, context.signal);
    },
    async delete(context) {
      const { messageId, signal } = context;
      const deleting =
        tsOf(messageId) === undefined
          ? client.call('files.delete', { file: messageId }, signal)
          : client.call('chat.delete', await locate(context), signal);
      await deleting.catch(ignoreRefusal(GONE));
    },
    actions: {
      async react(context) {
        const { channel, ts: timestamp } = await locate(context);
        const reaction = { channel, timestamp, name: toEmojiName(context.emoji) };
        await client
          .call('reactions.add', reaction, context.signal)
          .catch(ignoreRefusal({ reason: 'already_reacted' }));
      },
    },
    buttons: { limits: BUTTON_LIMITS, remove: removeButtons },
    live: { throttleMs: editMs },
    durableFinal: { reconcileUnknownSend: reconcile },
  });
}
