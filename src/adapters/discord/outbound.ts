import {
  AllowedMentionsTypes,
  ButtonStyle,
  ComponentType,
  MessageFlags,
  RESTJSONErrorCodes,
} from 'discord-api-types/v10';
import type { APIMessage, RESTPostAPIChannelMessageJSONBody } from 'discord-api-types/v10';
import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type {
  ChannelMessageAdapter,
  MessageContext,
  OutboundPayload,
} from '../../core/outbound.ts';
import type { PlaceContext, SendContext, SendResult } from '../../core/outbound.ts';
import {
  orWithoutAttachments,
  readAttachments,
  type LinkedFile,
} from '../../adapter-kit/attachments.ts';
import { readChannelData, type ChatChannelData } from '../../adapter-kit/channel-data.ts';
import { messageIdOf } from '../../messages/press-id.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { DiscordRefusal, snowflake, type DiscordClient } from './client.ts';
import type { DiscordSettings } from './config.ts';

type Body = RESTPostAPIChannelMessageJSONBody;

const MAX_TEXT = 2000;

/** Discord reads mentions anew at each edit, and a request that is silent on them allows all. */
const INERT: Body['allowed_mentions'] = { parse: [], replied_user: false };
const LIVE: Body['allowed_mentions'] = {
  parse: Object.values(AllowedMentionsTypes),
  replied_user: true,
};

function channelPath({ to, threadId }: PlaceContext): string {
  return `/channels/${snowflake(threadId ?? to)}`;
}

function messagePath(context: MessageContext): string {
  return `${channelPath(context)}/messages/${snowflake(messageIdOf(context.messageId))}`;
}

function isGone(error: unknown): boolean {
  return error instanceof DiscordRefusal && error.reason === RESTJSONErrorCodes.UnknownMessage;
}

function toComponents(buttons: ChatChannelData['buttons'] = []): NonNullable<Body['components']> {
  const rows = buttons.filter((row) => row.length > 0);
  const all = rows.flat();
  const fits =
    [rows, ...rows].every(({ length }) => length <= 5) &&
    all.every(({ label, value }) => label.length <= 80 && value.length <= 100) &&
    new Set(all.map(({ value }) => value)).size === all.length;
  if (!fits) {
    throw new PlatformMessageRejectedError(
      'Discord takes 5 rows of 5 buttons, with labels of up to 80 characters and distinct values of up to 100. Use fewer or shorter ones.',
    );
  }
  return rows.map((row) => ({
    type: ComponentType.ActionRow,
    components: row.map(({ label, value }) => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label,
      custom_id: value,
    })),
  }));
}

/** Each send's idempotency key is its nonce, so a repeat gives back the first message. */
export function createOutbound(
  { config, logger }: AdapterContext<DiscordSettings>,
  client: DiscordClient,
): ChannelMessageAdapter<DiscordSettings> {
  async function post(
    context: SendContext,
    { buttons, mentions }: ChatChannelData,
    links: LinkedFile[],
    uploads: File[] = [],
  ): Promise<SendResult> {
    const { text, idempotencyKey, threadId, replyToId, silent, signal } = context;
    const components = toComponents(buttons);
    if (text.trim() === '' && components.length + links.length + uploads.length === 0)
      return { outcome: 'not_sent' };
    const body: Body = {
      content: text,
      nonce: idempotencyKey,
      enforce_nonce: true,
      allowed_mentions: mentions ? LIVE : INERT,
      flags: silent ? MessageFlags.SuppressNotifications : undefined,
      message_reference: replyToId
        ? { message_id: snowflake(messageIdOf(replyToId)), fail_if_not_exists: false }
        : undefined,
      components,
      embeds: links.map(({ url, name, isImage }) =>
        isImage ? { image: { url } } : { title: name, url },
      ),
      attachments: uploads.map(({ name }, id) => ({ id, filename: name })),
    };
    const path = `${channelPath(context)}/messages`;
    const sent = await client
      .request<APIMessage | undefined>('POST', path, { body, files: uploads, signal })
      .catch((error: unknown) => {
        // A missing quote is allowed, so the unknown message is the one that bore this nonce.
        if (isGone(error)) return 'deleted' as const;
        throw error;
      });
    if (sent === 'deleted') return { outcome: 'not_sent' };
    if (!sent?.id) throw new Error('The answer names no message. Check baseUrl.');
    const receipt = createMessageReceiptFromOutboundResults({
      results: [{ messageId: sent.id }],
      threadId,
      replyToId,
      sentAt: Date.parse(sent.timestamp) || undefined,
    });
    return { receipt };
  }

  async function send(context: SendContext, payload: OutboundPayload = {}): Promise<SendResult> {
    const data = readChannelData(payload.channelData);
    const { links, uploads } = await readAttachments(payload.mediaUrls ?? []);
    const text = [context.text, ...links.map(({ url }) => url)].filter(Boolean).join('\n');
    const hasMore = text.trim() !== '' || data.buttons?.flat().length;
    // Links for which the text has no room stay embeds.
    const sendWithout = (): Promise<SendResult> =>
      text.length <= MAX_TEXT ? post({ ...context, text }, data, []) : post(context, data, links);
    return orWithoutAttachments(
      post(context, data, links, uploads),
      hasMore && links.length + uploads.length > 0 ? sendWithout : undefined,
      logger,
    );
  }

  return {
    id: 'discord',
    limits: {
      // Discord counts characters. UTF-16 units are never fewer, however it counts them.
      text: { max: MAX_TEXT, unit: 'utf16' },
      maxAttachments: 10,
      // A bot may make 50 requests a second. Each channel's own limit comes with the answers.
      pace: { overallMs: 20 },
      // Edits have buckets of their own, so a spent one must not hold back posts.
      editPace: { overallMs: 40 },
    },
    send: {
      text: (context) => send(context),
      media: (context) => send(context, { mediaUrls: [context.mediaUrl] }),
      payload: (context) => send(context, context.payload),
    },
    async edit(context) {
      const body = { content: context.text, allowed_mentions: INERT };
      await client.request('PATCH', messagePath(context), { body, signal: context.signal });
    },
    async delete(context) {
      try {
        await client.request('DELETE', messagePath(context), { signal: context.signal });
      } catch (error) {
        if (!isGone(error)) throw error;
      }
    },
    actions: {
      async react(context) {
        // A custom emoji stands in a message's text as <:name:id>.
        const emoji = context.emoji.replace(/^<a?:(\w+:\d+)>$/, '$1');
        if (/^\.*$/.test(emoji)) throw new PlatformMessageRejectedError('Give an emoji.');
        const path = `${messagePath(context)}/reactions/${encodeURIComponent(emoji)}/@me`;
        await client.request('PUT', path, { signal: context.signal });
      },
      async typing(context) {
        await client.request('POST', `${channelPath(context)}/typing`, { signal: context.signal });
      },
    },
    live: {
      capabilities: { draftPreview: true, previewFinalization: true },
      finalizer: { capabilities: { finalEdit: true, normalFallback: true } },
    },
    durableFinal: {
      idempotencyWindowMs: config.nonceWindowMs,
      capabilities: {
        text: true,
        media: true,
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
