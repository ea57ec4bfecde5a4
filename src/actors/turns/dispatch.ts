/** The way into the turn layer: hands each claimed event to the code for its kind. */
import { describeError } from '../../core/errors.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { handleHeld } from './catch-up/handle-held.ts';
import { handleHistory } from './catch-up/handle-history.ts';
import type { RunningTurns } from './control/running-turn.ts';
import { handleEvent } from './handle-event.ts';
import { handleMessage } from './handle-message.ts';
import type { TurnHost } from './host.ts';
import { closeWithAnswer } from './questions/close.ts';
import { readEvent, type EventKind, type StoredEvents } from './stored-event.ts';
import { handleCron } from './timers/handle-cron.ts';

type Handle<Kind extends EventKind> = (
  host: TurnHost,
  delivery: Delivery,
  event: StoredEvents[Kind],
  runningTurns: RunningTurns,
) => Promise<void>;

const HANDLERS: { [Kind in EventKind]: Handle<Kind> } = {
  message: handleMessage,
  chat: handleEvent,
  timer: handleEvent,
  app: handleEvent,
  answer: handleEvent,
  failure: handleEvent,
  undelivered: handleEvent,
  cron: handleCron,
  history: handleHistory,
  held: handleHeld,
  question: async (host, delivery, question) => closeWithAnswer(host, delivery, question),
};

export function dispatchEvent(
  host: TurnHost,
  runningTurns: RunningTurns,
  delivery: Delivery,
): Promise<void> {
  const event = readEvent(delivery.claim.payload);
  delivery.onListenerError = (error) =>
    host.logger.error('A listener on the signal threw', { error: describeError(error) });
  const handle = HANDLERS[event.kind] as Handle<EventKind>;
  return handle(host, delivery, event, runningTurns);
}
