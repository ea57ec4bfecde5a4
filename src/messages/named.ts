/**
 * Which messages a send's name stands for. They are recorded as the send settles, and read by the
 * edit, deletion or reaction that is behind it in the same lane.
 */
import { escapePart } from '../core/lanes.ts';
import type { Intent, NamedMessages, Part, Progress } from './intent.ts';

export function nameKey(
  { to, threadId = '' }: Pick<Intent, 'to' | 'threadId'>,
  name: string,
): string {
  return `hawser:name/${escapePart(to)}/${escapePart(threadId)}/${name}`;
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
