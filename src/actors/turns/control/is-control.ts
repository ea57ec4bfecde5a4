import type { EndpointRef } from '../../../core/message.ts';
import { refusePromise } from '../../../core/thenable.ts';
import { toMessage } from '../message.ts';
import { isQuestionPress } from '../questions/match.ts';
import type { StoredEvents } from '../stored-event.ts';
import type { Handlers } from '../types.ts';

/** Whether a message goes to `onControl`. It throws what `isControl` throws. */
export function isControlEvent(
  { onControl, isControl, presses }: Pick<Handlers, 'onControl' | 'isControl' | 'presses'>,
  endpoint: EndpointRef,
  event: StoredEvents['message'],
  receivedAt: number,
): boolean {
  if (!onControl || isQuestionPress(event.message)) return false;
  if (event.message.control === true && presses !== 'turn') return true;
  return Boolean(refusePromise('isControl', isControl?.(toMessage(event, endpoint, receivedAt))));
}
