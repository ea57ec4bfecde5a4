/** Stores one update, whether it came from a poll or a webhook. */
import type { CallbackQuery, Update } from '@grammyjs/types';
import { createIntake } from '../../adapter-kit/inbound.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundEvent, InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { QUESTION_VALUE_PREFIX } from '../../messages/press-id.ts';
import type { Identity } from './addressee.ts';
import type { BotLoops } from './bot-loops.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramContext } from './config.ts';
import { Memberships } from './membership.ts';
import type { Poster } from './post.ts';
import { toEvents } from './to-events.ts';
import { toMessage } from './to-message.ts';
import { isFromBot, kindOfUpdate, messageIn } from './update-kind.ts';

const ANSWER_TIMEOUT_MS = 10_000;

/** Nothing resumes from this cursor. Moving it keeps a poll's later updates behind a refused one. */
export const CURSOR_KEY = 'update';

export function isUpdate(value: unknown): value is Update {
  return Number.isSafeInteger(Object(value).update_id);
}

export function createInbound(
  context: TelegramContext,
  client: TelegramClient,
  loops: BotLoops,
  poster: Poster,
  me: Identity,
): (frame: Frame) => Promise<void> {
  const { config, logger } = context;
  const memberships = new Memberships(me);
  const intake = createIntake(context, {
    redelivers: true,
    // Logged as an error, since the update is confirmed and Telegram then discards it.
    onUnreadable(error, fields) {
      const details = { ...fields, error: messageOf(error) };
      logger.error('An update cannot be read, and is skipped', details);
    },
  });

  function mayStartTurn(update: Update, chat: string): boolean {
    if (!isFromBot(update)) {
      loops.recordPerson(chat);
      return true;
    }
    if (config.hearBots === false)
      intake.skip('Messages from bots are confirmed and start no turn. See "hearBots".');
    return config.hearBots ?? loops.allowsBot(chat);
  }

  function read(update: Update): InboundMessage | InboundEvent[] | undefined {
    const kind = config.updates.find((wanted) => wanted in update);
    if (!kind) {
      return intake.skip('Updates of this kind are confirmed and start no turn. See "updates".', {
        kind: kindOfUpdate(update),
      });
    }
    const { chat, migrate_to_chat_id: movedTo } = update.message ?? {};
    if (movedTo) {
      logger.warn('A group has a new id, under which its state starts afresh', {
        from: chat?.id,
        to: movedTo,
      });
    }
    const message = toMessage(update, me);
    if (message) return mayStartTurn(update, message.conversation.id) ? message : undefined;
    const joinsOrLeaves = memberships.read(update);
    if (joinsOrLeaves) return joinsOrLeaves;
    // Another bot can keep a loop going with messages that have no text. Our own, such as a refund, cannot.
    const posted = messageIn(update);
    const isFromOther = posted && posted.from?.id !== me.id;
    if (isFromOther && !mayStartTurn(update, String(posted.chat.id))) return undefined;
    return toEvents(update, kind, me);
  }

  /** A question's handler gets no query to answer. */
  function isOursToAnswer({ data = '' }: CallbackQuery): boolean {
    return config.answerPresses || data.startsWith(QUESTION_VALUE_PREFIX);
  }

  /** A pressed button spins until it is answered. Nothing depends on the answer arriving. */
  function stopSpinner(id: string): void {
    context
      .within(ANSWER_TIMEOUT_MS, (signal) =>
        client.call('answerCallbackQuery', { callback_query_id: id }, signal),
      )
      .catch((error: unknown) =>
        logger.debug('A press went unanswered', { error: messageOf(error) }),
      );
  }

  return async ({ data }) => {
    const update: Update = JSON.parse(String(data));
    const fields = { update: update.update_id };
    const heard = intake.read(() => read(update), fields);
    const move = config.webhook ? {} : { cursorKey: CURSOR_KEY, cursor: String(update.update_id) };
    if (Array.isArray(heard)) {
      // Each event moves the cursor, so that none of them passes a refused update.
      await Promise.all(heard.map((event) => intake.storeEvents([event], move, fields)));
    } else if (heard) {
      poster.recordPrompt(heard);
      await intake.store(heard, move);
    }
    const press = update.callback_query;
    if (press && isOursToAnswer(press)) stopSpinner(press.id);
  };
}
