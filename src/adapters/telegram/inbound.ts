/** One update's way into the inbox, whether a poll or a webhook brought it. */
import type { Update } from '@grammyjs/types';
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { createWarnOnce } from '../../adapter-kit/warn-once.ts';
import type { BotLoops } from './bot-loops.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramSettings } from './config.ts';
import type { EphemeralPrompts } from './ephemeral.ts';
import { toMessage } from './to-message.ts';
import { isFromBot, kindOfContent, kindOfUpdate } from './update-kind.ts';

const ANSWER_TIMEOUT_MS = 10_000;

/** Nothing resumes from this cursor. Moving it keeps a poll's later updates behind a refused one. */
export const CURSOR_KEY = 'update';

export function isUpdate(value: unknown): value is Update {
  return Number.isSafeInteger(Object(value).update_id);
}

export function createInbound(
  context: AdapterContext<TelegramSettings>,
  client: TelegramClient,
  loops: BotLoops,
  prompts: EphemeralPrompts,
): (frame: Frame) => Promise<void> {
  const { config, ingress, logger } = context;
  const warnOnce = createWarnOnce(logger);

  function mayStartTurn(update: Update, chat: string): boolean {
    if (!isFromBot(update)) {
      loops.notePerson(chat);
      return true;
    }
    if (config.hearBots === false)
      warnOnce('Messages from bots are confirmed and start no turn. See "hearBots".');
    return config.hearBots ?? loops.allowsBot(chat);
  }

  function read(update: Update): InboundMessage | undefined {
    if (!config.updates.some((kind) => kind in update)) {
      const kind = kindOfUpdate(update);
      warnOnce('Updates of this kind are confirmed and start no turn. See "updates".', { kind });
      return undefined;
    }
    try {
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
      warnOnce('Messages of this kind are confirmed and start no turn.', { kind });
      return undefined;
    } catch (error) {
      // Refusing it would bring it back for a day, with every later update waiting behind it.
      logger.error('An update cannot be read, and is skipped', {
        update: update.update_id,
        error: messageOf(error),
      });
      return undefined;
    }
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
    const message = read(update);
    if (message) prompts.note(message);
    const move = config.webhook ? {} : { cursorKey: CURSOR_KEY, cursor: String(update.update_id) };
    if (message) await ingress.admit(message, move);
    if (update.callback_query) stopSpinner(update.callback_query.id);
  };
}
