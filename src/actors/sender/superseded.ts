/**
 * Keeps an operator's retry of an old edit from undoing a newer change. For each message that the
 * application has changed, a result holds the position of the latest such change in the outbox.
 */
import type { KeptResult } from '../../core/effects.ts';
import { escapePart } from '../../core/lanes.ts';
import type { Claim, Queue } from '../../core/queue.ts';
import type { Intent, Progress } from '../../messages/intent.ts';

function changeKey(to: string, messageId: string): string {
  return `hawser:changed/${escapePart(to)}/${messageId}`;
}

/**
 * An application's edit, which always has `buttons`, keeps the position of its first try. A deletion
 * by name is never left out, so it counts from its latest.
 */
export function orderOf(
  { parts: [first] }: Intent,
  { order }: Progress,
  claim: Claim,
): number | undefined {
  if (first?.kind === 'edit' && first.buttons) return order ?? claim.order;
  return first?.kind === 'delete' && first.name !== undefined ? claim.order : undefined;
}

/** The messages whose text it replaces or deletes. */
function textsOf({ parts: [first] }: Intent, { target }: Progress): string[] {
  if (target) return [target.main!, ...target.texts];
  const id = first?.kind === 'edit' ? (first.pressedOn ?? first.messageId) : undefined;
  return id === undefined ? [] : [id];
}

export function recordChange(intent: Intent, progress: Progress, keepUntil: number): KeptResult[] {
  if (!progress.hasChanged || progress.order === undefined) return [];
  const value = String(progress.order);
  return textsOf(intent, progress).map((id) => ({
    id: changeKey(intent.to, id),
    value,
    keepUntil,
  }));
}

export async function isSuperseded(
  outbox: Pick<Queue, 'result'>,
  intent: Intent,
  progress: Progress,
): Promise<boolean> {
  const [main] = textsOf(intent, progress);
  if (main === undefined || progress.order === undefined) return false;
  return Number(await outbox.result({ id: changeKey(intent.to, main) })) > progress.order;
}
