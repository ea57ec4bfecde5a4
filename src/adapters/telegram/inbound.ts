/** Stores one update, whether it came from a poll or a webhook. */
import type { Update } from '@grammyjs/types';
import { createIntake } from '../../adapter-kit/inbound.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import type { BotLoops } from './bot-loops.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramContext } from './config.ts';
import type { Poster } from './post.ts';
import { toMessage } from './to-message.ts';
import { isFromBot, kindOfContent, kindOfUpdate } from './update-kind.ts';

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
): (frame: Frame) => Promise<void> {
  const { config, logger } = context;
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

  function read(update: Update): InboundMessage | undefined {
    if (!config.updates.some((kind) => kind in update)) {
      const kind = kindOfUpdate(update);
      return intake.skip('Updates of this kind are confirmed and start no turn. See "updates".', {
        kind,
      });
    }
    const { chat, migrate_to_chat_id: movedTo } = update.message ?? {};
    if (movedTo) {
      logger.warn('A group has a new id, under which its state starts afresh', {
        from: chat?.id,
        to: movedTo,
      });
    }
    const message = toMessage(update);
    if (message) return mayStartTurn(update, message.conversation.id) ? message : undefined;
    const kind = kindOfContent(update);
    return intake.skip('Messages of this kind are confirmed and start no turn.', { kind });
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
    const message = intake.read(() => read(update), { update: update.update_id });
    if (message) poster.recordPrompt(message);
    const move = config.webhook ? {} : { cursorKey: CURSOR_KEY, cursor: String(update.update_id) };
    if (message) await intake.store(message, move);
    if (update.callback_query) stopSpinner(update.callback_query.id);
  };
}
