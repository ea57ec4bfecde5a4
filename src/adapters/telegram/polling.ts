/**
 * Receiving by `getUpdates`.
 *
 * Telegram keeps the position: a poll with an offset confirms every update below it, and a poll
 * without one begins at the first that is unconfirmed. So an offset is sent only until a poll that
 * carries it has been answered, right after the commit that it confirms. An old offset is never
 * sent, and so cannot confirm unseen updates whose ids restarted below it.
 */
import type { ApiError } from '@grammyjs/types';
import { ConnectionError } from '../../core/connection/failure.ts';
import type { ConnectionSettings } from '../../core/transport.ts';
import { longPoll, type PollResult } from '../../transports/index.ts';
import { parseAnswer, toConnectionError } from './answer.ts';
import type { TelegramContext } from './config.ts';
import { CURSOR_KEY, isUpdate } from './inbound.ts';

/** This many conflicts in a row cannot be explained by a restart. */
const PERSISTENT_CONFLICTS = 3;
/** Conflicts further apart than this are not in a row. It is well above the longest backoff. */
const CONFLICT_MEMORY_MS = 300_000;

function wrongAnswer(status: number): ConnectionError {
  return new ConnectionError(
    'wrong_answer',
    `The answer (HTTP ${status}) did not come from the Bot API.`,
    'Check baseUrl, and any proxy on the way.',
  );
}

export function receiveByPolling(context: TelegramContext): ConnectionSettings {
  const { config, logger } = context;
  let conflicts = 0;
  let conflictAt = -Infinity;
  let hasRival = false;

  function recentConflicts(): number {
    return context.monotonic() - conflictAt < CONFLICT_MEMORY_MS ? conflicts : 0;
  }

  function toConflictError({ description }: ApiError): ConnectionError {
    conflicts = recentConflicts() + 1;
    conflictAt = context.monotonic();
    const error = /webhook/i.test(description)
      ? new ConnectionError(
          'webhook_registered',
          'Telegram sends the updates of this bot to a webhook, and refuses polls.',
          'Configure "webhook" here, or call deleteWebhook if nothing else needs it.',
        )
      : conflicts < PERSISTENT_CONFLICTS
        ? new ConnectionError(
            'poll_conflict',
            'Another process polled with this token.',
            'That is usual while one replaces another.',
          )
        : new ConnectionError(
            'rival_poller',
            'Another process keeps polling with this token, and takes some of its updates.',
            'Stop it, or revoke the token with @BotFather.',
          );
    hasRival = error.code === 'rival_poller';
    if (conflicts === PERSISTENT_CONFLICTS) logger.error(error.message, { code: error.code });
    return error;
  }

  function parse(body: string): PollResult {
    const answer = parseAnswer(body);
    const updates: unknown = answer?.ok && answer.result;
    if (!Array.isArray(updates) || !updates.every(isUpdate)) throw wrongAnswer(200);
    const last = updates.at(-1);
    return {
      events: updates.map((update) => JSON.stringify(update)),
      cursor: last ? String(last.update_id + 1) : null,
    };
  }

  return {
    catchesUp: true,
    transport: longPoll({
      waitMs: config.pollWaitMs,
      fetch: config.fetch,
      proxy: config.proxy,
      tls: config.tls,
      async url({ cursor, waitMs }) {
        // A connection's first poll brings back any refused update, so the cursor may move again.
        if (waitMs === 0) await context.ingress.cursor(CURSOR_KEY);
        // An instant poll never conflicts with the other poller, and would show the endpoint as open.
        const holdMs = hasRival && recentConflicts() > 0 ? config.pollWaitMs : waitMs;
        const query = new URLSearchParams({
          timeout: String(Math.floor(holdMs / 1000)),
          // Left out, the filter would be whatever the token's last user chose.
          allowed_updates: JSON.stringify(config.updates),
          ...(cursor && { offset: cursor }),
        });
        return `${config.baseUrl}/bot${config.token}/getUpdates?${query.toString()}`;
      },
      parse,
      explain(status, body) {
        const answer = parseAnswer(body);
        if (answer?.ok !== false)
          return status === 429 || status === 503 ? undefined : wrongAnswer(status);
        return answer.error_code === 409 ? toConflictError(answer) : toConnectionError(answer);
      },
    }),
  };
}
