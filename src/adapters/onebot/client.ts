import { OneBotError } from './error.ts';
import type { WireMessage } from './segments.ts';
import type { Session } from './session.ts';

/** A string is text. It is read for CQ codes only with `auto_escape: false`. */
interface Content {
  message: WireMessage;
  auto_escape?: boolean;
}

type Id = string | number;
type Sent = { message_id: number };

/** The standard's actions, as the wire has them. Servers add fields of their own. */
export interface OneBotActions {
  send_private_msg: [params: Content & { user_id: Id }, data: Sent];
  send_group_msg: [params: Content & { group_id: Id }, data: Sent];
  send_msg: [
    params: Content & { message_type?: 'private' | 'group' } & ({ user_id: Id } | { group_id: Id }),
    data: Sent,
  ];
  delete_msg: [params: { message_id: Id }, data: null];
  get_msg: [
    params: { message_id: Id },
    data: {
      time: number;
      message_type: 'private' | 'group';
      message_id: number;
      real_id: number;
      sender: { user_id?: number; nickname?: string; card?: string };
      message: WireMessage;
    },
  ];
  get_forward_msg: [params: { id: string }, data: { message?: unknown[]; messages?: unknown[] }];
  get_image: [params: { file: string }, data: { file: string; url?: string; base64?: string }];
  get_login_info: [params: object, data: { user_id: number; nickname: string }];
}

type Signature<Action> = Action extends keyof OneBotActions
  ? OneBotActions[Action]
  : [params: object, data: unknown];

/** `turn.client` of a OneBot endpoint. Its calls are made at once, and are not durable. */
export interface OneBotClient {
  /** The QQ number that is logged in. Unset until the first connection. */
  readonly selfId: string | undefined;
  /**
   * Makes any action, once. Resolves with its `data`, in which an integer past 2^53 is a string, or
   * rejects with a `OneBotError`.
   */
  call<Action extends keyof OneBotActions | (string & {})>(
    action: Action,
    params?: Signature<Action>[0],
    options?: { signal?: AbortSignal | undefined },
  ): Promise<Signature<Action>[1]>;
}

const NUMERIC_IDS = new Set(['user_id', 'group_id', 'message_id']);

/**
 * Ids are strings in the runtime and numbers on the wire, and text travels as a segment. An id past
 * 2^53 stays a string, since a server written in JavaScript would round it.
 */
function toWire(params: Record<string, unknown>): object {
  const entries = Object.entries(params).map(([key, value]) => {
    if (typeof value !== 'string') return [key, value];
    if (NUMERIC_IDS.has(key) && /^-?\d+$/.test(value) && Number.isSafeInteger(Number(value)))
      return [key, Number(value)];
    const isText = key === 'message' && params.auto_escape !== false;
    return [key, isText ? [{ type: 'text', data: { text: value } }] : value];
  });
  return Object.fromEntries(entries);
}

/** The client outlives each connection, and uses the latest one that has logged in. */
export function createClient(latest: () => Session | undefined): OneBotClient {
  return {
    get selfId() {
      return latest()?.selfId;
    },
    async call(action, params, { signal } = {}) {
      const session = latest();
      if (!session) throw new OneBotError(action, 'unsent', 'not connected');
      return (await session.call(action, toWire({ ...params }), signal)) as never;
    },
  };
}
