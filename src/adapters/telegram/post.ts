/** Addresses a new message of any kind to its chat, topic and receiver. */
import type { Message, Opts } from '@grammyjs/types';
import { accepted } from '../../adapter-kit/outbound.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { answerOf, isBadRequest } from './answer.ts';
import type { EphemeralPrompts } from './ephemeral.ts';
import { idOf, locate, movedId, parseEphemeralId, type EphemeralId } from './message-id.ts';
import { isDirectMessages, parseThreadId } from './thread.ts';

/** The parameters that every kind of send shares. */
export type Envelope = Pick<
  Opts<Blob>['sendMessage'],
  | 'chat_id'
  | 'message_thread_id'
  | 'direct_messages_topic_id'
  | 'ephemeral_message_parameters'
  | 'reply_parameters'
  | 'disable_notification'
> & {
  /** Bot API 10.2 knows the receiver only by this name, and without it would post in public. */
  receiver_user_id?: number;
};

type Call = (envelope: Envelope) => Promise<Message>;

export interface Poster {
  post: (context: SendContext, call: Call) => Promise<SendResult>;
  /** The id that the chat has now. */
  chatOf: (to: string) => string;
}

/** The only user who may see a send, if it answers an ephemeral message. */
export function receiverOf({ threadId, replyToId }: SendContext): number | undefined {
  return parseThreadId(threadId).receiver ?? parseEphemeralId(replyToId)?.user;
}

function inAnswerTo(envelope: Envelope, { number, press }: EphemeralId): Envelope {
  if (press === undefined)
    return { ...envelope, reply_parameters: { ephemeral_message_id: number } };
  const parameters = { ...envelope.ephemeral_message_parameters!, callback_query_id: press };
  return { ...envelope, ephemeral_message_parameters: parameters };
}

/** An answer that is refused may only be late, and an administrator can then still send it unprompted. */
async function postEphemeral(
  place: Envelope,
  receiver_user_id: number,
  prompt: EphemeralId | undefined,
  call: Call,
): Promise<Message> {
  const envelope = {
    ...place,
    receiver_user_id,
    ephemeral_message_parameters: { receiver_user_id },
  };
  try {
    if (prompt) return await call(inAnswerTo(envelope, prompt));
  } catch (error) {
    if (!isBadRequest(error)) throw error;
  }
  return call(envelope).catch((error: unknown) => {
    if (!isBadRequest(error)) throw error;
    throw new PlatformMessageRejectedError(
      `${error.message} Only an administrator can answer an ephemeral message after 15 seconds. Answer sooner, or make the bot one.`,
    );
  });
}

export function createPoster(prompts: EphemeralPrompts): Poster {
  /** Groups that became supergroups. Telegram gives the new id at every send to the old one. */
  const moved = new Map<string, string>();
  const chatOf = (to: string): string => moved.get(to) ?? to;

  async function post(context: SendContext, call: Call): Promise<SendResult> {
    const { to, threadId, replyToId = '', silent } = context;
    const chat = chatOf(to);
    const { topic } = parseThreadId(threadId);
    const receiver = receiverOf(context);
    const prompt = parseEphemeralId(replyToId) ?? prompts.latest(to, threadId);
    const { chat_id: quotedIn, message_id } = locate(replyToId, to);
    const canQuote = message_id > 0 && quotedIn === chat;
    const envelope: Envelope = {
      chat_id: chat,
      [isDirectMessages(context) ? 'direct_messages_topic_id' : 'message_thread_id']: topic,
      reply_parameters: canQuote ? { message_id, allow_sending_without_reply: true } : undefined,
      disable_notification: silent,
    };
    try {
      const sent = await (receiver === undefined
        ? call(envelope)
        : postEphemeral(envelope, receiver, prompt, call));
      const messageId =
        chat === to || receiver !== undefined
          ? idOf(sent, receiver)
          : movedId(sent.message_id, chat);
      return accepted([messageId], {
        threadId,
        replyToId: canQuote ? replyToId : undefined,
        sentAt: sent.date * 1000 || undefined,
      });
    } catch (error) {
      const movedTo = answerOf(error)?.parameters?.migrate_to_chat_id;
      if (!movedTo || moved.get(to) === String(movedTo)) throw error;
      moved.set(to, String(movedTo));
      throw new PlatformMessageRejectedError(`The group is now ${movedTo}.`, {
        retryable: true,
        retryAfterMs: 0,
      });
    }
  }

  return { post, chatOf };
}
