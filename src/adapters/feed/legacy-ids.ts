/**
 * Version 0.1.0 identified an SSE event by its id alone, and a store keeps no content of a handled event.
 * While a store may remember events in that way, each event is looked up by its bare id too.
 */
import type { AdapterContext } from '../../core/adapter.ts';
import type { InboundMessage } from '../../core/message.ts';

/** The cursor that holds the time, in epoch milliseconds, until which bare ids are looked up. */
const UNTIL = 'bareIdsUntil';
/** The default time for which a store remembers a handled event. */
const MEMORY_MS = 30 * 24 * 3_600_000;

/** Whether a message repeats one that is remembered by its bare id. */
export type RepeatCheck = (message: InboundMessage) => Promise<boolean>;

/** Gives the check for a connection that resumes from `cursor`, unless it needs none. */
export async function checkForBareIds(
  context: AdapterContext,
  cursor: string | undefined,
): Promise<RepeatCheck | undefined> {
  const { ingress, logger } = context;
  const stored = await ingress.cursor(UNTIL);
  // With no cursor, either the store is new, or the source has refused or cleared the cursor.
  const until = cursor === undefined ? 0 : Number(stored ?? context.now() + MEMORY_MS);
  if (String(until) !== stored) {
    // A reload holds writes until we have connected. A write that fails is made again next time.
    ingress.advance({ cursorKey: UNTIL, cursor: String(until) }).catch(() => {});
  }
  if (context.now() >= until) return undefined;

  let hasWarned = false;
  return async (message) => {
    const known = await ingress.recall({ ...message, eventId: undefined });
    if (!known) return false;
    if (known.text !== undefined) return known.text === message.text;
    if (!hasWarned) {
      logger.warn(
        'Events that version 0.1.0 handled are remembered by id alone, so those that come again under such an id are dropped, whatever they hold.',
        { id: message.id },
      );
    }
    hasWarned = true;
    return true;
  };
}
