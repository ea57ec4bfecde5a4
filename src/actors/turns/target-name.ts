/** Finds the name of the send that a reaction or a deletion is about. */
import type { Claim, Queue, Row } from '../../core/queue.ts';
import { readProgress, receiptOf, type Intent, type Progress } from '../../messages/intent.ts';
import { messageKey, type SendName } from '../../messages/named.ts';
import { isPost } from '../sender/platform.ts';
import type { TurnHost } from './host.ts';

/** How many unsettled sends are searched. Only the first can have posted, but any may have a draft. */
const MAX_UNSETTLED = 10;
/** How long after its arrival an event may wait for the platform to answer a post. */
const MAX_WAIT_MS = 10_000;
const POLL_MS = 100;

interface Unsettled {
  intent: Intent & SendName;
  progress: Progress;
}

function readIfNamed({ payload, progress }: Row): Unsettled[] {
  try {
    const intent = JSON.parse(payload!) as Unsettled['intent'];
    const isNamed = intent.name !== undefined && intent.parts.some(isPost);
    return isNamed ? [{ intent, progress: readProgress(progress) }] : [];
  } catch {
    return [];
  }
}

async function postedBy(outbox: Queue, { intent, progress }: Unsettled): Promise<string[]> {
  const draft =
    intent.draftId === undefined ? undefined : await outbox.find({ id: intent.draftId });
  const parts = [...readProgress(draft?.progress).parts, ...progress.parts];
  return receiptOf({ parts }, 0).platformMessageIds;
}

function awaitsReceipt({ intent, progress }: Unsettled): boolean {
  return progress.parts.some(
    ({ state }, position) => state === 'attempt_started' && isPost(intent.parts[position]!),
  );
}

/** A message is on people's screens before its receipt is stored, so the answer may be to wait. */
export async function findTargetName(
  host: TurnHost,
  { receivedAt }: Claim,
  to: string,
  messageId: string,
): Promise<Partial<SendName> | { waitMs: number }> {
  const { outboxRows: outbox } = host;
  // In this order, so that a send that settles in between is not missed.
  const rows = await outbox.list({ state: 'unfinished', lane: to, limit: MAX_UNSETTLED });
  const json = await outbox.result({ id: messageKey(to, messageId) });
  if (json !== undefined) return JSON.parse(json) as SendName;

  const unsettled = rows.flatMap(readIfNamed);
  for (const each of unsettled) {
    const { name, threadId } = each.intent;
    if ((await postedBy(outbox, each)).includes(messageId)) return { name, threadId };
  }
  const mayWait = Math.abs(host.now() - receivedAt) < MAX_WAIT_MS;
  return mayWait && unsettled.some(awaitsReceipt) ? { waitMs: POLL_MS } : {};
}
