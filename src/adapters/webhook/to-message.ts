import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { readFields } from '../feed/fields.ts';
import type { WebhookSettings } from './config.ts';

/** `message.raw`. The body itself is `message.text`. */
export interface WebhookEvent {
  /** GitHub's event name, or else the `type` in the body. */
  event?: string;
  /** Set when the body is not UTF-8, and so is given in base64. */
  encoding?: 'base64';
}

/** GitHub can be set to post its JSON as a field of a form. */
function unwrap(body: string, scheme: WebhookSettings['scheme']): string {
  const isForm = scheme === 'github' && body.startsWith('payload=');
  return isForm ? new URLSearchParams(body).get('payload')! : body;
}

/** Every scheme gives a verified frame an id. */
export function toMessage({ data, id, event }: Frame, config: WebhookSettings): InboundMessage {
  const isText = typeof data === 'string';
  const text = isText ? unwrap(data, config.scheme) : Buffer.from(data).toString('base64');
  const [lane = 'default', type] = readFields(text, [config.lane, event ? undefined : 'type']);
  const raw: WebhookEvent = { event: event ?? type, ...(!isText && { encoding: 'base64' }) };
  // A redelivery may carry newer data, and so another lane, under the same id.
  return { id: id!, eventId: id, conversation: { id: lane }, text, raw };
}
