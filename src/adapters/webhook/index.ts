import { defineAdapter, type AdapterDefinition } from '../../core/define-adapter.ts';
import { codeOf } from '../../core/errors.ts';
import { webhook as transport, WebhookRefusal } from '../../transports/index.ts';
import {
  maxBodyBytesOf,
  webhookConfig,
  type WebhookConfig,
  type WebhookSettings,
} from './config.ts';
import { createOutbound } from './outbound.ts';
import { createReader } from './to-message.ts';

export type { WebhookConfig };
export type { WebhookEvent } from './to-message.ts';

/** Escaping can make a body too large to store, and sending it again would not help. */
function refuse(error: unknown): never {
  if (codeOf(error) !== 'too_large') throw error;
  throw new WebhookRefusal('body_too_large', 'The body is too large to store.', 'Send less.', 413);
}

/** Signed webhooks: in from Standard Webhooks, GitHub or Stripe, and out as Standard Webhooks. */
export const webhook: AdapterDefinition<WebhookConfig> = defineAdapter<
  WebhookConfig,
  WebhookSettings
>({
  id: 'webhook',
  capabilities: ['inbound', 'outbound'],
  schema: webhookConfig,
  create(context) {
    const { config, ingress, logger } = context;
    const { port, host, path, mount, scheme, secret, toleranceMs } = config;
    const message = createOutbound(context);
    if (secret === undefined) return { message };
    const verify = { scheme, secret, toleranceMs };
    const read = createReader(config, logger);
    return {
      message,
      exclusive: true,
      transport: transport({
        port,
        host,
        path,
        mount,
        verify,
        maxBodyBytes: maxBodyBytesOf(config),
      }),
      receive: (frame) => ingress.admit(read(frame)).catch(refuse),
    };
  },
});
