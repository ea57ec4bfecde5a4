/**
 * The policy for an event that cannot be read or stored. Nothing is dropped silently, and no bad
 * event blocks its source for ever.
 *
 * - A kind of event that starts no turn is named in one warning, and each one is counted.
 * - An event that gives no valid message is logged, counted and skipped, and its cursor moves past it.
 * - A message that has an identity, but cannot be handled or is too large, becomes a dead letter.
 * - If the store refuses a good message, the call rejects, so that the source offers it again. Where
 *   the source cannot, a reconnect would only lose more, so the runtime's report is all that happens.
 * - A peer that does not speak the protocol at all has sent no event. That ends the connection.
 */
import type { AdapterContext, CursorMove } from '../core/adapter.ts';
import { ConnectionError } from '../core/connection/failure.ts';
import { codeOf, messageOf } from '../core/errors.ts';
import { parseLimitedJson } from '../core/exact-json.ts';
import type { LogFields, Logger } from '../core/logger.ts';
import type { InboundEvent, InboundMessage } from '../core/message.ts';
import { OptionsError } from '../core/options.ts';
import type { Frame } from '../core/transport.ts';

interface IntakeOptions {
  /** Whether the source repeats an event until it is acknowledged. One with a cursor is replayed anyway. */
  redelivers: boolean;
  /** Replaces the warning about an event that cannot be read. */
  onUnreadable?: (error: unknown, fields?: LogFields) => void;
}

interface StoreOptions {
  /** Makes the message a dead letter, with this as its cause. */
  error?: unknown;
  /** Identify the event in the log, if its message is invalid. */
  fields?: LogFields;
}

export interface Intake {
  /** Gives what `parse` gives, or `undefined` if it throws. `fields` identify the event in the log. */
  read<Result>(parse: () => Result, fields?: LogFields): Result | undefined;
  /** Counts an event that starts no turn, and warns once of its kind. */
  skip(warning: string, fields?: LogFields): undefined;
  /** Commits a message with its cursor, or only the cursor. Resolves to whether the inbox took a message. */
  store(
    message: InboundMessage | undefined,
    move?: CursorMove,
    options?: StoreOptions,
  ): Promise<boolean>;
  /** Commits chat events in order, with the cursor after the last. With none, it commits only the cursor. */
  storeEvents(
    events: readonly InboundEvent[],
    move?: CursorMove,
    fields?: LogFields,
  ): Promise<void>;
}

export function createIntake({ ingress, logger }: AdapterContext, options: IntakeOptions): Intake {
  const { redelivers } = options;

  function warn(error: unknown, fields?: LogFields): void {
    const warning = 'Skipping an event that could not be read. Upgrade Hawser if this goes on.';
    logger.warn(warning, { ...fields, error: messageOf(error) });
  }

  /** Each is logged, so that none uses up the warnings that name a kind. */
  function onUnreadable(error: unknown, fields?: LogFields): void {
    ingress.skip();
    (options.onUnreadable ?? warn)(error, fields);
  }

  const store: Intake['store'] = async (message, move = {}, { error: cause, fields } = {}) => {
    try {
      if (!message) await ingress.advance(move);
      else await (cause ? ingress.setAside(message, cause, move) : ingress.admit(message, move));
      return Boolean(message && !cause);
    } catch (error) {
      if (message && !cause && codeOf(error) === 'too_large')
        return store(message, move, { error });
      if (message && error instanceof OptionsError) {
        onUnreadable(error, fields);
        return store(undefined, move);
      }
      if (redelivers || move.cursor !== undefined) throw error;
      return false;
    }
  };

  async function storeEvent(
    event: InboundEvent,
    move: CursorMove,
    isOfferedAgain: boolean,
    fields?: LogFields,
  ): Promise<void> {
    try {
      await ingress.admitEvent(event, move);
    } catch (error) {
      if (error instanceof OptionsError || codeOf(error) === 'too_large') {
        onUnreadable(error, fields);
        await store(undefined, move);
      } else if (isOfferedAgain) throw error;
    }
  }

  return {
    store,
    async storeEvents(events, move = {}, fields) {
      if (events.length === 0) await store(undefined, move);
      const moveOf = (index: number): CursorMove => (index === events.length - 1 ? move : {});
      // The cursor stands for them all. Once one is refused, the inbox refuses to move it.
      const isOfferedAgain = redelivers || move.cursor !== undefined;
      await Promise.all(
        events.map((event, index) => storeEvent(event, moveOf(index), isOfferedAgain, fields)),
      );
    },
    skip(warning, fields) {
      ingress.skip(warning, fields);
    },
    read(parse, fields) {
      try {
        return parse();
      } catch (error) {
        onUnreadable(error, fields);
        return undefined;
      }
    },
  };
}

export const SKIPPED: unique symbol = Symbol('skipped');

/** A frame's JSON, or `undefined` if it has none. One past the limits on JSON is logged and `SKIPPED`. */
export function parseFrame({ data }: Frame, logger: Logger, parse = parseLimitedJson): unknown {
  try {
    return parse(String(data));
  } catch (error) {
    logger.warn('A frame was skipped', { error: messageOf(error) });
    return SKIPPED;
  }
}

export function wrongProtocol(protocol: string): ConnectionError {
  const remedy = 'Check baseUrl, and any proxy on the way.';
  return new ConnectionError('unexpected_frame', `The peer does not speak ${protocol}.`, remedy);
}
