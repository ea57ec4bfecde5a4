import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import type { Frame } from '../../core/transport.ts';
import { webhook as transport, WebhookRefusal } from '../../transports/index.ts';
import { MIB, webhookConfig, type WebhookConfig, type WebhookSettings } from './config.ts';
import { createOutbound } from './outbound.ts';
import { createReader } from './to-message.ts';

export type { WebhookConfig };
export type { WebhookEvent } from './to-message.ts';

/** Escaping can make a body too large to store, and sending such a body again would not help. */
function refuse(error: unknown): never {
  if (codeOf(error) === 'json_too_complex' || codeOf(error) === 'lane_too_long')
    throw new WebhookRefusal('body_too_large', 'Its lane cannot be read.', messageOf(error), 413);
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
  anonymous: true,
  create(context) {
    const { config, ingress, logger } = context;
    const { port, host, path, serverTls, mount, scheme, secret, toleranceMs } = config;
    const message = createOutbound(context);
    if (secret === undefined) return { message };
    if (config.tls && !config.send && !serverTls)
      logger.warn('"tls" is for sends, so the port serves plain HTTP. For HTTPS, set "serverTls".');
    const { maxBodyBytes = scheme === 'github' ? 25 * MIB : MIB } = config;
    const verify = { scheme, secret, toleranceMs };
    const read = createReader(config, logger);
    const admit = async (frame: Frame): Promise<void> => ingress.admit(read(frame));
    return {
      message,
      exclusive: true,
      transport: transport({ port, host, path, tls: serverTls, mount, verify, maxBodyBytes }),
      // The sender is still waiting, so a bad event is answered 413 and nothing is kept.
      receive: (frame) => admit(frame).catch(refuse),
    };
  },
});
