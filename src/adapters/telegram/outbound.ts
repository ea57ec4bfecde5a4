import type { InlineKeyboardMarkup, Message, Opts } from '@grammyjs/types';
import { readChannelData } from '../../adapter-kit/channel-data.ts';
import { withCapabilities } from '../../adapter-kit/outbound.ts';
import { createWarnOnce } from '../../core/warn-once.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, SendContext, SendResult } from '../../core/outbound.ts';
import { createActions } from './actions.ts';
import { isBadRequest } from './answer.ts';
import { toAttachment, type Attachment } from './attachment.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramContext } from './config.ts';
import { format, styleOf, SYNTAXES, type Style } from './formatting.ts';
import { readInvoice } from './invoice.ts';
import { toKeyboard } from './keyboard.ts';
import { createSplitText, isParseMode, TEXT_LIMIT, toPlainText } from './payload-text.ts';
import { receiverOf, type Envelope, type Poster } from './post.ts';
import { markdown } from './render.ts';
import { parseThreadId } from './thread.ts';

const MAX_CAPTION = 1024;

interface Extras extends Style {
  mediaUrl?: string;
  keyboard?: InlineKeyboardMarkup;
}

function withLink(text: string, mediaUrl: string, { parseMode }: Style): string {
  const { href } = new URL(mediaUrl);
  const link = parseMode ? SYNTAXES[parseMode].escape(href) : href;
  return text === '' ? link : `${text}\n${link}`;
}

/** Telegram has no idempotency key and no read-back, so an unknown send is left to `onUnknown`. */
export function createOutbound(
  { config, logger }: TelegramContext,
  client: TelegramClient,
  poster: Poster,
): ChannelMessageAdapter {
  const { pace } = config;
  const warnOnce = createWarnOnce(logger);

  function sendText(
    { text, signal }: SendContext,
    extras: Extras,
    envelope: Envelope,
  ): Promise<Message> {
    const content = { ...format(text, extras), reply_markup: extras.keyboard };
    return client.call('sendMessage', { ...envelope, ...content }, signal);
  }

  /** A refused address is sent as a link, and a refused upload as a document, so that the text arrives. */
  async function sendAttachment(
    context: SendContext,
    extras: Extras,
    { method, field, file }: Attachment,
    envelope: Envelope,
  ): Promise<Message> {
    const { text: caption, entities: caption_entities, parse_mode } = format(context.text, extras);
    const content = { caption, caption_entities, parse_mode, reply_markup: extras.keyboard };
    const params = { ...envelope, ...content, [field]: file } as Opts<Blob>[typeof method];
    try {
      return await client.call(method, params, context.signal);
    } catch (error) {
      const isAboutFile =
        isBadRequest(error) && !/(chat|thread|topic) not found/.test(error.message);
      if (!isAboutFile || (file instanceof Blob && field === 'document')) throw error;
      const sent = await (file instanceof Blob
        ? client.call('sendDocument', { ...envelope, ...content, document: file }, context.signal)
        : sendText({ ...context, text: withLink(context.text, file, extras) }, extras, envelope));
      warnOnce('Telegram refused an attachment, so it was sent as a link or a document.', {
        method,
      });
      return sent;
    }
  }

  async function send(context: SendContext, extras: Extras = {}): Promise<SendResult> {
    if (extras.mediaUrl !== undefined) {
      const file = await toAttachment(extras.mediaUrl, context.mediaTypes?.[extras.mediaUrl]);
      return poster.post(context, (envelope) => sendAttachment(context, extras, file, envelope));
    }
    if (context.text.trim() !== '')
      return poster.post(context, (envelope) => sendText(context, extras, envelope));
    if (!extras.keyboard) return { outcome: 'not_sent' };
    throw new PlatformMessageRejectedError(
      'Telegram shows buttons only under something. Give the reply a text or an attachment.',
    );
  }

  const features = { honours: ['silent', 'replyTo', 'thread'], acknowledges: true } as const;
  return withCapabilities(features, {
    id: 'telegram',
    limits: {
      text: TEXT_LIMIT,
      maxCaption: MAX_CAPTION,
      splitText: createSplitText(logger),
      maxAttachments: 1,
      pace: { perDestinationMs: pace.perChatMs, overallMs: pace.overallMs },
    },
    send: {
      text: (context) => send(context),
      media: (context) => send(context, { mediaUrl: context.mediaUrl }),
      async payload(context) {
        const { channelData, formatting, mediaUrls: [mediaUrl, ...more] = [] } = context.payload;
        const { buttons, mentions, parseMode } = readChannelData(channelData, 'parseMode');
        const invoice = readInvoice(context, config);
        if (invoice) {
          return poster.post(context, (envelope) =>
            client.call('sendInvoice', { ...invoice, ...envelope }, context.signal),
          );
        }
        if (parseMode !== undefined && !isParseMode(parseMode)) {
          throw new PlatformMessageRejectedError(
            'channelData.parseMode is "HTML" or "MarkdownV2".',
          );
        }
        if (more.length > 0) {
          throw new PlatformMessageRejectedError(
            'A message with channelData takes one attachment. Send the others in a reply of their own.',
          );
        }
        const keyboard = toKeyboard(buttons, parseThreadId(context.threadId).topic);
        const extras = { mediaUrl, keyboard, mentions };
        if (formatting) return send(context, { ...extras, ...styleOf(formatting, context.plain) });
        if (!context.plain || !parseMode) return send(context, { ...extras, parseMode });
        const max = mediaUrl === undefined ? TEXT_LIMIT.max : MAX_CAPTION;
        return send({ ...context, text: toPlainText(context.text, parseMode, max) }, extras);
      },
      async poll(context) {
        const { text, signal } = context;
        const poll: Opts<Blob>['sendPoll'] = { question: text, ...Object(context.poll) };
        if (text !== '' && poll.question !== text) {
          throw new PlatformMessageRejectedError(
            "A poll's text is its question. Give only one, or send the text in a reply of its own.",
          );
        }
        if (receiverOf(context) !== undefined) {
          throw new PlatformMessageRejectedError(
            'Telegram has no ephemeral polls, and an ephemeral message is never answered in public. Use buttons.',
          );
        }
        return poster.post(context, (envelope) =>
          client.call('sendPoll', { ...poll, ...envelope }, signal),
        );
      },
    },
    markdown,
    ...createActions(config, client, poster),
    live: { throttleMs: pace.perChatMs },
  });
}
