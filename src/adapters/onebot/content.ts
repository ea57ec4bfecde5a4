/** Quotes, forwards and media, at one call each. Nesting and budgets are the runtime's work. */
import { z } from 'zod';
import { createContentPort } from '../../adapter-kit/content.ts';
import type {
  ContentFailure,
  EndpointContentPort,
  ForwardEntry,
  MediaRef,
} from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import type { Conversation } from '../../core/message.ts';
import type { OneBotClient } from './client.ts';
import type { OneBotContext } from './config.ts';
import { isMissing, isUnsupported } from './error.ts';
import { createMediaLookup, type FindAddress } from './media.ts';
import { withoutRkeys } from './rkey.ts';
import { normalise, normaliseMessage, toAuthor } from './segments.ts';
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

const OTHER_CHAT: ContentFailure = { status: 'not_found', code: 'message_not_in_conversation' };

/** Ids collide, and an answer must not be a message from some other chat. */
function isIn(
  { kind, id }: Conversation,
  found: z.output<typeof storedMessage>,
  selfId: string | undefined,
): boolean {
  if ((found.message_type ?? kind) !== kind) return false;
  return kind === 'group'
    ? (found.group_id ?? id) === id
    : [id, selfId].includes(found.sender.user_id ?? id);
}

function toFailure(error: unknown, signal: AbortSignal): ContentFailure {
  if (signal.aborted) return { status: 'expired', code: 'aborted' };
  if (error instanceof z.ZodError) return { status: 'failed', code: 'unrecognised_response' };
  const message = messageOf(error);
  if (isUnsupported(error)) return { status: 'unsupported', code: 'action_unsupported', message };
  if (isMissing(error)) return { status: 'not_found', code: 'content_not_found', message };
  return { status: 'failed', code: 'lookup_failed', message };
}

export function createContent(context: OneBotContext, client: OneBotClient): EndpointContentPort {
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

  const lookups = {
    async message(ref, signal) {
      const { conversation } = ref;
      const found = storedMessage.parse(
        withoutRkeys(await client.call('get_msg', { message_id: ref.id }, { signal })),
      );
      if (!isIn(conversation, found, client.selfId)) return OTHER_CHAT;

      const segments = normaliseMessage(ref.id, found.message, client.selfId);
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
    toFailure,
  } satisfies Partial<Parameters<typeof createContentPort>[0]>;

  const lookUpMedia = createMediaLookup(context, client);
  return {
    resolve(reference, options) {
      const { conversation } = reference.kind === 'message' ? reference.message : reference;
      const findAddress: FindAddress = async (message_id, index) => {
        const found = storedMessage.parse(await client.call('get_msg', { message_id }, options));
        return isIn(conversation, found, client.selfId) && found.message[index]?.data.url;
      };
      const file = (media: MediaRef): Promise<MediaRef | ContentFailure> =>
        lookUpMedia(media, options, findAddress);
      return createContentPort({ ...lookups, file, otherMedia: file }).resolve(reference, options);
    },
  };
}
