import { HawserError } from '../../core/errors.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { gatherBurst, mergeBurst } from './burst.ts';
import { isControlEvent } from './control/is-control.ts';
import { runControl } from './control/run.ts';
import type { RunningTurns } from './control/running-turn.ts';
import { dismissRow } from './dismissal.ts';
import type { TurnHost } from './host.ts';
import { toOrigin } from './origin.ts';
import { postponeIfStoreFails } from './postpone.ts';
import { takeAnswer } from './questions/answer.ts';
import { isQuestionPress } from './questions/match.ts';
import { runTurn } from './run.ts';
import type { StoredEvents } from './stored-event.ts';

const warned = new WeakSet<TurnHost>();

/** A bot that only takes events has chosen not to hear messages, so they are no dead letters. */
function warnOfNoHandler(host: TurnHost): void {
  if (!warned.has(host)) host.logger.warn('Messages are ignored, since there is no onMessage');
  warned.add(host);
}

/**
 * Gives a message to the question that it answers, to `onControl`, or to `onMessage` with the rest
 * of its burst. An echo, or a press that its question does not take, goes to none of them.
 */
export async function handleMessage(
  host: TurnHost,
  delivery: Delivery,
  event: StoredEvents['message'],
  runningTurns: RunningTurns,
): Promise<void> {
  const { claim } = delivery;
  const { id, receivedAt } = claim;
  if ((await host.isEcho(event.message)) || !delivery.isUnsettled) return;
  if (claim.questions) {
    const isTaken = await takeAnswer(host, delivery, event.message).catch(
      postponeIfStoreFails(delivery),
    );
    if (isTaken !== false) return;
  }
  if (isQuestionPress(event.message)) {
    const about = { id: event.message.id };
    return host.logger.info("A press was ignored: its question is closed or another's", about);
  }
  delivery.refuseIfGivenUp();
  // Not in `dispatch.ts`, since this limit is for messages alone.
  if (host.now() - claim.queuedAt > host.maxBacklogAgeMs) {
    throw new HawserError(
      'event_too_old',
      'It waited longer than maxBacklogAgeMs.',
      'Retry it to have it answered after all.',
    );
  }
  if (
    claim.control ||
    (event.isSpared && isControlEvent(host.handlers, host.endpoint, event, receivedAt))
  )
    return runControl(host, runningTurns, delivery, event);

  const { onMessage } = host.handlers;
  if (!onMessage) {
    warnOfNoHandler(host);
    return delivery.commitWith({ outbound: dismissRow(host, claim) });
  }
  const mayHaveBurst = host.merge !== undefined || claim.progress !== undefined;
  const followers = mayHaveBurst ? await gatherBurst(host, claim, event.message) : [];
  if ('waitMs' in followers) return delivery.postpone(followers.waitMs);
  if (!delivery.isUnsettled) return;

  const first = { id, key: event.key, receivedAt, message: event.message };
  const { message, messages } = mergeBurst(host, [first, ...followers]);
  await runTurn(host, runningTurns, delivery, {
    id: event.message.id,
    origin: toOrigin(event, message),
    messages,
    merged: followers.map((follower) => follower.id),
    handler: (turn) => onMessage(message, turn),
  });
}
