import type { IncomingMessage } from 'node:http';
import { startWsServer, type Peer } from './ws-server.ts';

export const SELF = 10001;
export const TOKEN = 'right-token';

type Json = Record<string, ReturnType<typeof JSON.parse>>;
export interface Call {
  action: string;
  params: Json;
  echo?: unknown;
  /** Answers with `ok` and this data, or with what `rest` overrides. */
  answer(data: unknown, rest?: Json): void;
  /** Does what the server would have done. */
  perform(): void;
  peer: Peer;
}

class Refusal extends Error {
  constructor(
    readonly retcode: number,
    message: string,
  ) {
    super(message);
  }
}

const escapeText = (text: string) =>
  text.replaceAll('&', '&amp;').replaceAll('[', '&#91;').replaceAll(']', '&#93;');

export const text = (value: string) => ({ type: 'text', data: { text: value } });

/** Segments in the string format. */
function toCq(segments: Json[]) {
  const parameter = ([key, value]: [string, unknown]) =>
    `,${key}=${escapeText(String(value)).replaceAll(',', '&#44;')}`;
  const code = ({ type, data }: Json) =>
    type === 'text'
      ? escapeText(data.text)
      : `[CQ:${type}${Object.entries(data ?? {})
          .map(parameter)
          .join('')}]`;
  return segments.map(code).join('');
}

/**
 * A OneBot 11 server on loopback, closed when the test ends. As `napcat` it has that server's
 * habits, as `lagrange` that one's reactions and codes, and otherwise only the standard's.
 * `override` takes over an action.
 */
