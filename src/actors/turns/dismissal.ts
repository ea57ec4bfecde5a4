/** Tells a platform that an interaction, such as a slash command, gets no answer. */
import type { NewRow } from '../../core/queue.ts';
import { toIntentRow } from '../../messages/intent.ts';
import { canMake } from '../sender/platform.ts';
import { placeOf } from './address.ts';
import type { TurnHost } from './host.ts';
import { toConversation } from './message.ts';
import type { Origin } from './origin.ts';
import { parseEvent } from './stored-event.ts';

/** The intent that does so, if the event is an interaction and the platform wants to know. */
export function dismiss(host: TurnHost, origin: Origin): NewRow[] {
  const { key, messageId, isInteraction } = origin;
  const action = { kind: 'dismiss', messageId, index: 0 } as const;
  const { peer, ...place } = placeOf(host, origin.conversation);
  if (!isInteraction || !peer.sender || !canMake(peer.sender.platform.adapter, action)) return [];
  return [toIntentRow(`${key}.dismiss`, { key, ...place, isQuiet: true, parts: [action] })];
}

/** The same, for an inbox row that ends without its turn's commit. It never throws. */
export function dismissRow(host: TurnHost, { payload }: { payload: string }): NewRow[] {
  try {
    const event = parseEvent(payload);
    if (event.kind !== 'message') return [];
    const { id: messageId, isInteraction } = event.message;
    const conversation = toConversation(event.message.conversation, host.endpoint);
    return dismiss(host, { key: event.key, messageId, isInteraction, conversation });
  } catch {
    return [];
  }
}
