/** Decides whether a message answers a question, when it reaches the head of its conversation. */
import { MIN_CLOCK_STEP_MS } from '../../../core/clock-steps.ts';
import type { InboundMessage } from '../../../core/message.ts';
import type { Claim } from '../../../core/queue.ts';
import { readProgress } from '../../../messages/intent.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import type { Choice } from '../stored-event.ts';
import { closeWithAnswer } from './close.ts';
import { findQuestions, isQuestionPress, type Question } from './match.ts';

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
  if (startedAt > host.now() + MIN_CLOCK_STEP_MS) return true;
  return receivedAt >= startedAt && timestamp + PLATFORM_CLOCK_TOLERANCE_MS >= startedAt;
}

/** True if the message answers exactly one open question. Its row then makes way for the `answer` event. */
export async function takeAnswer(
  host: TurnHost,
  delivery: Delivery,
  message: InboundMessage,
): Promise<boolean> {
  const { claim } = delivery;
  // It has had a turn as an ordinary message, and stays one.
  if (claim.progress !== undefined) return false;
  let answered: { question: Question; choice: Choice } | undefined;
  for (const found of await findQuestions(host.inbox, message, claim.tags)) {
    const { order, dueAt = Infinity } = found.stored;
    if (claim.order < order || claim.receivedAt >= dueAt) continue;
    if (!isQuestionPress(message) && !(await followsQuestion(host, found.question, message, claim)))
      continue;
    if (answered) return false;
    answered = found;
  }
  if (!answered) return false;
  const { question, choice } = answered;
  closeWithAnswer(host, delivery, question, { value: choice.value, author: message.author });
  return true;
}
