import type { InlineKeyboardMarkup, Message, Opts, ReactionTypeEmoji } from '@grammyjs/types';
import { z } from 'zod';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, SendContext, SendResult } from '../../core/outbound.ts';
import { readChannelData, type ChatChannelData } from '../../messages/channel-data.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { toAttachment } from './attachment.ts';
import { isRefusal, TelegramRefusal, type TelegramClient } from './client.ts';
import type { TelegramSettings } from './config.ts';
import { format, type Style } from './formatting.ts';
import { locate, movedId } from './message-id.ts';

const MAX_BUTTON_VALUE_BYTES = 64;
const parseModeSchema = z.enum(['HTML', 'MarkdownV2']).optional();

type Context = SendContext<TelegramSettings>;

/** The parameters that every kind of send shares. */
type Envelope = Pick<
  Opts<Blob>['sendMessage'],
  'chat_id' | 'message_thread_id' | 'reply_parameters' | 'disable_notification'
>;

interface Extras extends Style {
  mediaUrl?: string;
  keyboard?: InlineKeyboardMarkup;
}

function toKeyboard(buttons: ChatChannelData['buttons']): InlineKeyboardMarkup | undefined {
  const rows = buttons
    ?.filter((row) => row.length > 0)
    .map((row) =>
      row.map(({ label, value }) => {
        if (Buffer.byteLength(value) <= MAX_BUTTON_VALUE_BYTES) {
          return { text: label, callback_data: value };
        }
        throw new PlatformMessageRejectedError(
          `Telegram takes ${MAX_BUTTON_VALUE_BYTES} bytes as a button's value. Give the button a short key, and keep the rest in turn.state.`,
        );
      }),
    );
  return rows?.length ? { inline_keyboard: rows } : undefined;
}

/** Turns the refusal of something that is already so into a success. */
function unless(description: RegExp): (error: unknown) => void {
  return (error) => {
    if (!isRefusal(error, description)) throw error;
  };
}

