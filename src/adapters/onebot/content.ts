/** Quotes, forwards and media, at one call each. Nesting and budgets are the runtime's work. */
import { z } from 'zod';
import { createContentPort, tooLarge } from '../../adapter-kit/content.ts';
import type {
  ContentFailure,
  EndpointContentPort,
  ForwardEntry,
  MediaRef,
} from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import type { OneBotClient } from './client.ts';
import { isMissing, isUnsupported } from './error.ts';
import { hasRkey, withoutRkeys } from './rkey.ts';
import { isWebAddress, MAX_MEDIA_BYTES, normalise, toAuthor } from './segments.ts';
import { wireId, wireMessage, wireSender } from './segments.ts';

const storedMessage = z.object({
  time: z.number(),
  message_type: z.string().optional(),
  group_id: wireId.nullish(),
  sender: wireSender,
  message: wireMessage,
});

/** The standard wraps each entry in a `node`, with the sender inline. NapCat lists messages. */
const forwardEntry = z.preprocess(
  (given) => {
    const { type, data } = Object(given);
    const entry = Object(type === 'node' ? data : given);
    return { sender: entry, ...entry, message: entry.content ?? entry.message };
  },
  z.object({ sender: wireSender, time: z.number().nullish(), message: wireMessage }),
);
const forwardEntries = z.array(forwardEntry).min(1);

const image = z.object({
  file: z.string(),
  url: z.unknown().optional(),
  base64: z.unknown().optional(),
});
const base64 = z.base64().min(1);

const OTHER_CHAT: ContentFailure = { status: 'not_found', code: 'message_not_in_conversation' };
const UNREACHABLE: ContentFailure = {
  status: 'unsupported',
  code: 'media_not_retrievable',
  message:
    "The server gave only a path on its own disk, or an address with a credential in it. To get the bytes, turn on enableLocalFile2Url in NapCat's OneBot settings.",
};

const TOO_LARGE = tooLarge(
  `The file has more than ${MAX_MEDIA_BYTES} bytes, which is all that the connection carries at once.`,
);

/** Only an address without a credential, or the bytes, are of use to a handler. */
function toUsable(media: MediaRef, known: Record<string, unknown>): MediaRef | ContentFailure {
  if (isWebAddress(known.url) && !hasRkey(known.url))
    return { ...media, kind: 'url', value: known.url };
  const value = base64.safeParse(known.base64).data;
  return value ? { ...media, kind: 'base64', value } : UNREACHABLE;
}

function toFailure(error: unknown, signal: AbortSignal): ContentFailure {
  if (signal.aborted) return { status: 'expired', code: 'aborted' };
  if (error instanceof z.ZodError) return { status: 'failed', code: 'unrecognised_response' };
  const message = messageOf(error);
  if (isUnsupported(error)) return { status: 'unsupported', code: 'action_unsupported', message };
  if (isMissing(error)) return { status: 'not_found', code: 'content_not_found', message };
  return { status: 'failed', code: 'lookup_failed', message };
}

export function createContent(client: OneBotClient): EndpointContentPort {
  /** NapCat can send an inner forward along with the outer, which saves asking for it. */
  function toEntries(given: unknown, depth: number): ForwardEntry[] {
    return forwardEntries.parse(given).map(({ sender, time, message }) => ({
      actor: toAuthor(sender),
      timestamp: time ? time * 1000 : undefined,
      segments: message.map((segment) => {
        const { type, data } = normalise(segment, client.selfId);
        const { content } = segment.data;
        const isInline = type === 'forward' && Array.isArray(content) && content.length > 0;
        return {
          type,
          data: isInline && depth > 0 ? { ...data, entries: toEntries(content, depth - 1) } : data,
        };
      }),
    }));
  }

  return createContentPort({
    async message(ref, signal) {
      const { conversation } = ref;
      const found = storedMessage.parse(
        withoutRkeys(await client.call('get_msg', { message_id: ref.id }, { signal })),
      );
      // Ids collide, and the answer must not be a message from some other chat.
      const isSameChat =
        (found.message_type ?? conversation.kind) === conversation.kind &&
        (conversation.kind === 'group'
          ? (found.group_id ?? conversation.id) === conversation.id
          : [conversation.id, client.selfId].includes(found.sender.user_id ?? conversation.id));
      if (!isSameChat) return OTHER_CHAT;

      const segments = found.message.map((segment) => normalise(segment, client.selfId));
      const quoted = segments.find(({ type }) => type === 'reply')?.data.id;
      return {
        ref,
        actor: toAuthor(found.sender),
        segments,
        timestamp: found.time * 1000,
        replyTo: typeof quoted === 'string' ? { conversation, id: quoted } : undefined,
      };
    },
    async forward(id, { signal, maxDepth }) {
      const data = await client.call('get_forward_msg', { id }, { signal });
      return toEntries(withoutRkeys(data?.messages ?? data?.message), maxDepth);
    },
    async file(media, signal) {
      if ((media.size ?? 0) > MAX_MEDIA_BYTES) return TOO_LARGE;
      const found = await client.call('get_image', { file: media.value }, { signal });
      return toUsable(media, image.parse(found));
    },
    otherMedia: (media) => toUsable(media, { [media.kind]: media.value }),
    toFailure,
  });
}
