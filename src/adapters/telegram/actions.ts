/** Edits, deletions, reactions, typing and the removal of buttons. */
import type { Opts } from '@grammyjs/types';
import { ignoreRefusal, isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageContext } from '../../core/outbound.ts';
import { isChatless } from './chat-id.ts';
import type { TelegramClient } from './client.ts';
import { botIdOf, type TelegramSettings } from './config.ts';
import { format, styleOf } from './formatting.ts';
import { BUTTON_LIMITS, findProblem, toKeyboard } from './keyboard.ts';
import { locate, parseEphemeralId } from './message-id.ts';
import type { Poster } from './post.ts';
import { toReaction } from './reaction.ts';
import { isDirectMessages, parseThreadId } from './thread.ts';

type EphemeralTarget = Opts<Blob>['deleteEphemeralMessage'];

export function createActions(
  config: TelegramSettings,
  client: TelegramClient,
  poster: Poster,
): Pick<ChannelMessageAdapter, 'edit' | 'delete' | 'actions' | 'buttons'> {
  const botId = Number(botIdOf(config));

  function locateEphemeral({ to, messageId }: MessageContext): EphemeralTarget | undefined {
    const id = parseEphemeralId(messageId);
    if (!id) return undefined;
    const receiver_user_id = id.isFromUser ? botId : id.user;
    return { chat_id: poster.chatOf(to), receiver_user_id, ephemeral_message_id: id.number };
  }

  function removeButtons(context: MessageContext): Promise<unknown> {
    const ephemeral = locateEphemeral(context);
    const target = ephemeral ?? locate(context.messageId, context.to);
    const method = ephemeral ? 'editEphemeralMessageReplyMarkup' : 'editMessageReplyMarkup';
    return client
      .call(method, { ...target, reply_markup: { inline_keyboard: [] } }, context.signal)
      .catch(ignoreRefusal({ description: /message is not modified|message to edit not found/ }));
  }

  return {
    buttons: config.updates.includes('callback_query')
      ? { limits: BUTTON_LIMITS, hasLinks: true, findProblem, remove: removeButtons }
      : undefined,
    edit(context) {
      const { signal, buttons, formatting, plain } = context;
      const ephemeral = locateEphemeral(context);
      const target = ephemeral ?? locate(context.messageId, context.to);
      const { text, entities } = format(context.text, styleOf(formatting, plain));
      // An edit that names no buttons removes them.
      const reply_markup = toKeyboard(buttons, parseThreadId(context.threadId).topic);
      const asText = { ...target, text, entities, reply_markup };
      const asCaption = { ...target, caption: text, caption_entities: entities, reply_markup };
      return client
        .call(ephemeral ? 'editEphemeralMessageText' : 'editMessageText', asText, signal)
        .catch((error: unknown) => {
          if (!isRefusal(error, { description: /no text in the message/ })) throw error;
          const method = ephemeral ? 'editEphemeralMessageCaption' : 'editMessageCaption';
          return client.call(method, asCaption, signal);
        })
        .catch(ignoreRefusal({ description: /message is not modified/ }));
    },
    delete(context) {
      const ephemeral = locateEphemeral(context);
      const target = ephemeral ?? locate(context.messageId, context.to);
      return client
        .call(ephemeral ? 'deleteEphemeralMessage' : 'deleteMessage', target, context.signal)
        .catch(ignoreRefusal({ description: /message to delete not found/ }));
    },
    actions: {
      async react({ to, messageId, emoji, signal }) {
        if (parseEphemeralId(messageId)) {
          throw new PlatformMessageRejectedError(
            'Telegram has no reactions to ephemeral messages. Reply instead.',
          );
        }
        const reaction = [toReaction(emoji)];
        return client.call('setMessageReaction', { ...locate(messageId, to), reaction }, signal);
      },
      async typing(context) {
        const { topic, receiver } = parseThreadId(context.threadId);
        // The whole group would see it, and a channel's direct messages have no typing indicator.
        if (receiver !== undefined || isDirectMessages(context) || isChatless(context.to)) return;
        const place = { chat_id: poster.chatOf(context.to), message_thread_id: topic };
        await client.call('sendChatAction', { ...place, action: 'typing' }, context.signal);
      },
    },
  };
}
