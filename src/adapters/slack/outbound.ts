import { messageOf } from '../../core/errors.ts';
import type {
  ChannelMessageAdapter,
  MessageReceipt,
  OutboundPayload,
} from '../../core/outbound.ts';
import type { ReconcileContext, Reconciliation } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { readAttachments } from '../../messages/attachments.ts';
import { readChannelData } from '../../messages/channel-data.ts';
import type { JsonApi } from '../../messages/json-api.ts';
import { messageIdOf } from '../../messages/press-id.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { toBlocks } from './blocks.ts';
import { isRefusal, SlackRefusal, type SlackClient } from './client.ts';
import type { SlackSettings } from './config.ts';
import { toEmojiName } from './emoji.ts';
import { findPost, markOf } from './read-back.ts';
import { TEXT_LIMIT, toSlackText } from './text.ts';
import { stageFile } from './upload.ts';

type Place = Pick<SendContext, 'threadId' | 'replyToId'>;

/** Slack has no quotes. The nearest thing is a reply in the message's thread. */
function threadFor({ threadId, replyToId }: Place): string | undefined {
  return threadId ?? (replyToId && messageIdOf(replyToId));
}

/** Turns the refusal of something that is already so into a success. */
function unless(...reasons: string[]): (error: unknown) => void {
  return (error) => {
    if (!isRefusal(error, ...reasons)) throw error;
  };
}

export function createOutbound(
  api: JsonApi,
  config: SlackSettings,
  client: SlackClient,
): ChannelMessageAdapter<SlackSettings> {
  function toReceipt(place: Place, ids: string[]): MessageReceipt {
    return createMessageReceiptFromOutboundResults({
      results: ids.map((messageId) => ({ messageId })),
      threadId: threadFor(place),
      replyToId: place.replyToId,
      sentAt: api.now(),
    });
  }

  async function post(context: SendContext, payload: OutboundPayload = {}): Promise<SendResult> {
    const { to, text, threadId, idempotencyKey, signal } = context;
    const data = readChannelData(payload.channelData);
    const { links, uploads } = await readAttachments(payload.mediaUrls ?? []);
    const needsBlocks = uploads.length > 0 || links.length > 0 || data.buttons?.flat().length;
    if (!needsBlocks && text.trim() === '') return { outcome: 'not_sent' };
    const blocks = needsBlocks ? toBlocks(text, links, data) : [];
    const shared = {
      thread_ts: threadFor(context),
      blocks: blocks.length > 0 ? blocks : undefined,
    };

    if (uploads.length > 0) {
      const files = await Promise.all(uploads.map((file) => stageFile(api, client, file, signal)));
      await client.call(
        'files.completeUploadExternal',
        { ...shared, channel_id: to, files },
        signal,
      );
      // Slack makes the message later, so the files' ids are all that there is to show.
      return {
        receipt: toReceipt(
          context,
          files.map(({ id }) => id),
        ),
      };
    }
    const message = {
      ...shared,
      channel: to,
      text: toSlackText(text, data.mentions),
      // A quoted answer stays in the channel too, in order with the parts that follow it.
      reply_broadcast: shared.thread_ts !== threadId || undefined,
      metadata: markOf(idempotencyKey),
    };
    const { ts } = await client.call<{ ts?: string }>('chat.postMessage', message, signal);
    if (!ts) throw new Error('The answer names no message. Check baseUrl.');
    return { receipt: toReceipt(context, [ts]) };
  }

  /** Never `not_sent`: history can lag, be cut short, or have lost a message that someone deleted. */
  async function reconcile(context: ReconcileContext): Promise<Reconciliation> {
    try {
      const found = await findPost(client, context, threadFor(context));
      if (found) return { status: 'sent', receipt: toReceipt(context, [found.ts]) };
    } catch (error) {
      if (!(error instanceof SlackRefusal) || error.retryable) throw error;
      return { status: 'unresolved', error: messageOf(error) };
    }
    return {
      status: 'unresolved',
      retryable: api.now() - context.platformSendStartedAt < config.settleMs,
      error:
        'Slack did not confirm the send, and its history does not show it. Look in the channel, then retry or discard it.',
    };
  }

  return {
    id: 'slack',
    limits: { text: TEXT_LIMIT, pace: { perDestinationMs: config.paceMs } },
    send: {
      text: (context) => post(context),
      media: (context) => post(context, { mediaUrls: [context.mediaUrl] }),
      payload: (context) => post(context, context.payload),
    },
    edit({ to, messageId, text, signal }) {
      // Unlike a post, an edit parses its text as if a person had typed it, unless told not to.
      const change = { text: toSlackText(text), parse: 'none', blocks: [] };
      return client.call(
        'chat.update',
        { channel: to, ts: messageIdOf(messageId), ...change },
        signal,
      );
    },
    delete: ({ to, messageId, signal }) =>
      (messageId.startsWith('F')
        ? client.call('files.delete', { file: messageId }, signal)
        : client.call('chat.delete', { channel: to, ts: messageIdOf(messageId) }, signal)
      ).catch(unless('message_not_found', 'file_not_found', 'file_deleted')),
    actions: {
      async react({ to, messageId, emoji, signal }) {
        const reaction = {
          channel: to,
          timestamp: messageIdOf(messageId),
          name: toEmojiName(emoji),
        };
        await client.call('reactions.add', reaction, signal).catch(unless('already_reacted'));
      },
    },
    live: {
      capabilities: { draftPreview: true, previewFinalization: true },
      finalizer: { capabilities: { finalEdit: true, normalFallback: true } },
      // A workspace allows about 50 edits a minute.
      throttleMs: config.paceMs * 1.2,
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
