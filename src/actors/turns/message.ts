/** A message as an adapter admits it, and as a handler receives it. */
import type { Command, Conversation, EndpointRef, InboundMessage } from '../../core/message.ts';
import { checkKeys, OptionsError } from '../../core/options.ts';
import { parseCommand } from '../../messages/command.ts';
import { attachmentsIn } from './attachments.ts';
import type { TurnMessage } from './events.ts';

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
  command: true,
  mentionsMe: true,
  isInteraction: true,
} satisfies Record<keyof InboundMessage, true>);
const CONVERSATION_KEYS = ['id', 'kind', 'threadId', 'parent', 'endpoint'];

/** A misspelt key would drop an edit as a duplicate, or merge two threads. Only new messages are checked. */
export function checkSpelling(message: InboundMessage): void {
  checkKeys('ingress.admit', message, MESSAGE_KEYS, 'scrambled');
  checkKeys('ingress.admit: conversation', message.conversation, CONVERSATION_KEYS, 'scrambled');
}

export function toConversation(
  stored: InboundMessage['conversation'],
  endpoint: EndpointRef,
): Conversation {
  return { endpoint, kind: 'channel', ...stored };
}

function kindOf({ control, isEdit }: InboundMessage): TurnMessage['kind'] {
  if (control) return 'press';
  return isEdit ? 'edit' : 'message';
}

export function commandIn({ command, control, text }: InboundMessage): Command | undefined {
  if (command !== undefined || control) return command ?? undefined;
  return parseCommand(text);
}

function isForMe({ mentionsMe, control, isInteraction, conversation }: InboundMessage): boolean {
  return Boolean(mentionsMe || control || isInteraction) || conversation.kind === 'private';
}

export function toMessage(
  { key, message: stored }: { key: string; message: InboundMessage },
  endpoint: EndpointRef,
  receivedAt: number,
): TurnMessage {
  const { id, conversation, author, text, segments, timestamp = receivedAt, raw } = stored;
  return {
    kind: kindOf(stored),
    id,
    key,
    endpoint,
    conversation: toConversation(conversation, endpoint),
    author,
    text,
    segments: segments ?? [{ type: 'text', data: { text } }],
    command: commandIn(stored),
    mentionsMe: isForMe(stored),
    attachments: segments ? attachmentsIn(segments) : [],
    timestamp,
    raw,
  };
}
