/**
 * How an event is kept in an inbox row. To add a kind, list it in `StoredEvents`: the compiler then
 * asks for its check below, and for its handler in `dispatch.ts`.
 */
import { HawserError } from '../../core/errors.ts';
import { toNewRow } from '../../core/ingress-queue.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { NewRow } from '../../core/queue.ts';
import { checkMessage } from './message.ts';

const VERSION = 1;

interface Tagged<Kind> {
  kind: Kind;
  /** Random, and the same on every run. The ids of the turn's sends begin with it. */
  key: string;
  /** Why the adapter set it aside. */
  refusal?: string | undefined;
}

export interface StoredEvents {
  message: Tagged<'message'> & { message: InboundMessage };
}

export type EventKind = keyof StoredEvents;
type StoredEvent = StoredEvents[EventKind];

/** Each throws if a stored event lacks what its kind needs. */
const CHECKS: { [Kind in EventKind]: (event: StoredEvents[Kind]) => void } = {
  message: ({ message }) => checkMessage(message),
};

/** A message is stored without its kind, as version 0.1.0 stores it. */
export function toEventRow(id: string, lane: string, event: StoredEvent): NewRow {
  const kind = event.kind === 'message' ? undefined : event.kind;
  return toNewRow(id, { v: VERSION, ...event, kind }, lane);
}

export function parseEvent(payload: string): StoredEvent {
  try {
    const event = JSON.parse(payload) as StoredEvent & { v: unknown };
    if (event.v !== VERSION) throw new TypeError('unknown version');
    event.kind ??= 'message';
    (CHECKS[event.kind] as (event: StoredEvent) => void)(event);
    return event;
  } catch {
    throw new HawserError(
      'unreadable_event',
      'The stored event is not a message that this version can read.',
      'Retry it with the version that stored it, or discard it.',
    );
  }
}

/** Like `parseEvent`, but also throws for an event that the adapter set aside, which no handler may see. */
export function readEvent(payload: string): StoredEvent {
  const event = parseEvent(payload);
  if (event.refusal === undefined) return event;
  throw new HawserError('unreadable_event', event.refusal, 'A retry cannot help: discard it.');
}

export function messageIn(event: StoredEvent): InboundMessage | undefined {
  return 'message' in event ? event.message : undefined;
}
