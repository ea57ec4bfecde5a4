/** Decides whether a message answers a question, when it reaches the head of its conversation. */
import type { StoredTimer } from '../../../core/effects.ts';
import type { InboundMessage } from '../../../core/message.ts';
import type { Claim } from '../../../core/queue.ts';
import { readProgress } from '../../../messages/intent.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { closeWithAnswer, questionIn, type Question } from './close.ts';
import { choiceIn, findQuestions, isQuestionPress } from './match.ts';

/** How far a platform's time may be behind ours. Some platforms give whole seconds. */
const PLATFORM_CLOCK_TOLERANCE_MS = 2000;

/** Whether whoever typed a message can have seen the question. */
async function followsQuestion(
  host: TurnHost,
  { sendId }: Question,
  { timestamp = Infinity }: InboundMessage,
  { receivedAt }: Claim,
): Promise<boolean> {
  if (sendId === undefined) return false;
  const send = await host.outboxRows.find({ id: sendId });
  // It has been pruned, so it was sent long ago.
  if (!send) return true;
  const { startedAt } = readProgress(send.progress);
  if (startedAt === undefined) return false;
  // A date in the future means that the clock was set back, and then the comparison proves nothing.
  if (startedAt > host.now() + PLATFORM_CLOCK_TOLERANCE_MS) return true;
  return receivedAt >= startedAt && timestamp + PLATFORM_CLOCK_TOLERANCE_MS >= startedAt;
}

async function fits(
  host: TurnHost,
  stored: StoredTimer,
  question: Question,
  message: InboundMessage,
  claim: Claim,
): Promise<boolean> {
  if (claim.order < stored.order || claim.receivedAt >= (stored.dueAt ?? Infinity)) return false;
  if (question.from !== undefined && question.from !== message.author?.id) return false;
  if (!choiceIn(message, question.choices)) return false;
  return isQuestionPress(message) || followsQuestion(host, question, message, claim);
}

/** True if the message answers exactly one open question. Its row then makes way for the `answer` event. */
export async function takeAnswer(
  host: TurnHost,
  delivery: Delivery,
  message: InboundMessage,
): Promise<boolean> {
  const found = await findQuestions(host.inbox, message, { limit: Infinity, withPayload: true });
  let answered: Question | undefined;
  for (const stored of found) {
    const question = questionIn(stored);
    if (!(await fits(host, stored, question, message, delivery.claim))) continue;
    if (answered) return false;
    answered = question;
  }
  if (!answered) return false;
  const { value } = choiceIn(message, answered.choices)!;
  closeWithAnswer(host, delivery, answered, { value, author: message.author });
  return true;
}
