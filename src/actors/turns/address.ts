/** Addresses: how the application names a conversation on any endpoint. */
import { z } from 'zod';
import type { EndpointPlan, PlatformTraits } from '../../core/adapter.ts';
import { HawserError } from '../../core/errors.ts';
import type { Conversation, EndpointRef } from '../../core/message.ts';
import { nonBlank, OptionsError, parseOptions } from '../../core/options.ts';
import { strictOptions, suggest } from '../../core/options.ts';
import type { AccountAddress } from '../../core/queue.ts';
import type { SendingAccount } from '../sender/admission.ts';

/** A `message.conversation`, or one named by its endpoint's id, such as `ntfy~default`, and its own. */
export type Address =
  | Conversation
  | {
      endpoint: string;
      id: string;
      /** Default: what the adapter can tell from the id, or else `channel`. */
      kind?: Conversation['kind'] | undefined;
      threadId?: string | undefined;
    };

/** A configured endpoint, as something to address. */
export interface Peer extends PlatformTraits {
  readonly ref: EndpointRef;
  readonly account: AccountAddress;
  /** Absent if the endpoint only receives. */
  readonly sender: SendingAccount | undefined;
}

export interface Directory {
  find(endpoint: string): Peer | undefined;
  ids(): string[];
}

/** Where an address leads. */
export interface Place {
  peer: Peer;
  to: string;
  threadId: string | undefined;
  /** Absent if the address gave no kind, and its id reveals none. */
  conversation: Conversation | undefined;
}

const kindSchema = z.enum(['private', 'group', 'channel']);

const addressSchema = strictOptions({
  endpoint: z.union(
    [nonBlank, z.object({ id: nonBlank }).transform(({ id }) => id)],
    'must be the id of an endpoint, such as "ntfy~default"',
  ),
  id: nonBlank,
  kind: kindSchema.optional(),
  threadId: nonBlank.optional(),
  parent: z.object({ kind: kindSchema, id: z.string() }).optional(),
});

export function toPeer(
  { id, adapter, name, kindOf, anonymous }: EndpointPlan,
  sender?: SendingAccount,
): Peer {
  const account = { channel: adapter, accountId: name };
  return { ref: Object.freeze({ id, adapter }), account, kindOf, anonymous, sender };
}

/** A turn's own conversation. It is copied, since the handler can change the one that it is given. */
export function placeOf({ peer }: { peer: Peer }, given: Conversation): Place {
  const { id, threadId, parent } = given;
  const conversation = parent ? { ...given, parent: { ...parent } } : { ...given };
  return { peer, to: id, threadId, conversation };
}

export function findPeer(where: string, directory: Directory, endpoint: string): Peer {
  const peer = directory.find(endpoint);
  if (peer) return peer;
  throw new HawserError(
    'unknown_endpoint',
    `${where}: there is no endpoint ${JSON.stringify(endpoint)}.`,
    suggest(endpoint, directory.ids()),
  );
}

export function findPlace(where: string, directory: Directory, address: unknown): Place {
  const { endpoint, ...given } = parseOptions(`${where}: the address`, addressSchema, address);
  const peer = findPeer(where, directory, endpoint);
  const kind = given.kind ?? (peer.kindOf ? peer.kindOf(given.id) : 'channel');
  const conversation = kind && { endpoint: peer.ref, ...given, kind };
  return { peer, to: given.id, threadId: given.threadId, conversation };
}

/** Like `findPlace`, for a call that reaches the conversation's events or state, which go by its kind. */
export function findConversation(
  where: string,
  directory: Directory,
  address: unknown,
): { peer: Peer; conversation: Conversation } {
  const { peer, conversation } = findPlace(where, directory, address);
  if (conversation) return { peer, conversation };
  throw new OptionsError(
    `${where}: on ${peer.ref.adapter}, this id does not show the kind of conversation. Add "kind" to the address: "private", "group" or "channel".`,
  );
}