/** Telegram has no idempotency key and no read-back, so an unknown send is left to `onUnknown`. */
export function createOutbound(
  { pace }: TelegramSettings,
  client: TelegramClient,
): ChannelMessageAdapter<TelegramSettings> {
  /** Groups that became supergroups. Telegram repeats the news at every send to an old id. */
  const moved = new Map<string, string>();

  async function post(
    { to, threadId, replyToId = '', silent }: Context,
    call: (envelope: Envelope) => Promise<Message>,
  ): Promise<SendResult> {
    const chat = moved.get(to) ?? to;
    const { chat_id: quotedIn, message_id } = locate(replyToId, to);
    const canQuote = message_id > 0 && quotedIn === chat;
    try {
      const sent = await call({
        chat_id: chat,
        message_thread_id: threadId === undefined ? undefined : Number(threadId),
        reply_parameters: canQuote ? { message_id, allow_sending_without_reply: true } : undefined,
        disable_notification: silent,
      });
      const messageId = chat === to ? String(sent.message_id) : movedId(sent.message_id, chat);
      const receipt = createMessageReceiptFromOutboundResults({
        results: [{ messageId }],
        threadId,
        replyToId: canQuote ? replyToId : undefined,
        sentAt: sent.date * 1000 || undefined,
      });
      return { receipt };
    } catch (error) {
      const movedTo =
        error instanceof TelegramRefusal && error.answer.parameters?.migrate_to_chat_id;
      if (!movedTo || moved.get(to) === String(movedTo)) throw error;
      moved.set(to, String(movedTo));
      throw new PlatformMessageRejectedError(`The group is now ${movedTo}.`, {
        retryable: true,
        retryAfterMs: 0,
      });
    }
  }

  async function send(context: Context, extras: Extras = {}): Promise<SendResult> {
    const { signal } = context;
    const { mediaUrl, keyboard: reply_markup, ...style } = extras;
    const formatted = format(context.text, style);
    if (mediaUrl === undefined) {
      if (context.text.trim() === '') {
        if (!reply_markup) return { outcome: 'not_sent' };
        throw new PlatformMessageRejectedError(
          'Telegram shows buttons only under something. Give the reply a text or an attachment.',
        );
      }
      return post(context, (envelope) =>
        client.call('sendMessage', { ...envelope, ...formatted, reply_markup }, signal),
      );
    }
    const { method, field, file } = await toAttachment(mediaUrl);
    const { text: caption, entities: caption_entities, parse_mode } = formatted;
    const content = { [field]: file, caption, caption_entities, parse_mode, reply_markup };
    return post(context, (envelope) =>
      client.call(method, { ...envelope, ...content } as Opts<Blob>[typeof method], signal),
    );
  }

  return {
    id: 'telegram',
    limits: {
      // Telegram counts characters. UTF-16 units are never fewer, however it counts them.
      text: { max: 4096, unit: 'utf16' },
      maxCaption: 1024,
      pace: { perDestinationMs: pace.perChatMs, overallMs: pace.overallMs },
    },
    send: {
      text: (context) => send(context),
      media: (context) => send(context, { mediaUrl: context.mediaUrl }),
      async payload(context) {
        const { channelData, mediaUrls: [mediaUrl, ...more] = [] } = context.payload;
        const { buttons, mentions, parseMode } = readChannelData(channelData, 'parseMode');
        const mode = parseModeSchema.safeParse(parseMode);
        if (!mode.success) {
          throw new PlatformMessageRejectedError(
            'channelData.parseMode is "HTML" or "MarkdownV2".',
          );
        }
        if (more.length > 0) {
          throw new PlatformMessageRejectedError(
            'A message with channelData takes one attachment. Send the others in a reply of their own.',
          );
        }
        const keyboard = toKeyboard(buttons);
        const style = { mentions, parseMode: context.plain ? undefined : mode.data };
        return send(context, { mediaUrl, keyboard, ...style });
      },
      async poll(context) {
        const { text, signal } = context;
        const poll: Opts<Blob>['sendPoll'] = { question: text, ...Object(context.poll) };
        if (text !== '' && poll.question !== text) {
          throw new PlatformMessageRejectedError(
            "A poll's text is its question. Give only one, or send the text in a reply of its own.",
          );
        }
        return post(context, (envelope) =>
          client.call('sendPoll', { ...poll, ...envelope }, signal),
        );
      },
    },
    edit: ({ to, messageId, text, signal }) =>
      client
        .call('editMessageText', { ...locate(messageId, to), ...format(text) }, signal)
        .catch((error: unknown) => {
          if (!isRefusal(error, /no text in the message/)) throw error;
          const caption = { caption: text, caption_entities: format(text).entities };
          return client.call(
            'editMessageCaption',
            { ...locate(messageId, to), ...caption },
            signal,
          );
        })
        .catch(unless(/message is not modified/)),
    delete: ({ to, messageId, signal }) =>
      client
        .call('deleteMessage', locate(messageId, to), signal)
        .catch(unless(/message to delete not found/)),
    actions: {
      react({ to, messageId, emoji, signal }) {
        // Telegram's list has each emoji without the selector that keyboards add.
        const bare = emoji.replaceAll('\uFE0F', '') as ReactionTypeEmoji['emoji'];
        const reaction = [{ type: 'emoji', emoji: bare } as const];
        return client.call('setMessageReaction', { ...locate(messageId, to), reaction }, signal);
      },
      typing({ to, threadId, signal }) {
        const message_thread_id = threadId === undefined ? undefined : Number(threadId);
        const place = { chat_id: moved.get(to) ?? to, message_thread_id };
        return client.call('sendChatAction', { ...place, action: 'typing' }, signal);
      },
    },
    live: {
      capabilities: { draftPreview: true, previewFinalization: true },
      finalizer: { capabilities: { finalEdit: true, normalFallback: true } },
      throttleMs: pace.perChatMs,
    },
    durableFinal: {
      capabilities: {
        text: true,
        media: true,
        poll: true,
        payload: true,
        silent: true,
        replyTo: true,
        thread: true,
        messageSendingHooks: true,
      },
    },
    receive: {
      defaultAckPolicy: 'after_receive_record',
      supportedAckPolicies: ['after_receive_record'],
    },
  };
}
