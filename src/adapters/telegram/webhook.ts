/** Receiving by webhook. It stays registered after a stop, so Telegram keeps what comes meanwhile. */
import { isUtf8 } from 'node:buffer';
import { parseJson } from '../../core/json.ts';
import type { ConnectionSettings } from '../../core/transport.ts';
import { webhook, WebhookRefusal, type WebhookRequest } from '../../transports/index.ts';
import { matchesAny } from '../../transports/webhook/signatures.ts';
import type { TelegramSettings } from './config.ts';
import { isUpdate } from './inbound.ts';

export function receiveByWebhook(
  options: NonNullable<TelegramSettings['webhook']>,
): ConnectionSettings {
  const { secret, url: _url, maxConnections: _maxConnections, ...place } = options;
  const secrets = [secret].flat();

  function verify({ headers, body }: WebhookRequest): undefined {
    if (!matchesAny([headers.get('x-telegram-bot-api-secret-token') ?? ''], secrets)) {
      throw new WebhookRefusal(
        'bad_secret',
        'The secret token is missing or wrong.',
        "Register the webhook with the receiver's secret as secret_token.",
      );
    }
    if (!isUtf8(body) || !isUpdate(parseJson(Buffer.from(body).toString()))) {
      const remedy = 'Send JSON with an update_id.';
      throw new WebhookRefusal('unreadable_body', 'The body is not an update.', remedy, 400);
    }
  }

  return { catchesUp: true, transport: webhook({ ...place, verify }) };
}
