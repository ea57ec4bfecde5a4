/** How a question ends. */
import type { NewRow } from '../../../core/queue.ts';
import { toIntentRow } from '../../../messages/intent.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import { dismissRow } from '../dismissal.ts';
import type { TurnHost } from '../host.ts';
import { toConversation } from '../message.ts';
import { toOwnRow, type StoredEvents } from '../stored-event.ts';
import type { Question } from './match.ts';

/** The intent that takes a closed question's buttons away, if it has any. */
export function removeButtons(host: TurnHost, { key, removal, ...question }: Question): NewRow[] {
  if (!removal) return [];
  const conversation = toConversation(question.conversation, host.endpoint);
  const place = { to: conversation.id, threadId: conversation.threadId, conversation };
  const part = { ...removal, name: question.name, index: 0 };
  const intent = { key, ...place, isQuiet: true, parts: [part] };
  return [toIntentRow(`${key}.closed`, intent)];
}

/**
 * Completes the row that closes a question, a message or the deadline, and puts the `answer` event
 * in its place. That is a commit of its own, so the question has one answer however its turn ends.
 */
export function closeWithAnswer(
  host: TurnHost,
  delivery: Delivery,
  question: Question,
  chosen?: Pick<StoredEvents['answer'], 'value' | 'author'>,
): void {
  const { key, conversation, name, data } = question;
  // A person's choice cannot make a loop of failures, as a timeout could.
  const outcome = chosen ?? { isQuiet: question.isQuiet };
  const answer = toOwnRow({ kind: 'answer', key, conversation, name, data, ...outcome });
  // A deadline's timer ends with its row, and by now the name may be another question's.
  const timers = chosen && [{ kind: 'question' as const, name }];
  const outbound = [...removeButtons(host, question), ...dismissRow(host, delivery.claim)];
  delivery.commitWith({ timers, outbound }, { ...answer, low: !chosen });
}
