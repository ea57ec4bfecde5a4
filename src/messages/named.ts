/**
 * Which messages a send's name stands for. They are recorded as the send settles, and read by the
 * edit, deletion or reaction that is behind it in the same lane.
 */
import { escapePart } from '../core/lanes.ts';
import { receiptOf, type Intent, type NamedMessages, type Part, type Progress } from './intent.ts';

export function nameKey(
  { to, threadId = '' }: Pick<Intent, 'to' | 'threadId'>,
  name: string,
): string {
  return `hawser:name/${escapePart(to)}/${escapePart(threadId)}/${name}`;
}

/** The key of a message's `SendName`. It names no thread, since not every platform's events do. */
export function messageKey(to: string, messageId: string): string {
  return `hawser:message/${escapePart(to)}/${messageId}`;
}

/** The name of the send that a message is part of, and the thread that this name belongs to. */
export interface SendName {
  name: string;
  threadId?: string | undefined;
}

export function idsIn({ main, texts, files }: NamedMessages): string[] {
  return main === undefined ? [] : [...texts, main, ...files];
}

/** Whether the text of a named send is in this message. */
export function hasTextIn({ main, texts }: NamedMessages, messageId: string | undefined): boolean {
  return [...texts, main].includes(messageId);
}

/** What a change has left of its send, followed by the posts of a long edit. */
export function messagesAfterChange({ left, parts }: Progress): NamedMessages | undefined {
  if (!left) return undefined;
  const posted = receiptOf({ parts: parts.slice(1) }, 0).platformMessageIds;
  const texts = [...new Set([...left.texts, left.main!, ...posted])];
  return { ...left, main: texts.pop(), texts };
}

function isTextOnly(part: Part): boolean {
  return part.kind === 'text' || (part.kind === 'payload' && !part.payload.mediaUrls?.length);
}

function hasWords(part: Part): boolean {
  if (part.kind === 'payload' && part.payload.channelData?.buttons) return true;
  return 'text' in part && part.text !== '';
}

export function messagesOf(intent: Intent, progress: Progress): NamedMessages {
  const posted = progress.parts.flatMap((state, position) => {
    const ids = state.state === 'sent' ? state.receipt.platformMessageIds : [];
    return ids.map((id) => ({ id, part: intent.parts[position]! }));
  });
  const main = posted.findLast(({ part }) => hasWords(part)) ?? posted.at(-1);
  const others = posted.filter((each) => each !== main);
  return {
    main: main?.id,
    texts: others.filter(({ part }) => isTextOnly(part)).map(({ id }) => id),
    files: others.filter(({ part }) => !isTextOnly(part)).map(({ id }) => id),
  };
}
