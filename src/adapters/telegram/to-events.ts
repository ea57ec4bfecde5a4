/** Updates that are no message, press, join or leave, as the events that `onEvent` receives. */
import type { Chat, Message, MessageReactionUpdated, Update, User } from '@grammyjs/types';
import { digestOf } from '../../adapter-kit/digest.ts';
import type { ChatEventDetails, InboundEvent } from '../../core/message.ts';
import type { Identity } from './addressee.ts';
import { toChatlessId } from './chat-id.ts';
import type { UpdateKind as Kind } from './config.ts';
import { idOf, isEphemeral } from './message-id.ts';
import { authorOf, conversationOf, wholeChat, type Place } from './origin.ts';
import { toEmoji } from './reaction.ts';
import { toEventThreadId } from './thread.ts';
import { isEdit, kindOfContent, messageIn } from './update-kind.ts';

type Body<Name extends Kind> = NonNullable<Update[Name]>;

interface Origin {
  conversation: Place;
  by?: User | Chat | undefined;
  /** Epoch seconds. */
  date?: number | undefined;
  /** Telegram's own id for what happened, if it has one. */
  id?: string | undefined;
}

/** A thread of a person's private chat, so that the event waits for none of its turns, yet can be replied to. */
function beside(chat: number, ...names: (string | number)[]): Place {
  return { kind: 'private', id: String(chat), threadId: toEventThreadId(...names) };
}

function chatless(...parts: Parameters<typeof toChatlessId>): Place {
  return { kind: 'channel', id: toChatlessId(...parts) };
}

function ofMessage(message: Message): Origin {
  const { from, sender_chat, date, edit_date } = message;
  const user = isEphemeral(message) ? from?.id : undefined;
  return {
    conversation: conversationOf(message, user),
    by: sender_chat ?? from,
    date: edit_date ?? date,
    id: edit_date === undefined ? `${idOf(message, user)}/${date}` : undefined,
  };
}

/** The chat is the business's own. The bot's chat with the same person has the same id. */
function ofBusinessMessage(message: Message): Origin {
  const conversation = chatless('business', message.business_connection_id!, message.chat.id);
  return { ...ofMessage(message), conversation };
}

/** Each query has a thread to itself, since it must be answered within seconds. */
function ofQuery({ id, from }: { id: string; from: User }, kind: Kind): Origin {
  return { conversation: beside(from.id, kind, id), by: from, id };
}

function ofPerson(user: User, kind: Kind): Origin {
  return { conversation: beside(user.id, kind), by: user };
}

function ofChat({ chat, from, date }: { chat: Chat; from?: User; date?: number }): Origin {
  return { conversation: wholeChat(chat), by: from, date };
}

const ORIGINS: { [Name in Kind]: (body: Body<Name>, kind: Name) => Origin } = {
  message: ofMessage,
  edited_message: ofMessage,
  channel_post: ofMessage,
  edited_channel_post: ofMessage,

  message_reaction: (body) => ({ ...ofChat(body), by: body.actor_chat ?? body.user }),
  message_reaction_count: ofChat,
  my_chat_member: ofChat,
  chat_member: ofChat,
  chat_boost: ofChat,
  removed_chat_boost: ofChat,

  callback_query: ofQuery,
  inline_query: ofQuery,
  shipping_query: ofQuery,
  pre_checkout_query: ofQuery,
  chat_join_request: (request, kind) => ({
    ...ofChat(request),
    conversation: beside(request.user_chat_id, kind, request.chat.id),
  }),
  stopped_message_generation: ({ chat }, kind) => ({ conversation: beside(chat.id, kind) }),

  chosen_inline_result: ({ from }, kind) => ofPerson(from, kind),
  purchased_paid_media: ({ from }, kind) => ofPerson(from, kind),
  subscription: ({ user }, kind) => ofPerson(user, kind),
  managed_bot: ({ user }, kind) => ofPerson(user, kind),
  business_connection: ({ user }, kind) => ofPerson(user, kind),

  poll: ({ id }) => ({ conversation: chatless('poll', id) }),
  poll_answer: ({ poll_id, voter_chat, user }) => ({
    conversation: chatless('poll', poll_id),
    by: voter_chat ?? user,
  }),
  business_message: ofBusinessMessage,
  edited_business_message: ofBusinessMessage,
  deleted_business_messages: ({ business_connection_id, chat }) => ({
    conversation: chatless('business', business_connection_id, chat.id),
  }),
  guest_message: (message) => ({
    ...ofMessage(message),
    conversation: chatless('guest', message.guest_query_id!),
  }),
};

function originOf<Name extends Kind>(update: Update, kind: Name): Origin {
  return ORIGINS[kind](update[kind]!, kind);
}

/** Telegram gives all of a person's reactions to a message, before and after. */
function changedReactions(updated: MessageReactionUpdated): ChatEventDetails[] {
  const target = { id: String(updated.message_id) };
  const before = updated.old_reaction.map(toEmoji);
  const after = updated.new_reaction.map(toEmoji);
  const onlyIn = (these: string[], others: string[], added: boolean): ChatEventDetails[] =>
    these
      .filter((emoji) => !others.includes(emoji))
      .map((emoji) => ({ kind: 'reaction', emoji, added, target }));
  return [...onlyIn(before, after, false), ...onlyIn(after, before, true)];
}

function detailsOf(update: Update, kind: Kind, me: Identity): ChatEventDetails[] {
  const { message_reaction: reaction, deleted_business_messages: deleted } = update;
  if (reaction) return reaction.user?.id === me.id ? [] : changedReactions(reaction);
  if (deleted)
    return deleted.message_ids.map((id) => ({ kind: 'delete', target: { id: String(id) } }));
  const posted = isEdit(update) ? undefined : messageIn(update);
  return [{ kind: 'platform', name: (posted && kindOfContent(posted)) ?? kind }];
}

/** `kind` is the field of `update` that is set. */
export function toEvents(update: Update, kind: Kind, me: Identity): InboundEvent[] {
  // A redelivery has the same update id and content. Ids can restart, so the id alone would not do.
  const { conversation, by, date, id = digestOf(update) } = originOf(update, kind);
  const timestamp = date ? date * 1000 : undefined;
  return detailsOf(update, kind, me).map((details, index) => ({
    ...details,
    id: `${id}/${index}`,
    conversation,
    author: authorOf(by),
    timestamp,
    raw: update,
  }));
}
