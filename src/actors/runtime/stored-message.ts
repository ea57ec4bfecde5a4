/** How an adapter's message is kept in the inbox, and read back. */
import { HawserError } from '../../core/errors.ts';
import { toNewRow } from '../../core/ingress-queue.ts';
import { escapePart, laneOf } from '../../core/lanes.ts';
import type { EndpointRef, InboundMessage, Message } from '../../core/message.ts';
import { OptionsError, checkKeys } from '../../core/options.ts';
import type { Claim, NewRow } from '../../core/queue.ts';

const VERSION = 1;

export interface StoredMessage {
  v: typeof VERSION;
  /** Random, and stored with the first copy. The ids of the turn's sends grow from it. */
  key: string;
  message: InboundMessage;
  /** Why the adapter set it aside. */
  refusal?: string | undefined;
}

export function checkMessage(message: InboundMessage): void {
  const { id, eventId = id, text, conversation } = Object(message) as Partial<InboundMessage>;
  const names = {
    id,
    eventId,
    'conversation.id': conversation?.id,
    'conversation.threadId': conversation?.threadId ?? '-',
  };
  for (const [name, value] of Object.entries(names)) {
    if (typeof value !== 'string' || value.trim() === '') {
      throw new OptionsError(
        `ingress.admit: a message's ${name} must be a string that is not blank.`,
      );
    }
  }
  if (typeof text !== 'string')
    throw new OptionsError("ingress.admit: a message's text must be a string.");
}

const MESSAGE_KEYS = Object.keys({
  id: true,
  eventId: true,
  conversation: true,
  author: true,
  text: true,
  segments: true,
  timestamp: true,
  raw: true,
  sourceId: true,
  control: true,
  isEdit: true,
} satisfies Record<keyof InboundMessage, true>);
const CONVERSATION_KEYS = ['id', 'kind', 'threadId', 'parent', 'endpoint'];

/** A misspelt key would drop an edit as a duplicate, or merge two threads. What is already stored is not asked. */
export function checkSpelling(message: InboundMessage): void {
  checkKeys('ingress.admit', message, MESSAGE_KEYS, 'scrambled');
  checkKeys('ingress.admit: conversation', message.conversation, CONVERSATION_KEYS, 'scrambled');
}

/** Identities and cursors belong to the platform account, where an adapter has named one. */
export function scoped(account: string | undefined, name: string): string {
  return account === undefined ? name : `${escapePart(account)}::${name}`;
}

export function rowIdOf(message: InboundMessage, account: string | undefined): string {
  const { eventId, conversation, id } = message;
  return scoped(account, eventId ?? `${laneOf(conversation)}/${escapePart(id)}`);
}

export function toMessageRow(
  message: InboundMessage,
  account: string | undefined,
  key: string,
  refusal?: string,
): NewRow {
  return toNewRow(
    rowIdOf(message, account),
    { v: VERSION, key, message, refusal } satisfies StoredMessage,
    laneOf(message.conversation),
  );
}

/** Throws `unreadable_event`, which no retry mends, for an event that no handler may see. */
export function readStoredMessage({ payload }: Pick<Claim, 'payload'>): StoredMessage {
  const stored = parseStoredMessage(payload);
  if (stored.refusal === undefined) return stored;
  throw new HawserError('unreadable_event', stored.refusal, 'A retry cannot help: discard it.');
}

export function parseStoredMessage(payload: string): StoredMessage {
  try {
    const stored = JSON.parse(payload) as StoredMessage;
    if (stored.v !== VERSION) throw new TypeError('unknown version');
    checkMessage(stored.message);
    return stored;
  } catch {
    throw new HawserError(
      'unreadable_event',
      'The stored event is not a message that this version can read.',
      'Retry it with the version that stored it, or discard it.',
    );
  }
}

export function toMessage(
  stored: InboundMessage,
  endpoint: EndpointRef,
  receivedAt: number,
): Message {
  const { id, conversation, author, text, segments, timestamp = receivedAt, raw } = stored;
  return {
    id,
    endpoint,
    conversation: { endpoint, kind: 'channel', ...conversation },
    author,
    text,
    segments: segments ?? [{ type: 'text', data: { text } }],
    timestamp,
    raw,
  };
}
