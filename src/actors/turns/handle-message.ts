import { HawserError } from '../../core/errors.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { applyEdits, gatherBurst, mergeMessages } from './burst.ts';
import { runControl } from './control/run.ts';
import type { RunningTurns } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import { toMessage } from './message.ts';
import { runTurn } from './run.ts';
import type { StoredEvents } from './stored-event.ts';

/** Gives a message to `onControl`, or to `onMessage` with the rest of its burst. An echo goes to neither. */
export async function handleMessage(
  host: TurnHost,
  runningTurns: RunningTurns,
  delivery: Delivery,
  event: StoredEvents['message'],
): Promise<void> {
  const { claim } = delivery;
  if ((await host.isEcho(event.message)) || !delivery.isUnsettled) return;
  // Not in `dispatch.ts`, since this limit is for messages alone.
  if (host.now() - claim.queuedAt > host.maxBacklogAgeMs) {
    throw new HawserError(
      'event_too_old',
      'It waited longer than maxBacklogAgeMs.',
      'Retry it to have it answered after all.',
    );
  }
  if (claim.control) return runControl(host, runningTurns, delivery, event);

  const followers = host.merge ? await gatherBurst(host, claim, event.message) : [];
  if ('waitMs' in followers) return delivery.postpone(followers.waitMs);
  if (!delivery.isUnsettled) return;

  const first = { id: claim.id, receivedAt: claim.receivedAt, message: event.message };
  const messages = applyEdits(host, [first, ...followers]).map((each) =>
    toMessage(each.message, host.endpoint, each.receivedAt),
  );
  const message = mergeMessages(messages);
  await runTurn(host, runningTurns, delivery, {
    id: event.message.id,
    origin: { key: event.key, messageId: message.id, conversation: message.conversation },
    messages,
    merged: followers.map(({ id }) => id),
    handler: (turn) => host.handlers.onMessage(message, turn),
  });
}
