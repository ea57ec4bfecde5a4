/** A test runtime's endpoints, its short addresses, and what is stored for a conversation. */
import { findConversation, type Address, type Peer } from '../actors/turns/address.ts';
import { parseEvent, type StoredEvents } from '../actors/turns/stored-event.ts';
import type { StoredTimer, TimerKind } from '../core/effects.ts';
import { laneOf } from '../core/lanes.ts';
import type { Conversation } from '../core/message.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import type { Store } from '../core/store.ts';
import type { TestAddress, TestQuestion, TestTimer } from './test-runtime-types.ts';

export const LOCAL = 'local~default';

export interface Places {
  /** Every endpoint but the local one. */
  readonly chats: readonly Peer[];
  toAddress: (given: TestAddress) => Address;
  find(where: string, address: TestAddress): Conversation;
  timers(address: TestAddress): Promise<TestTimer[]>;
  questions(address: TestAddress): Promise<TestQuestion[]>;
}

function toPeer(id: string): Peer {
  const [adapter, accountId] = id.split('~') as [string, string];
  return { ref: { id, adapter }, account: { channel: adapter, accountId }, sender: undefined };
}

function toTimer({ name, dueAt, payload }: StoredTimer): TestTimer {
  const { cron, timeZone, data } = parseEvent(payload!) as Partial<StoredEvents['cron']>;
  return withoutUndefined({ name, dueAt: dueAt!, cron, timeZone, data });
}

function toQuestion({ name, dueAt, payload }: StoredTimer): TestQuestion {
  const { choices, from, data } = parseEvent(payload!) as StoredEvents['question'];
  return withoutUndefined({ name, choices, from, dueAt, data });
}

/** `home` is the endpoint of an address that names none. */
export function createPlaces(store: Store, home: string, more: readonly string[]): Places {
  const peers = new Map([home, LOCAL, ...more].map((id) => [id, toPeer(id)]));
  const directory = { find: (id: string) => peers.get(id), ids: () => [...peers.keys()] };

  function toAddress(given: TestAddress): Address {
    if (typeof given === 'string') return { endpoint: home, id: given };
    return { ...given, endpoint: Object(given).endpoint ?? home };
  }

  function read(kind: TimerKind, address: TestAddress): Promise<StoredTimer[]> {
    const { peer, conversation } = findConversation(`${kind}s`, directory, toAddress(address));
    const inbox = store.queue({ ...peer.account, direction: 'in' });
    return inbox.timers({ kind, lane: laneOf(conversation), limit: Infinity, withPayload: true });
  }

  return {
    chats: [...peers.values()].filter(({ ref }) => ref.id !== LOCAL),
    toAddress,
    find: (where, address) => findConversation(where, directory, toAddress(address)).conversation,
    timers: async (address) => (await read('timer', address)).map(toTimer),
    questions: async (address) => (await read('question', address)).map(toQuestion),
  };
}
