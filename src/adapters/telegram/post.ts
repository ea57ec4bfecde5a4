/** Addresses a new message of any kind to its chat, topic and receiver. */
import type { Message, Opts } from '@grammyjs/types';
import { accepted } from '../../adapter-kit/outbound.ts';
import { Recent } from '../../adapter-kit/recent.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { answerOf, isBadRequest } from './answer.ts';
import { isChatless } from './chat-id.ts';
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

export class Poster {
  /** Groups that became supergroups. Telegram gives the new id at every send to the old one. */
  readonly #moved = new Map<string, string>();
  /** The latest ephemeral message or press of each thread. */
  readonly #prompts = new Recent<EphemeralId>();

  /** The id that the chat has now. */
  chatOf(to: string): string {
    return this.#moved.get(to) ?? to;
  }

  /** A bot that is no administrator may send an ephemeral message only in answer to a recent one, or to a press. */
  recordPrompt({ id, conversation }: InboundMessage): void {
    const prompt = parseEphemeralId(id);
    if (prompt) this.#prompts.set(`${conversation.id}/${conversation.threadId}`, prompt);
  }

  async post(context: SendContext, call: Call): Promise<SendResult> {
    const { to, threadId, replyToId = '', silent } = context;
    if (isChatless(to)) {
      throw new PlatformMessageRejectedError(
        `The conversation ${to} is no chat that the bot can post in. Use turn.sendTo with a chat's id, or answer through turn.client.`,
      );
    }
    const chat = this.chatOf(to);
    const { topic } = parseThreadId(threadId);
    const receiver = receiverOf(context);
    const prompt = parseEphemeralId(replyToId) ?? this.#prompts.get(`${to}/${threadId}`);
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
      if (!movedTo || this.#moved.get(to) === String(movedTo)) throw error;
      this.#moved.set(to, String(movedTo));
      throw new PlatformMessageRejectedError(`The group is now ${movedTo}.`, {
        retryable: true,
        retryAfterMs: 0,
      });
    }
  }
}
