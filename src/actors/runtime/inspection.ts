/** XState hands whatever an actor threw, or a promise rejected with, to an inspector untouched. */
import type { AnyEventObject, InspectionEvent } from 'xstate';
import { toFault } from '../../core/errors.ts';

type Redact = (text: string) => string;

function redactEvent(event: AnyEventObject, redact: Redact): AnyEventObject {
  if (event.type === 'xstate.promise.reject') {
    return { ...event, data: toFault(event.data, redact) };
  }
  if (!event.type.startsWith('xstate.error.')) return event;
  return { ...event, error: toFault(event.error, redact) };
}

/** The same inspection event, with each such error as a redacted code and message. */
export function redactInspection(inspected: InspectionEvent, redact: Redact): InspectionEvent {
  if (!('event' in inspected)) return inspected;
  const copy = { ...inspected, event: redactEvent(inspected.event, redact) };
  if ('snapshot' in copy && copy.snapshot.status === 'error') {
    copy.snapshot = { ...copy.snapshot, error: toFault(copy.snapshot.error, redact) };
  }
  return copy;
}
