import type { KnownBlock } from '@slack/types';
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type {
  ChannelMessageAdapter,
  MessageContext,
  MessageReceipt,
  OutboundPayload,
} from '../../core/outbound.ts';
import type { ReconcileContext, Reconciliation } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import {
  orWithoutAttachments,
  readAttachments,
  type LinkedFile,
} from '../../adapter-kit/attachments.ts';
import { readChannelData, type ChatChannelData } from '../../adapter-kit/channel-data.ts';
import type { JsonApi } from '../../adapter-kit/json-api.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { toBlocks } from './blocks.ts';
import { createChannels } from './channels.ts';
import { isRefusal, SlackRefusal, type SlackClient } from './client.ts';
import type { SlackSettings } from './config.ts';
import { toEmojiName } from './emoji.ts';
import { findPost, markOf } from './read-back.ts';
import { TEXT_LIMIT, toSlackText } from './text.ts';
import { tsOf } from './to-message.ts';
import { stageFile } from './upload.ts';

type Place = Pick<SendContext, 'threadId' | 'replyToId'>;

/** Slack has no quotes. The nearest thing is a reply in the message's thread. */
function threadFor({ threadId, replyToId }: Place): string | undefined {
  return threadId ?? (replyToId && tsOf(replyToId));
}

function isQuoted(place: Place): boolean {
  return threadFor(place) !== place.threadId;
}

/** Turns the refusal of something that is already so into a success. */
function unless(...reasons: string[]): (error: unknown) => void {
  return (error) => {
    if (!isRefusal(error, ...reasons)) throw error;
  };
}

export function createOutbound(
  endpoint: AdapterContext<SlackSettings>,
  api: JsonApi,
  client: SlackClient,
): ChannelMessageAdapter<SlackSettings> {
  const { config, logger } = endpoint;
  const channels = createChannels(endpoint);
  // A workspace allows about 50 edits a minute.
  const editMs = config.paceMs * 1.2;

  function toReceipt(place: Place, ids: string[]): MessageReceipt {
    return createMessageReceiptFromOutboundResults({
      results: ids.map((messageId) => ({ messageId })),
      threadId: threadFor(place),
      replyToId: place.replyToId,
      sentAt: api.now(),
    });
  }

  function contentOf(
    context: SendContext,
    data: ChatChannelData,
    links: LinkedFile[],
  ): { thread_ts: string | undefined; blocks: KnownBlock[] | undefined } {
    const blocks = toBlocks(context.text, links, data, isQuoted(context));
    return { thread_ts: threadFor(context), blocks: blocks.length > 0 ? blocks : undefined };
  }

  async function share(
    context: SendContext,
    content: object,
    uploads: File[],
  ): Promise<SendResult> {
    const { to, signal } = context;
    const channel = await channels.idOf(to);
    // Only `channels` takes a user's id.
    const place = /^[UW][A-Z\d]+$/.test(channel) ? { channels: channel } : { channel_id: channel };
    const files = await Promise.all(uploads.map((file) => stageFile(api, client, file, signal)));
    await client.call('files.completeUploadExternal', { ...content, ...place, files }, signal);
    // Slack makes the message later, so the files' ids are all that there is to show.
    const ids = files.map(({ id }) => id);
    return { receipt: toReceipt(context, ids) };
  }

  async function post(
    context: SendContext,
    data: ChatChannelData,
    links: LinkedFile[],
  ): Promise<SendResult> {
    const { to, text, idempotencyKey, signal } = context;
    const needsBlocks = links.length > 0 || data.buttons?.flat().length;
    if (!needsBlocks && text.trim() === '') return { outcome: 'not_sent' };
    const message = {
      ...(needsBlocks ? contentOf(context, data, links) : { thread_ts: threadFor(context) }),
      channel: to,
      text: toSlackText(text, data.mentions),
      // A quoted answer stays in the channel too, in order with the parts that follow it.
      reply_broadcast: isQuoted(context) || undefined,
      metadata: markOf(idempotencyKey),
    };
    type Posted = { ts?: string; channel?: string };
    const { ts, channel } = await client.call<Posted>('chat.postMessage', message, signal);
    if (!ts) throw new Error('The answer names no message. Check baseUrl.');
    await channels.remember(to, channel);
    return { receipt: toReceipt(context, [ts]) };
  }

  async function send(context: SendContext, payload: OutboundPayload = {}): Promise<SendResult> {
    const data = readChannelData(payload.channelData);
    const { links, uploads } = await readAttachments(payload.mediaUrls ?? []);
    const hasMore = context.text.trim() !== '' || links.length > 0 || data.buttons?.flat().length;
    // Slack fetches a picture before it posts, and refuses the whole message if it cannot.
    const canDoWithout = hasMore && (uploads.length > 0 || links.some(({ isImage }) => isImage));
    const asLinks = links.map((link) => ({ ...link, isImage: false }));
    return orWithoutAttachments(
      uploads.length > 0
        ? share(context, contentOf(context, data, links), uploads)
        : post(context, data, links),
      canDoWithout ? () => post(context, data, asLinks) : undefined,
      logger,
    );
  }

  async function locate({
    to,
    messageId,
  }: MessageContext): Promise<{ channel: string; ts: string }> {
    return { channel: await channels.idOf(to), ts: tsOf(messageId) ?? messageId };
  }

  /** Never `not_sent`: history can lag, be cut short, or have lost a message that someone deleted. */
  async function reconcile(context: ReconcileContext): Promise<Reconciliation> {
    try {
      const to = await channels.idOf(context.to);
      const found = await findPost(client, { ...context, to }, threadFor(context));
      if (found) return { status: 'sent', receipt: toReceipt(context, [found.ts]) };
    } catch (error) {
      if (!(error instanceof SlackRefusal) || error.retryable) throw error;
      return { status: 'unresolved', error: messageOf(error) };
    }
    return {
      status: 'unresolved',
      retryable: context.elapsedMs < config.settleMs,
      error:
        'Slack did not confirm the send, and its history does not show it. Look in the channel, then retry or discard it.',
    };
  }

  return {
    id: 'slack',
    limits: {
      text: TEXT_LIMIT,
      maxAttachments: 10,
      pace: { perDestinationMs: config.paceMs },
      editPace: { overallMs: editMs },
    },
    send: {
      text: (context) => send(context),
      media: (context) => send(context, { mediaUrls: [context.mediaUrl] }),
      payload: (context) => send(context, context.payload),
    },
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
      await deleting.catch(unless('message_not_found', 'file_not_found', 'file_deleted'));
    },
    actions: {
      async react(context) {
        const { channel, ts: timestamp } = await locate(context);
        const reaction = { channel, timestamp, name: toEmojiName(context.emoji) };
        await client
          .call('reactions.add', reaction, context.signal)
          .catch(unless('already_reacted'));
      },
    },
    live: {
      capabilities: { draftPreview: true, previewFinalization: true },
      finalizer: { capabilities: { finalEdit: true, normalFallback: true } },
      throttleMs: editMs,
    },
    durableFinal: {
      reconcileUnknownSend: reconcile,
      capabilities: {
        text: true,
        media: true,
        payload: true,
        replyTo: true,
        thread: true,
        messageSendingHooks: true,
        reconcileUnknownSend: true,
      },
    },
    receive: {
      defaultAckPolicy: 'after_receive_record',
      supportedAckPolicies: ['after_receive_record'],
    },
  };
}
