/** Receiving over HTTP. Events, interactions and slash commands can all have the same address. */
import { parseLimitedJson } from '../../core/exact-json.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import type { ConnectionSettings, Frame } from '../../core/transport.ts';
import { webhook, WebhookRefusal, type WebhookRequest } from '../../transports/index.ts';
import { checkSlackSignature } from '../../transports/webhook/signatures.ts';
import { classifyCall } from './client.ts';
import type { SlackSettings } from './config.ts';
import type { Inbound } from './inbound.ts';

/** The name of a frame that only tests the address, and so is answered and never read. */
const PROBE = 'probe';

/** An event is JSON, a slash command is a form, and an interaction is JSON in a form. */
function parse(body: string): Record<string, unknown> | undefined {
  const form = body.trimStart().startsWith('{') ? undefined : new URLSearchParams(body);
  if (form?.has('command')) return Object.fromEntries(form);
  const payload = parseLimitedJson(form ? (form.get('payload') ?? '') : body);
  return isPlainObject(payload) ? payload : undefined;
}

/** Slack does not sign the requests by which it checks a slash command's certificate. */
function isCertificateCheck(body: string): boolean {
  return /(^|&)ssl_check=1(&|$)/.test(body) && !body.trimStart().startsWith('{');
}

export function receiveByWebhook(
  { secret, ...place }: NonNullable<SlackSettings['webhook']>,
  inbound: Inbound,
): ConnectionSettings {
  const secrets = [secret].flat();

  /** A probe's `id` is the text that it is to be answered with. */
  function verify(request: WebhookRequest): Pick<Frame, 'id' | 'event'> | undefined {
    const body = new TextDecoder().decode(request.body);
    if (isCertificateCheck(body)) return { event: PROBE };
    checkSlackSignature(request, secrets);
    const payload = parse(body);
    if (payload?.type === 'url_verification')
      return { event: PROBE, id: String(payload.challenge) };
    if (payload) return undefined;
    const remedy = 'Send an event, an interaction or a slash command.';
    throw new WebhookRefusal('unreadable_body', "The body is not one of Slack's.", remedy, 400);
  }

  return {
    // Slack would show any other text to the user of a slash command.
    transport: webhook({ ...place, verify, answer: ({ id = '' }) => id }),
    classify: classifyCall,
    async handshake({ signal }) {
      await inbound.identify(signal);
    },
    async receive({ event, data }) {
      if (event !== PROBE) await inbound.receive(parse(Buffer.from(data).toString()));
    },
  };
}
