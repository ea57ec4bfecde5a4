/**
 * The two lanes that a conversation has while it catches up: one for the rows that read its history,
 * and one for the live events that wait for them. They are named like its threads, so that erasing
 * the conversation erases them too. No thread can have these names, since a thread's colons are escaped.
 */
import { laneOf } from '../../../core/lanes.ts';
import type { InboundMessage } from '../../../core/message.ts';
import type { Lane, NewRow, Queue } from '../../../core/queue.ts';
import { toOwnRow, type StoredEvents } from '../stored-event.ts';

export type Place = InboundMessage['conversation'];
export type Reading = StoredEvents['history'];

export function readingLaneOf(conversation: Place): string {
  return `${laneOf(conversation)}/:history`;
}

export function holdingLaneOf(conversation: Place): string {
  return `${laneOf(conversation)}/:held`;
}

export async function findLane(
  inbox: Pick<Queue, 'lanes'>,
  lane: string,
): Promise<Lane | undefined> {
  return (await inbox.lanes({ lane, limit: 1 }))[0];
}

/** The conversations whose history may hold this one's messages. A thread's first is in its parent's. */
export function sourcesOf({ kind, id, parent, threadId }: Place): Place[] {
  const whole = { kind, id, parent };
  return threadId === undefined ? [whole] : [whole, { ...whole, threadId }];
}

/** It is low unless a live event waits for it, so that it leaves workers for turns. */
export function toReadingRow(reading: Omit<Reading, 'kind'>): NewRow {
  const row = toOwnRow({ ...reading, kind: 'history', isQuiet: true });
  return { ...row, lane: readingLaneOf(reading.conversation), low: !reading.isUrgent };
}

export function heldIdOf(rowId: string): string {
  return `hawser:held/${rowId}`;
}

/** Wraps a row. Its own id stays free, so that history may supply the same message in its proper place. */
export function toHeldRow(held: Omit<StoredEvents['held'], 'kind'> & { row: NewRow }): NewRow {
  const row = toOwnRow({ ...held, kind: 'held', isQuiet: true }, held.row.id);
  return { ...row, lane: holdingLaneOf(held.conversation) };
}
