import { isUtf8 } from 'node:buffer';
import { checkLane, readFields, watchPath } from '../../adapter-kit/fields.ts';
import type { Logger } from '../../core/logger.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { identify, ONE_CONVERSATION } from '../../messages/stream-identity.ts';
import type { FeedSettings } from './config.ts';

/** Greetings and acknowledgements lack the fields, so a missing path is logged only after this many frames. */
const FRAMES_BEFORE_WARNING = 20;

/** `message.raw` of a feed. */
export interface FeedEvent {
  /** An SSE event's name. */
  readonly event?: string;
  /** An SSE event's own id. */
  readonly id?: string;
  /** Set when the frame was binary and not UTF-8, and `message.text` is therefore encoded. */
  readonly encoding?: 'base64';
}

/** A frame whose fields cannot be read comes with the `error`. */
export function createReader(
  config: FeedSettings,
  logger: Logger,
): (frame: Frame) => { message: InboundMessage; error: unknown } {
  const watch = (option: 'id' | 'lane', effect: string): ReturnType<typeof watchPath> =>
    watchPath(config[option], FRAMES_BEFORE_WARNING, () =>
      logger.warn(
        `None of the first ${FRAMES_BEFORE_WARNING} frames has a value at the "${option}" path, so ${effect}. Compare it with what hawser tail prints.`,
        { path: config[option] },
      ),
    );
  const recordId = watch('id', 'it finds no duplicates');
  const recordLane = watch('lane', 'they share one conversation');

  return ({ data, event, id: eventId }) => {
    const encoding = typeof data === 'string' || isUtf8(data) ? undefined : 'base64';
    const text = typeof data === 'string' ? data : Buffer.from(data).toString(encoding);
    let id, lane, error;
    try {
      const fields = readFields(text, [config.id, config.lane]);
      [id, lane] = [fields[0], checkLane(fields[1])];
      recordId(id);
      recordLane(lane);
    } catch (pastLimit) {
      error = pastLimit;
    }
    lane ??= ONE_CONVERSATION;
    const raw: FeedEvent = { event, id: eventId, encoding };
    const identity =
      id === undefined
        ? identify(eventId, lane, event ?? '', text)
        : { id, conversation: { id: lane } };
    return { message: { ...identity, text, raw }, error };
  };
}
