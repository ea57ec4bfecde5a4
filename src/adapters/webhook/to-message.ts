import { checkLane, readFields, watchPath } from '../../adapter-kit/fields.ts';
import type { Logger } from '../../core/logger.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import type { WebhookSettings } from './config.ts';

/** A sender's test event may lack the field. Webhooks can be rare, so the wait is short. */
const EVENTS_BEFORE_WARNING = 3;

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

/** The type is optional, so a body that is too complex to parse fails only if it must give a lane. */
function readLaneAndType(text: string, lane?: string, type?: string): (string | undefined)[] {
  try {
    return readFields(text, [lane, type]);
  } catch (error) {
    if (lane !== undefined) throw error;
    return [];
  }
}

export function createReader(
  config: WebhookSettings,
  logger: Logger,
): (frame: Frame) => InboundMessage {
  const recordLane = watchPath(config.lane, EVENTS_BEFORE_WARNING, () =>
    logger.warn(
      `None of the first ${EVENTS_BEFORE_WARNING} events has a value at the "lane" path, so they share one conversation. Compare it with a body: it must lead to a string or a number.`,
      { path: config.lane },
    ),
  );

  return ({ data, id, event }) => {
    const isText = typeof data === 'string';
    const text = isText ? unwrap(data, config.scheme) : Buffer.from(data).toString('base64');
    const typePath = event === undefined ? 'type' : undefined;
    const [lane, type] = readLaneAndType(text, config.lane, typePath);
    recordLane(checkLane(lane));
    const raw: WebhookEvent = { event: event ?? type, ...(!isText && { encoding: 'base64' }) };
    // Every scheme gives an id. A redelivery under it may carry newer data, and so another lane.
    return { id: id!, eventId: id, conversation: { id: lane ?? 'default' }, text, raw };
  };
}
