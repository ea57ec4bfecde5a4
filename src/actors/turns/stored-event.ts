/**
 * How an event is kept in an inbox row. To add a kind, list it in `StoredEvents`: the compiler then
 * asks for its check below, and for its handler in `dispatch.ts`.
 */
import { HawserError } from '../../core/errors.ts';
import { toNewRow } from '../../core/ingress-queue.ts';
import { laneOf } from '../../core/lanes.ts';
import type { Author, ChatEventDetails, InboundEvent, InboundMessage } from '../../core/message.ts';
import type { NewRow } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import type { Action } from '../../messages/intent.ts';
import { checkMessage } from './message.ts';

const VERSION = 1;

interface Tagged<Kind> {
  kind: Kind;
  /** Random, and the same on every run. The ids of the turn's sends begin with it. */
  key: string;
  /** Why the adapter set it aside. */
  refusal?: string | undefined;
}

/** An event for `onEvent`, or on its way there. */
interface Own<Kind> extends Tagged<Kind> {
  conversation: InboundMessage['conversation'];
  /** See `Origin`. */
  isQuiet?: true | undefined;
}

interface Named<Kind> extends Own<Kind> {
  name: string;
  data: unknown;
}

export interface Choice {
  label: string;
  value: string;
}

export interface StoredEvents {
  message: Tagged<'message'> & {
    message: InboundMessage;
    /** It looked like an answer at admission, so nobody has yet asked whether it is a control event. */
    isSpared?: true;
  };
  chat: Own<'chat'> & {
    event: ChatEventDetails & Pick<InboundEvent, 'author' | 'timestamp' | 'raw'>;
  };
  /** An occurrence has the `rule` of its repeating timer. */
  timer: Named<'timer'> & { dueAt: number; rule?: string | undefined };
  app: Named<'app'> & { isAwaited?: true | undefined };
  answer: Named<'answer'> & { value?: string | undefined; author?: Author | undefined };
  failure: Own<'failure'> & {
    failed: StoredEvents['message' | 'chat' | 'timer' | 'app' | 'answer'];
    /** When the failed event was admitted, and the ids of the messages that were set aside with it. */
    receivedAt: number;
    burst?: string[] | undefined;
    error: Fault;
  };
  undelivered: Own<'undelivered'> & { name: string | undefined; error: Fault };
  /** A repeating timer. No handler sees it: when due, it sets itself again and gives a `timer`. */
  cron: Named<'cron'> & { cron: string; timeZone: string };
  /** An open question. No handler sees it: at its deadline, it gives an `answer` that has timed out. */
  question: Named<'question'> & {
    choices: Choice[];
    from?: string | undefined;
    /** The id of the intent that asks it. Absent if a hook cancelled that. */
    sendId?: string | undefined;
    /** Absent if it has no buttons, or the platform cannot remove them. */
    removal?: Action | undefined;
  };
  /** The next page of a conversation's history, which is to be read. No handler sees it. */
  history: Own<'history'> & {
    login?: string | undefined;
    /** When the gap began and ended, and the somewhat earlier time from which to read. */
    since: number;
    gapAt: number;
    after: number;
    cursor?: string | undefined;
    /** A live event is waiting for it. */
    isUrgent?: true | undefined;
  };
  /** A live event that waits behind missed messages. `at` is the platform's time, if it gave one. Without a `row`, it only uses up an id. */
  held: Own<'held'> & { at?: number | undefined; row?: NewRow };
}

export type EventKind = keyof StoredEvents;
export type StoredEvent = StoredEvents[EventKind];
export type OwnEvent = Exclude<StoredEvent, { kind: 'message' }>;

function checkOwn({ key, conversation }: OwnEvent): void {
  if (typeof key !== 'string' || typeof conversation.id !== 'string') throw new TypeError('no key');
}

/** Each throws if a stored event lacks what its kind needs. */
const CHECKS: { [Kind in EventKind]: (event: StoredEvents[Kind]) => void } = {
  message: ({ message }) => checkMessage(message),
  chat: checkOwn,
  timer: checkOwn,
  app: checkOwn,
  answer: checkOwn,
  failure: checkOwn,
  undelivered: checkOwn,
  cron: checkOwn,
  question: checkOwn,
  history: checkOwn,
  held: checkOwn,
};

/** A message is stored without its kind, as version 0.1.0 stores it. */
export function toEventRow(id: string, lane: string, event: StoredEvents['message']): NewRow {
  return toNewRow(id, { v: VERSION, ...event, kind: undefined }, lane);
}

/** Rows with the same kind and `identity` are duplicates. */
export function toOwnRow(event: OwnEvent, identity: string = event.key): NewRow & { lane: string } {
  const conversation = { ...event.conversation, endpoint: undefined };
  return {
    id: `hawser:${event.kind}/${identity}`,
    lane: laneOf(event.conversation),
    payload: JSON.stringify({ v: VERSION, ...event, conversation }),
  };
}

export function parseEvent(payload: string): StoredEvent {
  try {
    const event = JSON.parse(payload) as StoredEvent & { v: unknown };
    if (event.v !== VERSION) throw new TypeError('unknown version');
    (event as { kind?: EventKind }).kind ??= 'message';
    (CHECKS[event.kind] as (event: StoredEvent) => void)(event);
    return event;
  } catch {
    throw new HawserError(
      'unreadable_event',
      'The stored event is not in a form that this version can read.',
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
