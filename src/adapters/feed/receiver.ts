/** Stores each frame of a feed, with its cursor, or else sets it aside. */
import type { AdapterContext, CursorMove } from '../../core/adapter.ts';
import { codeOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame, Skipped } from '../../core/transport.ts';
import { toSkippedMessage } from '../../messages/stream-identity.ts';
import type { FeedSettings } from './config.ts';
import { checkForBareIds, type RepeatCheck } from './released-ids.ts';
import { createReader } from './to-message.ts';

export interface Receiver {
  /** Call it before each SSE connection. */
  prepare(cursor: string | undefined): Promise<void>;
  receive: (frame: Frame) => Promise<void>;
  skip: (skipped: Skipped) => Promise<void>;
}

function moveTo({ lastEventId }: Frame | Skipped): CursorMove {
  return lastEventId === undefined ? {} : { cursor: lastEventId || null };
}

export function createReceiver(context: AdapterContext<FeedSettings>): Receiver {
  const { config, ingress, logger } = context;
  const read = createReader(config, logger);
  let isRepeat: RepeatCheck | undefined;
  /** Resolves once every earlier frame has been handed to the inbox. It is needed only with `isRepeat`. */
  let earlier: Promise<unknown> = Promise.resolve();

  /** The runtime sets aside what is too large only if it moves a cursor. */
  function admit(message: InboundMessage, move: CursorMove): Promise<void> {
    return ingress.admit(message, move).catch((error: unknown) => {
      if (codeOf(error) !== 'too_large') throw error;
      return ingress.setAside(message, error, move);
    });
  }

  /** `message` is given if the event is known by its SSE id. */
  function store(
    move: CursorMove,
    write: () => Promise<void>,
    message?: InboundMessage,
  ): Promise<void> {
    let stored: Promise<void>;
    if (isRepeat) {
      const checked = Promise.all([message && isRepeat(message), earlier]);
      stored = checked.then(([repeats]) => (repeats ? ingress.advance(move) : write()));
      earlier = checked;
    } else stored = write();
    // Without a cursor, reconnecting would not bring a refused frame back, and would lose more.
    // The runtime counts and logs the refusal.
    return move.cursor === undefined ? stored.catch(() => {}) : stored;
  }

  return {
    async prepare(cursor) {
      isRepeat = await checkForBareIds(context, cursor);
      earlier = Promise.resolve();
    },
    receive(frame) {
      const { message, error } = read(frame);
      const move = moveTo(frame);
      const write = (): Promise<void> =>
        error ? ingress.setAside(message, error, move) : admit(message, move);
      return store(move, write, message.eventId === undefined ? undefined : message);
    },
    skip(skipped) {
      const { error } = skipped;
      const move = moveTo(skipped);
      return store(move, () =>
        error ? ingress.setAside(toSkippedMessage(skipped), error, move) : ingress.advance(move),
      );
    },
  };
}
