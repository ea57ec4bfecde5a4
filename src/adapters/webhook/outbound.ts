import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { fromFetchError, fromHttpStatus, retryAfterMs } from '../../adapter-kit/http-failure.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { createFetch } from '../../transports/network/fetch.ts';
import { signStandard } from '../../transports/webhook/signatures.ts';
import type { WebhookSettings } from './config.ts';

/** With the default waits, which double from a second to 10 minutes, these last 25 hours. */
const MAX_ATTEMPTS = 160;

const ONLY_RECEIVES =
  'This webhook only receives. Configure "send" with a url and a secret, or do not reply.';

function remedyFor(status: number): string {
  if (status === 400 || status === 401 || status === 403)
    return 'Check send.secret, and the clock.';
  if (status === 410) return 'It wants no more: remove or change send.url.';
  if (status < 400) return 'Redirects are not followed: put the final address in send.url.';
  return status === 404 || status === 405 ? 'Check send.url.' : 'See its log.';
}

function bodyOf({ to, text, threadId, replyToId }: SendContext, payload: OutboundPayload): string {
  const { mediaUrls, channelData } = payload;
  const data = { to, text, threadId, replyToId, mediaUrls, channelData };
  return JSON.stringify(channelData?.body ?? { type: 'message', data });
}

/** Every attempt at one message has the same id and body, so the receiver can drop a repeat. */
export function createOutbound(
  context: AdapterContext<WebhookSettings>,
): ChannelMessageAdapter<WebhookSettings> {
  const { send, proxy, tls } = context.config;
  const request = createFetch({ fetch: send?.fetch, proxy, tls, ignoresBodies: true });

  async function post(part: SendContext, payload: OutboundPayload): Promise<SendResult> {
    if (!send) throw new PlatformMessageRejectedError(ONLY_RECEIVES);
    const id = `msg_${part.idempotencyKey}`;
    const time = String(Math.floor(context.now() / 1000));
    const body = bodyOf(part, payload);
    const headers = new Headers({ 'content-type': 'application/json' });
    const signatures = [send.secret].flat().map((secret) => signStandard(secret, id, time, body));
    for (const [name, value] of Object.entries(send.headers ?? {})) headers.set(name, value);
    headers.set('webhook-id', id);
    headers.set('webhook-timestamp', time);
    headers.set('webhook-signature', signatures.join(' '));

    // The path of a webhook's address is often its credential, so messages name the host alone.
    const { host } = new URL(send.url);
    const init = { method: 'POST', headers, body, signal: part.signal };
    const response = await request(send.url, init).catch((error: unknown) => {
      throw fromFetchError(host, error, (text) => text.replaceAll(send.url, host));
    });
    response.body?.cancel().catch(() => {});
    const now = context.now();
    if (!response.ok) {
      const message = `${host} answered HTTP ${response.status}. ${remedyFor(response.status)}`;
      // With a stable id, trying again is safe even if the receiver failed after it had stored this.
      if (response.status >= 500) {
        const wait = {
          retryAfterMs: retryAfterMs(response, now),
          scope: 'account',
        } as const;
        throw new PlatformMessageRejectedError(message, { retryable: true, ...wait });
      }
      throw fromHttpStatus(response, { message, now, scope: 'account' });
    }
    const results = [{ messageId: id }];
    return { receipt: createMessageReceiptFromOutboundResults({ results, sentAt: now }) };
  }

  return {
    id: 'webhook',
    refusal: send ? undefined : ONLY_RECEIVES,
    send: {
      text: (part) => post(part, {}),
      media: (part) => post(part, { mediaUrls: [part.mediaUrl] }),
      payload: (part) => post(part, part.payload),
    },
    durableFinal: {
      capabilities: { text: true, media: true, payload: true, messageSendingHooks: true },
      // The standard promises at least once, and leaves it to the receiver how long it remembers.
      idempotencyWindowMs: Infinity,
      maxAttempts: MAX_ATTEMPTS,
    },
    receive: {
      defaultAckPolicy: 'after_receive_record',
      supportedAckPolicies: ['after_receive_record'],
    },
  };
}