export async function startOneBot({
  lagrange = false,
  napcat = !lagrange as boolean,
  format = 'array' as 'array' | 'string',
  selfId = SELF,
} = {}) {
  const calls: Call[] = [];
  const sent: Json[] = [];
  const messages = new Map<number, Json>();
  /** Each forward's entries: `user_id`, `nickname` and `message`. */
  const forwards = new Map<string, Json[]>();
  /** What `get_image` and `get_file` know of each file. */
  const images = new Map<string, Json>();
  /** The ids of the emoji that the account has put on each message. */
  const reactions = new Map<number, string[]>();
  const override: Record<string, ((call: Call) => unknown) | undefined> = {};
  const listeners = new Set<Peer>();
  const account = { online: true };
  let lastId = 0;

  const now = () => Math.floor(Date.now() / 1000);
  const encode = (segments: Json[]) => (format === 'string' ? toCq(segments) : segments);
  const event = (fields: Json): Json => ({ time: now(), self_id: selfId, ...fields });
  const write = (peer: Peer, frame: unknown) =>
    peer.socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame), () => {});
  const emit = (frame: unknown) => listeners.forEach((peer) => write(peer, frame));
  const failure = (retcode: number, why: string) => ({
    status: 'failed',
    retcode,
    data: null,
    ...(napcat && { message: why, wording: why }),
  });

  /** Someone writes: in a group if `group_id` is given without a `message_type`. */
  function say(content: string | Json[], fields: Json = {}) {
    const segments = typeof content === 'string' ? [text(content)] : content;
    const { user_id = 42, group_id } = fields;
    const made = event({
      post_type: 'message',
      message_type: group_id ? 'group' : 'private',
      sub_type: group_id ? 'normal' : 'friend',
      message_id: ++lastId,
      user_id,
      message: encode(segments),
      raw_message: toCq(segments),
      font: 14,
      sender: { user_id, nickname: 'nick' },
      ...(napcat && { message_format: format }),
      ...fields,
    });
    messages.set(made.message_id, made);
    if (napcat || made.post_type === 'message') emit(made);
    return made;
  }

  function send(target: Json, { message, auto_escape }: Json) {
    if (!message || !Object.values(target)[0]) throw new Refusal(1400, 'missing parameter');
    if (!account.online) throw new Refusal(1200, '网络连接异常');
    const isPlain = typeof message === 'string' && (auto_escape || !message.includes('[CQ:'));
    const given: Json[] = isPlain ? [text(message)] : message;
    if (given.some?.(({ data }) => /unreachable/.test(data.file)))
      throw new Refusal(1200, '文件处理失败: 下载文件失败: Not Found');
    // QQ shows nothing else of a message that has one of these.
    const alone = given.find?.(({ type }) => ['file', 'video', 'record'].includes(type));
    const segments = alone ? [alone] : given;
    const own = { post_type: 'message_sent', user_id: selfId, group_id: target.group_id };
    const { message_id } = say(segments, own);
    sent.push({ ...target, message: segments, message_id });
    return { message_id };
  }

  function find<Key, Value>(table: Map<Key, Value>, key: Key) {
    if (!table.has(key)) throw new Refusal(napcat ? 1200 : 100, '消息不存在');
    return table.get(key)!;
  }

  function notice(notice_type: string, fields: Json) {
    emit(event({ post_type: 'notice', notice_type, ...fields }));
  }

  /** Someone takes a message back. In a private chat the notice names only its author. */
  function recall(message_id: number, operator_id?: number) {
    const { group_id, user_id } = find(messages, message_id);
    messages.delete(message_id);
    if (!group_id) return notice('friend_recall', { user_id, message_id });
    notice('group_recall', { group_id, user_id, operator_id: operator_id ?? user_id, message_id });
  }

  /** Someone adds a reaction, or takes it back. */
  function react(
    message_id: number,
    emoji_id: string,
    { user_id = 42, is_add = true, ...rest }: Json = {},
  ) {
    const place = { group_id: find(messages, message_id).group_id, message_id, ...rest };
    const sub_type = is_add ? 'add' : 'remove';
    if (lagrange)
      notice('reaction', { ...place, operator_id: user_id, sub_type, code: emoji_id, count: 1 });
    else
      notice('group_msg_emoji_like', {
        ...place,
        user_id,
        likes: [{ emoji_id, count: 1 }],
        is_add,
      });
  }

  function addReaction(message_id: number, emojiId: string) {
    const own = reactions.get(message_id) ?? [];
    if (own.includes(emojiId)) return { result: 65002, errMsg: '已经设置过该表情' };
    react(message_id, emojiId, { user_id: selfId });
    reactions.set(message_id, [...own, emojiId]);
    return { result: 0, errMsg: '' };
  }

  const napcatActions: typeof actions = {
    set_msg_emoji_like: ({ message_id, emoji_id }) => addReaction(message_id, String(emoji_id)),
    set_input_status: () => ({ result: 0, errMsg: 'success' }),
    get_file: ({ file, file_id }) => actions.get_image!({ file: file ?? file_id }),
  };
  const lagrangeActions: typeof actions = {
    set_group_reaction({ group_id, message_id, code }) {
      if (typeof code !== 'string' || typeof group_id !== 'number') throw new Refusal(200, '');
      addReaction(message_id, code);
      return null;
    },
  };

  const actions: Record<string, (params: Json) => unknown> = {
    get_login_info: () => ({ user_id: selfId, nickname: 'bot' }),
    get_status: () => ({ online: account.online, good: true, stat: {} }),
    send_private_msg: (params) => send({ user_id: params.user_id }, params),
    send_group_msg: (params) => send({ group_id: params.group_id }, params),
    send_msg(params) {
      const kind = params.message_type ?? (params.group_id ? 'group' : 'private');
      return actions[`send_${kind}_msg`]!(params);
    },
    delete_msg: ({ message_id }) => (recall(message_id, selfId), null),
    get_msg({ message_id }) {
      const found = find(messages, message_id);
      const { time, message_type, sender, message } = found;
      const standard = { time, message_type, message_id, real_id: message_id, sender, message };
      return napcat ? { ...found, ...standard } : standard;
    },
    get_forward_msg({ id, message_id }) {
      const entries: Json[] = find(forwards, napcat ? (message_id ?? id) : id);
      const asMessage = ({ message, ...sender }: Json) => ({
        sender,
        time: 1700,
        message: encode(message),
      });
      const asNode = ({ message, ...sender }: Json) => ({
        type: 'node',
        data: { ...sender, content: encode(message) },
      });
      return napcat ? { messages: entries.map(asMessage) } : { message: entries.map(asNode) };
    },
    get_image: ({ file }) => ({ file: `/data/image/${file}`, ...find(images, file) }),
    ...(napcat && napcatActions),
    ...(lagrange && lagrangeActions),
  };

  function take(peer: Peer, frame: string) {
    let request: Json;
    try {
      request = JSON.parse(frame);
    } catch {
      return write(peer, { ...failure(1400, 'not JSON'), echo: null });
    }
    const { action, params = {}, echo } = request;
    const call: Call = {
      action,
      params,
      echo,
      peer,
      answer: (data, rest) => write(peer, { status: 'ok', retcode: 0, data, ...rest, echo }),
      perform() {
        try {
          if (!Object.hasOwn(actions, action))
            throw new Refusal(lagrange ? 404 : 1404, 'unknown action');
          call.answer(actions[action]!(params));
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          call.answer(null, failure(error.retcode, error.message));
        }
      },
    };
    calls.push(call);
    if (override[action]) override[action](call);
    else call.perform();
  }

  const addressOf = (request: IncomingMessage) => new URL(request.url!, 'ws://server');
  const tokenOf = (request: IncomingMessage) =>
    request.headers.authorization?.replace(/^Bearer /, '') ??
    addressOf(request).searchParams.get('access_token');

  const server = await startWsServer({
    admit: (request) =>
      napcat || tokenOf(request) === TOKEN ? undefined : { status: tokenOf(request) ? 403 : 401 },
    onPeer(peer) {
      if (tokenOf(peer.request) !== TOKEN) {
        write(peer, { ...failure(1403, 'token验证失败'), echo: null });
        return peer.socket.close();
      }
      const { pathname } = addressOf(peer.request);
      if (pathname !== '/event')
        peer.socket.on('message', (data: Buffer) => take(peer, data.toString()));
      if (pathname === '/api') return;
      listeners.add(peer);
      peer.socket.on('close', () => listeners.delete(peer));
      write(
        peer,
        event({ post_type: 'meta_event', meta_event_type: 'lifecycle', sub_type: 'connect' }),
      );
    },
  });

  return {
    ...server,
    config: { url: server.url, access_token: TOKEN, reconnect_interval: 20 },
    account,
    calls,
    sent,
    messages,
    forwards,
    images,
    reactions,
    override,
    say,
    notice,
    recall,
    react,
    /** Writes a frame as it is. */
    emit,
    /** Emits an event, adding its `time` and `self_id`. */
    post: (fields: Json) => emit(event(fields)),
    heartbeat() {
      const status = { online: account.online, good: true };
      emit(
        event({ post_type: 'meta_event', meta_event_type: 'heartbeat', interval: 30_000, status }),
      );
    },
    cut: () => server.peers.forEach((peer) => peer.cut()),
    /** The account's messages that have not been deleted, as a user sees them. */
    shown: () =>
      sent
        .filter(({ message_id }) => messages.has(message_id))
        .map(({ message, message_id }) => ({
          text: message.map(({ data }: Json) => data.text ?? '').join(''),
          files: message
            .filter(({ data }: Json) => data.file?.startsWith('base64://'))
            .map(({ data }: Json) => Buffer.from(data.file.slice('base64://'.length), 'base64')),
          reactions: reactions.get(message_id)?.length,
        })),
    /** The text of each message that was sent. */
    texts: (): string[] =>
      sent.map(({ message }) => message.map(({ data }: Json) => data.text ?? '').join('')),
  };
}
