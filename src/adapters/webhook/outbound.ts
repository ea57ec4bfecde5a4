import { request } from '../../adapter-kit/http.ts';
import { waitAskedBy } from '../../adapter-kit/http-failure.ts';
import { accepted, sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import { toRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { createFetch } from '../../transports/network/fetch.ts';
import { signStandard } from '../../transports/webhook/signatures.ts';
import type { WebhookSettings } from './config.ts';

/** With the default waits, which double from a second to 10 minutes, these last 25 hours. */
const MAX_ATTEMPTS = 160;

const ONLY_RECEIVES =
  'This webhook only receives. Configure "send" with a url and a secret, or do not reply.';

const REFUSALS: RefusalRule[] = [
  { status: [400, 401, 403], remedy: 'Check send.secret, and the clock.' },
  { status: 410, remedy: 'It wants no more: remove or change send.url.' },
  { status: /^3/, remedy: 'Redirects are not followed: put the final address in send.url.' },
  { status: [404, 405], remedy: 'Check send.url.' },
  { outcome: 'http', scope: 'account', remedy: 'See its log.' },
];

function bodyOf({ to, text, threadId, replyToId }: SendContext, payload: OutboundPayload): string {
  const { mediaUrls, channelData } = payload;
  const data = { to, text, threadId, replyToId, mediaUrls, channelData };
  return JSON.stringify(channelData?.body ?? { type: 'message', data });
}

/** Every attempt at one message has the same id and body, so the receiver can drop a repeat. */
export function createOutbound(context: AdapterContext<WebhookSettings>): ChannelMessageAdapter {
  const { send, proxy, tls } = context.config;
  const fetch = createFetch({ fetch: send?.fetch, proxy, tls, ignoresBodies: true });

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
    const api = {
      platform: host,
      fetch,
      redact: (text: string) => text.replaceAll(send.url, host),
    };
    const init = { method: 'POST', headers, body, signal: part.signal };
    const { response } = await request(api, send.url, init);
    response.body?.cancel().catch(() => {});
    const now = context.now();
    if (response.ok) return accepted([id], { sentAt: now });
    const { status } = response;
    const problem = `${host} answered HTTP ${status}.`;
    const error = toRefusal(REFUSALS, { problem, status, headers: response.headers }, now);
    if (status < 500) throw error;
    // With a stable id, trying again is safe even if the receiver failed after it had stored this.
    const retry = { retryable: true, retryAfterMs: waitAskedBy(error), scope: 'account' } as const;
    throw new PlatformMessageRejectedError(error.message, retry);
  }

  const features = { acknowledges: true };
  return withCapabilities(features, {
    id: 'webhook',
    refusal: send ? undefined : ONLY_RECEIVES,
    send: sendMethods(post),
    // The standard promises at least once, and leaves it to the receiver how long it remembers.
    durableFinal: { idempotencyWindowMs: Infinity, maxAttempts: MAX_ATTEMPTS },
  });
}
