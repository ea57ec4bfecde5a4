/** One update's way into the inbox, whether a poll or a webhook brought it. */
import type { Update } from '@grammyjs/types';
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { createWarnOnce } from '../../messages/warn-once.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramSettings } from './config.ts';
import { toMessage } from './to-message.ts';

const ANSWER_TIMEOUT_MS = 10_000;

export function isUpdate(value: unknown): value is Update {
  return Number.isSafeInteger(Object(value).update_id);
}

export function createInbound(
  context: AdapterContext<TelegramSettings>,
  client: TelegramClient,
): (frame: Frame) => Promise<void> {
  const { config, ingress, logger } = context;
  const warnOnce = createWarnOnce(logger);

  function read(update: Update): InboundMessage | undefined {
    if (!config.updates.some((kind) => kind in update)) {
      const kind = Object.keys(update).find((key) => key !== 'update_id') ?? 'empty';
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
      return toMessage(update);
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
    // Nothing resumes from this cursor. Moving one keeps a poll's later updates behind a refused one.
    const move = config.webhook ? {} : { cursorKey: 'update', cursor: String(update.update_id) };
    if (message) await ingress.admit(message, move);
    if (update.callback_query) stopSpinner(update.callback_query.id);
  };
}
