/** Keeps the messages that a send's name stands for, as a result in the outbox. */
import type { Effects } from '../../core/effects.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Queue } from '../../core/queue.ts';
import type { Intent, NamedMessages, Progress } from '../../messages/intent.ts';
import { messagesOf, nameKey } from '../../messages/named.ts';
import type { Outbox } from './outbox.ts';
import { isPost } from './platform.ts';

/**
 * What commits as a named intent settles. A send that failed takes the name too, so that an edit
 * meant for it changes no older message. `changed` is what an action has left of its target.
 */
export function recordName(
  outbox: Outbox,
  intent: Intent,
  progress: Progress,
  changed: NamedMessages | undefined,
): Effects | undefined {
  if (intent.name === undefined) return undefined;
  const messages = isPost(intent.parts[0]!) ? messagesOf(intent, progress) : changed;
  const keepUntil = Math.min(outbox.clock.now() + outbox.nameTtlMs, Number.MAX_SAFE_INTEGER);
  const id = nameKey(intent, intent.name);
  return messages && { result: { id, value: JSON.stringify(messages), keepUntil } };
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
      : `No message of this conversation is named ${JSON.stringify(name)}. Give the reply that name; it is kept for retention.completedTtlMs after its last use.`,
  );
}
