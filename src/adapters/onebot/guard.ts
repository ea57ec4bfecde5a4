import { createGuard, type PlatformGuard } from '../../adapter-kit/narrow.ts';
import type { OneBotClient } from './client.ts';
import type { WireMessage } from './segments.ts';

/** An integer past 2^53 is a string. */
type Id = number | string;

/** An event as the server sent it. Which fields it has depends on its type, and servers add their own. */
export interface OneBotEvent {
  /** Unix seconds. */
  time: number;
  self_id: Id;
  post_type: 'message' | 'notice' | 'request';
  message_type?: 'private' | 'group';
  notice_type?: string;
  request_type?: string;
  sub_type?: string;
  message_id?: Id;
  user_id?: Id;
  group_id?: Id;
  operator_id?: Id;
  /** Who was poked. */
  target_id?: Id;
  message?: WireMessage;
  raw_message?: string;
  sender?: { user_id?: Id; nickname?: string; card?: string; role?: 'owner' | 'admin' | 'member' };
  /** What a request says. */
  comment?: string;
  /** Names a request, to the action that answers it. */
  flag?: string;
  [field: string]: unknown;
}

/** Tells whether a message, an event or a turn is on OneBot, and types its `raw` or `client`. */
export const isOneBot: PlatformGuard<'onebot', OneBotEvent, OneBotClient> = createGuard('onebot');
