/** A chat event as an adapter admits it: a reaction, a join, a leave, a deletion or the platform's own. */
import { z } from 'zod';
import { toStoredJson } from '../../core/json.ts';
import { escapePart, laneOf } from '../../core/lanes.ts';
import type { InboundEvent } from '../../core/message.ts';
import type { NewRow } from '../../core/new-row.ts';
import { nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import { toOwnRow } from './stored-event.ts';

const named = z.looseObject({ id: nonBlank });
const common = {
  id: nonBlank,
  conversation: named.extend({ threadId: nonBlank.optional() }),
  author: named.optional(),
  timestamp: z.number().optional(),
  raw: z.unknown().optional(),
};

const eventSchema = z.discriminatedUnion('kind', [
  strictOptions({
    ...common,
    kind: z.literal('reaction'),
    emoji: nonBlank,
    added: z.boolean(),
    target: named,
  }),
  strictOptions({ ...common, kind: z.enum(['join', 'leave']), member: named, isMe: z.boolean() }),
  strictOptions({ ...common, kind: z.literal('delete'), target: named }),
  strictOptions({ ...common, kind: z.literal('platform'), name: nonBlank }),
]);

/** Throws if the event is invalid or too large. `scoped` adds the login to a row's id. */
export function toChatRow(
  given: InboundEvent,
  key: string,
  scoped: (id: string) => string,
): NewRow {
  parseOptions('ingress.admitEvent', eventSchema, given);
  toStoredJson('The event', given);
  const { id, conversation, ...event } = given;
  const identity = scoped(`${event.kind}/${laneOf(conversation)}/${escapePart(id)}`);
  return toOwnRow({ kind: 'chat', key, conversation, event }, identity);
}
