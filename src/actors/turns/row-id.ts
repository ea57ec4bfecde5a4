/** The ids of an adapter's rows and cursors. Each login has its own. */
import { escapePart, laneOf } from '../../core/lanes.ts';
import type { InboundMessage } from '../../core/message.ts';

/** `login` is who is signed in at the platform, if the adapter has said. */
export function scopeId(login: string | undefined, name: string): string {
  return login === undefined ? name : `${escapePart(login)}::${name}`;
}

export function messageRowId(login: string | undefined, message: InboundMessage): string {
  const { eventId, conversation, id } = message;
  return scopeId(login, eventId ?? `${laneOf(conversation)}/${escapePart(id)}`);
}
