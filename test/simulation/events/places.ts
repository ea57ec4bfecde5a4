/** The conversations of the `events` and `chat` families, each named as its account and its inbox lane. */
import type { Conversation } from '../../../src/index.ts';
import { CHANNEL } from '../world.ts';

/** Where people write. `a/x/t` is a thread of `a/x`. */
export const CHATS = ['a/x', 'a/y', 'a/x/t', 'b/x'] as const;
export const PLACES = [...CHATS, 'local/x'] as const;

export type Chat = (typeof CHATS)[number];
export type Place = (typeof PLACES)[number];

export function partsOf(place: Place) {
  const [account, id, threadId] = place.split('/') as [string, string, string?];
  const lane = place.slice(account.length + 1);
  return { account, id, threadId, lane, destination: `${account}/${id}` };
}

export function addressAt(place: Place) {
  const { account, id, threadId } = partsOf(place);
  return {
    endpoint: account === 'local' ? 'local~default' : `${CHANNEL}~${account}`,
    id,
    threadId,
  };
}

export function placeOf({ endpoint, id, threadId }: Conversation) {
  const account = endpoint.adapter === CHANNEL ? endpoint.id.split('~')[1] : endpoint.adapter;
  return [account, id, threadId ?? []].flat().join('/');
}

/** Whether `place` is `parent`, or one of its threads. */
export const isWithin = (place: string, parent: string) => `${place}/`.startsWith(`${parent}/`);

/** With one account, what the other's conversation would get goes to one of the first's. */
export function fitToAccounts<Schedule extends { hasTwoAccounts: boolean }>(
  schedule: Schedule,
): Schedule {
  if (schedule.hasTwoAccounts) return schedule;
  return JSON.parse(JSON.stringify(schedule).replaceAll('"b/x"', '"a/y"')) as Schedule;
}
