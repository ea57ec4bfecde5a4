/** Keeps the messages that a send's name stands for, as results in the outbox. */
import type { KeptResult } from '../../core/effects.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Queue } from '../../core/queue.ts';
import type { Intent, NamedMessages, Progress } from '../../messages/intent.ts';
import { idsIn, messageKey, messagesAfterChange, messagesOf } from '../../messages/named.ts';
import { nameKey, type SendName } from '../../messages/named.ts';
import { isPost } from './platform.ts';

/**
 * What commits as a named intent settles: the name's messages, and then each message's name. A send
 * that failed takes the name too, so that an edit meant for it changes no older message.
 */
export function recordName(intent: Intent, progress: Progress, keepUntil: number): KeptResult[] {
  const { name, to, threadId } = intent;
  if (name === undefined) return [];
  const messages = isPost(intent.parts[0]!)
    ? messagesOf(intent, progress)
    : messagesAfterChange(progress);
  if (!messages) return [];
  const value = JSON.stringify({ name, threadId } satisfies SendName);
  return [
    { id: nameKey(intent, name), value: JSON.stringify(messages), keepUntil },
    ...idsIn(messages).map((id) => ({ id: messageKey(to, id), value, keepUntil })),
  ];
}

export async function readName(
  outbox: Pick<Queue, 'result'>,
  place: Pick<Intent, 'to' | 'threadId'>,
  name: string,
): Promise<NamedMessages | undefined> {
  const json = await outbox.result({ id: nameKey(place, name) });
  return json === undefined ? undefined : (JSON.parse(json) as NamedMessages);
}

export function checkIsPosted(name: string, found: NamedMessages | undefined): NamedMessages {
  if (found?.main !== undefined) return found;
  throw new PlatformMessageRejectedError(
    found
      ? `The message named ${JSON.stringify(name)} is not known to have been posted. Send it again.`
      : `No message of this conversation is named ${JSON.stringify(name)}. If that is a message's id, give it as { id }. Otherwise give the reply that name; it is kept for retention.completedTtlMs after its last use.`,
  );
}
