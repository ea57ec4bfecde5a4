/**
 * Which send posted the button that was pressed. A press's id begins with the id of its message,
 * and a send's receipt holds that id. The store cannot look a receipt up, so each conversation
 * keeps a list of its sends that had buttons.
 */
import type { InboundMessage } from '../../../core/message.ts';
import type { Queue, Row } from '../../../core/queue.ts';
import { readProgress, receiptOf, type Batch } from '../../../messages/intent.ts';
import { toPressId } from '../../../messages/press-id.ts';

const MAX_LISTED = 100;
/** A cursor that is set once a press's id has begun with a message's id. Not every adapter's do. */
const NAMES_MESSAGES = 'hawser.pressesNameMessages';

/** Stands for a send that has left the list. */
const FORGOTTEN = '';

/** Whether a send may give a press. In `channelData`, each platform has its own list or object for buttons. */
export function mayHaveButtons({ payloads: [content = {}], isContent }: Batch): boolean {
  if (isContent && content.buttons?.flat().some(({ value }) => value !== undefined)) return true;
  return Object.values(content.channelData ?? {}).some((value) => value instanceof Object);
}

async function readList(outbox: Queue, lane: string): Promise<string[]> {
  return JSON.parse((await outbox.cursor({ key: listKey(lane) })) ?? '[]') as string[];
}

function listKey(lane: string): string {
  return `hawser.buttons/${lane}`;
}

/** Call it before the sends are stored, so that no press can come first. */
export async function listButtons(
  outbox: Queue,
  lane: string,
  added: string[],
  now: number,
): Promise<void> {
  const ids = await readList(outbox, lane);
  if (added.every((id) => ids.includes(id))) return;
  const value = JSON.stringify([...new Set([...added, ...ids])].slice(0, MAX_LISTED));
  await outbox.append({ now, entries: [{ cursor: { key: listKey(lane), value } }] });
}

function hasPart(row: Row | undefined, state: 'attempt_started' | 'parked'): boolean {
  return readProgress(row?.progress).parts.some((part) => part.state === state);
}

interface Traced {
  /** The id of the send whose button this is, or may be. Absent if it is no send's. */
  sendId?: string | undefined;
  /** It is known to be on some other message, such as a reply. */
  isForeign?: boolean;
}

export async function tracePress(
  outbox: Queue,
  lane: string,
  press: InboundMessage,
  now: number,
): Promise<Traced> {
  const [ids, namesMessages] = await Promise.all([
    readList(outbox, lane),
    outbox.cursor({ key: NAMES_MESSAGES }),
  ]);
  const rows = await Promise.all(ids.map((id) => outbox.find({ id })));
  const named = rows.find((row) =>
    receiptOf(readProgress(row?.progress), 0).platformMessageIds.some((messageId) =>
      press.id.startsWith(toPressId(messageId, '')),
    ),
  );
  if (named && !namesMessages)
    await outbox.append({ now, entries: [{ cursor: { key: NAMES_MESSAGES, value: 'true' } }] });

  // A press can arrive before its message's receipt is stored.
  const found = named ?? rows.find((row) => hasPart(row, 'attempt_started'));
  if (found || !press.id.includes(':')) return { sendId: found?.id };
  // No press has named its message yet, so this id may or may not be of the form `message:press`. It is
  // taken to be on a parked send, if there is one, until an operator retries or discards that send.
  if (!namesMessages)
    return { sendId: rows.find((row) => row?.state === 'failed' && hasPart(row, 'parked'))?.id };
  // This adapter's presses name their messages, so this one may be on a send that has no stored receipt.
  const doubtful = ids.find((_, index) => !rows[index] || hasPart(rows[index], 'parked'));
  const sendId = doubtful ?? (ids.length < MAX_LISTED ? undefined : FORGOTTEN);
  return { sendId, isForeign: sendId === undefined };
}
