/** Stores each frame of a feed, with its cursor, or else sets it aside. */
import { createIntake } from '../../adapter-kit/inbound.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame, Skipped } from '../../core/transport.ts';
import { toSkippedMessage } from '../../messages/stream-identity.ts';
import type { FeedSettings } from './config.ts';
import { checkForBareIds, type RepeatCheck } from './legacy-ids.ts';
import { createReader } from './to-message.ts';

export interface Receiver {
  /** Call it before each SSE connection. */
  prepare(cursor: string | undefined): Promise<void>;
  receive: (frame: Frame) => Promise<boolean>;
  skip: (skipped: Skipped) => Promise<boolean>;
}

export function createReceiver(context: AdapterContext<FeedSettings>): Receiver {
  const { config, logger } = context;
  const read = createReader(config, logger);
  const intake = createIntake(context, { redelivers: false });
  let isRepeat: RepeatCheck | undefined;
  /** Resolves once every earlier frame has been offered to the inbox. It is needed only with `isRepeat`. */
  let earlier: Promise<unknown> = Promise.resolve();

  function store(
    event: Frame | Skipped,
    message?: InboundMessage,
    error?: unknown,
  ): Promise<boolean> {
    const move = event.lastEventId === undefined ? {} : { cursor: event.lastEventId || null };
    if (!isRepeat) return intake.store(message, move, { error });
    const hasSseId = 'data' in event && message?.eventId !== undefined;
    const checked = Promise.all([hasSseId && isRepeat(message), earlier]);
    earlier = checked;
    return checked.then(([repeats]) =>
      intake.store(repeats ? undefined : message, move, { error }),
    );
  }

  return {
    async prepare(cursor) {
      isRepeat = await checkForBareIds(context, cursor);
      earlier = Promise.resolve();
    },
    receive(frame) {
      const { message, error } = read(frame);
      return store(frame, message, error);
    },
    skip: (skipped) => store(skipped, skipped.error && toSkippedMessage(skipped), skipped.error),
  };
}
