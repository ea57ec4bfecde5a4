import { AllowedMentionsTypes, MessageFlags } from 'discord-api-types/v10';
import type { APIMessage, RESTPostAPIChannelMessageJSONBody } from 'discord-api-types/v10';
import { orWithoutAttachments, readExtras, type Extras } from '../../adapter-kit/attachments.ts';
import { accepted, sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import { ignoreRefusal, isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import type { OutboundPayload, SendContext, SendResult } from '../../core/outbound.ts';
import { GONE, type Answers } from './answers.ts';
import { BUTTON_LIMITS, findProblem, toComponents } from './buttons.ts';
import { channelPath, messageIdOf, messagePath, NO_MENTIONS, snowflake } from './client.ts';
import type { DiscordClient } from './client.ts';
import type { DiscordContext } from './config.ts';
import { wantsEphemeral } from './ephemeral.ts';
import { markdown } from './render.ts';

type Body = RESTPostAPIChannelMessageJSONBody;

const MAX_TEXT = 2000;
const ALL_MENTIONS: Body['allowed_mentions'] = {
  parse: Object.values(AllowedMentionsTypes),
  replied_user: true,
};

/** Each send's idempotency key is its nonce, so a repeat gives back the first message. */
export function createOutbound(
  { config, logger }: DiscordContext,
  client: DiscordClient,
  answers: Answers,
): ChannelMessageAdapter {
  async function post(
    context: SendContext,
    extras: Extras & { isEphemeral: boolean },
  ): Promise<SendResult> {
    const { buttons, mentions, links, uploads: files } = extras;
    const { text, idempotencyKey, threadId, replyToId, silent, signal } = context;
    const components = toComponents(buttons);
    if (text.trim() === '' && components.length + links.length + files.length === 0)
      return { outcome: 'not_sent' };
    const body: Body = {
      content: text,
      nonce: idempotencyKey,
      enforce_nonce: true,
      allowed_mentions: mentions ? ALL_MENTIONS : NO_MENTIONS,
      flags: silent ? MessageFlags.SuppressNotifications : undefined,
      message_reference: replyToId
        ? { message_id: snowflake(messageIdOf(replyToId)), fail_if_not_exists: false }
        : undefined,
      components,
      embeds: links.map(({ url, name, isImage }) =>
        isImage ? { image: { url } } : { title: name, url },
      ),
      attachments: files.map(({ name }, id) => ({ id, filename: name })),
    };
    const toResult = (sent: APIMessage): SendResult =>
      accepted([sent.id], { threadId, replyToId, sentAt: Date.parse(sent.timestamp) || undefined });
    if (extras.isEphemeral) return toResult(await answers.whisper(context, body, files));
    const path = `${channelPath(context)}/messages`;
    try {
      const sent =
        (await answers.answer(context, body, files)) ??
        (await client.request<APIMessage>('POST', path, { body, files, signal }));
      if (!sent?.id) throw new Error('The answer names no message. Check baseUrl.');
      return toResult(sent);
    } catch (error) {
      // A missing quote is allowed, so the unknown message is an earlier send with this nonce.
      if (isRefusal(error, GONE)) return { outcome: 'not_sent' };
      throw error;
    }
  }

  async function postPayload(context: SendContext, payload: OutboundPayload): Promise<SendResult> {
    const extras = {
      ...(await readExtras(payload, context.mediaTypes, 'ephemeral')),
      isEphemeral: wantsEphemeral(payload.channelData),
    };
    const { buttons, links, uploads } = extras;
    const text = [context.text, ...links.map(({ url }) => url)].filter(Boolean).join('\n');
    const hasMore = text.trim() !== '' || buttons?.flat().length;
    // Links for which the text has no room stay embeds.
    const sendWithout = (): Promise<SendResult> =>
      text.length <= MAX_TEXT
        ? post({ ...context, text }, { ...extras, links: [], uploads: [] })
        : post(context, { ...extras, uploads: [] });
    const fallback = hasMore && links.length + uploads.length > 0 ? sendWithout : undefined;
    return orWithoutAttachments(post(context, extras), fallback, logger);
  }

  async function send(context: SendContext, payload: OutboundPayload): Promise<SendResult> {
    try {
      return await postPayload(context, payload);
    } catch (error) {
      const isFinal = error instanceof PlatformMessageRejectedError && !error.retryable;
      if (isFinal) await answers.giveUp(context);
      throw error;
    }
  }

  const features = { honours: ['silent', 'replyTo', 'thread'], acknowledges: true } as const;
  return withCapabilities(features, {
    id: 'discord',
    limits: {
      // Discord counts characters. UTF-16 units are never fewer, however it counts them.
      text: { max: MAX_TEXT, unit: 'utf16' },
      maxAttachments: 10,
      // A bot may make 50 requests a second. Each channel's own limit comes with the answers.
      pace: { overallMs: 20 },
      // Edits have buckets of their own, so an exhausted one must not hold back posts.
      editPace: { overallMs: 40 },
    },
    send: sendMethods(send),
    markdown,
    async edit(context) {
      const { text: content, buttons } = context;
      const components = buttons && toComponents(buttons);
      await answers.edit(context, { content, components, allowed_mentions: NO_MENTIONS });
    },
    delete: (context) => answers.delete(context),
    actions: {
      async react(context) {
        // A custom emoji is written in a message's text as <:name:id>.
        const emoji = context.emoji.replace(/^<a?:(\w+:\d+)>$/, '$1');
        if (/^\.*$/.test(emoji)) throw new PlatformMessageRejectedError('Give an emoji.');
        const messageId = await answers.reactionTarget(context, emoji);
        const path = `${messagePath({ ...context, messageId })}/reactions/${encodeURIComponent(emoji)}/@me`;
        await client.request('PUT', path, { signal: context.signal });
      },
      async typing(context) {
        await client.request('POST', `${channelPath(context)}/typing`, { signal: context.signal });
      },
      dismiss: (context) => answers.dismiss(context),
    },
    buttons: {
      limits: BUTTON_LIMITS,
      hasLinks: true,
      findProblem,
      async remove(context) {
        // An edit leaves alone each field that it does not name.
        const body = { components: [], allowed_mentions: NO_MENTIONS };
        await answers.edit(context, body).catch(ignoreRefusal(GONE));
      },
    },
    durableFinal: { idempotencyWindowMs: config.nonceWindowMs },
  });
}
