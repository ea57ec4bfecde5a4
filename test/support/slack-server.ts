import type { WebSocket } from 'ws';
import { proxyPage, serveApi, type Answer } from './fake-api.ts';

const BOT = { user: 'UBOT', bot_id: 'BBOT' };
const NEEDS: Record<string, string> = {
  'chat.postMessage': 'chat:write',
  'conversations.history': 'channels:history',
  'conversations.replies': 'channels:history',
  'reactions.add': 'reactions:write',
  'files.info': 'files:read',
  'files.getUploadURLExternal': 'files:write',
};

export const SLACK_TOKEN = 'xoxb-made-up-for-the-fake';
export const SLACK_APP_TOKEN = 'xapp-made-up-for-the-fake';

type Message = { channel: string; ts: string; text?: string; thread_ts?: string } & Record<
  string,
  unknown
>;

const isChannel = (id: string) => /^[CD]\d/.test(id);
/** A post may name a user or a channel's name, and is then told the channel's id. */
const channelFor = (to: string) => ({ UADA: 'D1', '#general': 'C1' })[to] ?? to;

const no = (error: string, more = {}) => ({ ok: false, error, ...more });

/** Slack's Socket Mode and Web API, for one app in one workspace. */
export async function startSlack() {
  const messages: Message[] = [];
  const files = new Map<string, { bytes?: Buffer } & Record<string, unknown>>();
  const tickets = new Set<string>();
  let count = 0;
  const nextTs = () => `${Math.floor(Date.now() / 1000)}.${String(++count).padStart(6, '0')}`;
  const state = {
    scopes: new Set(Object.values(NEEDS)),
    /** Envelopes that await their acknowledgement. Each new connection is offered them again. */
    unacknowledged: new Map<string, Record<string, unknown>>(),
    reactions: [] as string[],
    /** The text of each post or edit whose mentions notified somebody. */
    pings: [] as string[],
    /** Every connection that was made, oldest first. */
    links: [] as WebSocket[],
    /** Sent in place of `hello`. */
    dismissal: undefined as string | undefined,
    pageSize: 200,
    onAcknowledged: (_envelope: Record<string, unknown>) => {},
  };
  const openLinks = () => state.links.filter((link) => link.readyState === link.OPEN);

  /** With no connection open, an envelope is lost. */
  function deliver(type: string, payload: unknown, link = openLinks().at(-1)) {
    if (!link) return;
    const envelope = { envelope_id: `envelope-${++count}`, type, payload, retry_attempt: 0 };
    state.unacknowledged.set(envelope.envelope_id, envelope);
    link.send(JSON.stringify(envelope));
  }

  function emit(event: unknown, link?: WebSocket) {
    const wrapper = { type: 'event_callback', token: 'verification-secret', team_id: 'T1' };
    deliver('events_api', { ...wrapper, event_id: `Ev${++count}`, event }, link);
  }

  function create(fields: Record<string, unknown>, link?: WebSocket) {
    const message = { type: 'message', channel: 'C1', user: 'UADA', ts: nextTs(), ...fields };
    // A message that gets its first reply names itself as the thread.
    const parent = messages.find(({ ts }) => ts === fields.thread_ts);
    if (parent) parent.thread_ts = parent.ts;
    messages.push(message);
    emit(message, link);
    return message;
  }

  function change(message: Message, fields: Record<string, unknown>) {
    const previous_message = { ...message };
    Object.assign(message, fields);
    const { channel } = message;
    emit({
      type: 'message',
      subtype: 'message_changed',
      channel,
      ts: nextTs(),
      message,
      previous_message,
    });
  }

  function notePings({ text = '', blocks = [] }, parsesBareNames = false) {
    const sections = blocks.filter(({ type }) => type === 'section').map((block) => block.text);
    for (const part of [{ text, verbatim: !parsesBareNames }, ...sections]) {
      if (/<[@!]/.test(part.text) || (!part.verbatim && /@(here|channel)/.test(part.text)))
        state.pings.push(part.text);
    }
  }

  function addFile(name: string, mimetype: string, bytes?: Buffer, url?: string) {
    const id = `F${++count}`;
    const file = {
      id,
      name,
      mimetype,
      size: bytes?.length,
      url_private: url ?? `${api.front.url}/files/${id}`,
      url_private_download: url ? undefined : `${api.front.url}/files/${id}/download`,
    };
    files.set(id, { ...file, bytes });
    return file;
  }

  function page(found: Message[], { oldest = 0, cursor = 0, include_all_metadata }) {
    const recent = found.filter(({ ts }) => Number(ts) >= Number(oldest));
    const end = Number(cursor) + state.pageSize;
    const shown = recent
      .slice(Number(cursor), end)
      .map((message) => (include_all_metadata ? message : { ...message, metadata: undefined }));
    return {
      messages: shown,
      response_metadata: { next_cursor: end < recent.length ? `${end}` : '' },
    };
  }

  function perform(method: string, args) {
    const { ts = args.timestamp, text = '', blocks = [] } = args;
    const channel = method === 'chat.postMessage' ? channelFor(args.channel) : args.channel;
    if (channel !== undefined && !isChannel(channel)) return no('channel_not_found');
    const inChannel = messages.filter((message) => message.channel === channel);
    const target = inChannel.find((message) => message.ts === ts);
    if (Buffer.byteLength(text) > 4000) return no('msg_too_long');
    if (
      blocks.length > 50 ||
      blocks.some((block) => block.text?.text.length > 3000 || block.elements?.length > 25)
    )
      return no('invalid_blocks');
    const broken = blocks.findIndex(({ image_url }) => /unreachable/.test(image_url));
    const why = `[ERROR] downloading image failed [json-pointer:/blocks/${broken}/image_url]`;
    if (broken >= 0) return no('invalid_blocks', { response_metadata: { messages: [why] } });
    if (/^(chat\.(update|delete)|reactions\.add)$/.test(method) && !target)
      return no('message_not_found');
    switch (method) {
      case 'auth.test':
        return { team_id: 'T1', user_id: BOT.user, bot_id: BOT.bot_id };
      case 'apps.connections.open':
        tickets.add(`/link?ticket=socket-secret-${++count}`);
        return { url: api.front.url.replace('http', 'ws') + [...tickets].at(-1) };
      case 'chat.postMessage': {
        if (!text && blocks.length === 0) return no('no_text');
        notePings(args);
        const subtype = args.reply_broadcast && 'thread_broadcast';
        return { channel, ts: create({ ...args, ...BOT, channel, subtype }).ts };
      }
      case 'chat.update':
        if (!text && blocks.length === 0) return no('no_text');
        notePings(args, args.parse !== 'none');
        change(target!, { text, blocks, edited: { user: BOT.user, ts: nextTs() } });
        return { channel, ts };
      case 'chat.delete':
        messages.splice(messages.indexOf(target!), 1);
        emit({
          type: 'message',
          subtype: 'message_deleted',
          channel,
          ts: nextTs(),
          deleted_ts: ts,
          previous_message: target,
        });
        return { channel, ts };
      case 'reactions.add':
        if (state.reactions.includes(`${ts} ${args.name}`)) return no('already_reacted');
        if (!/^[\w+-]+$/.test(args.name)) return no('invalid_name');
        state.reactions.push(`${ts} ${args.name}`);
        return {};
      case 'conversations.history':
        return page(
          inChannel
            .filter((each) => (each.thread_ts ?? each.ts) === each.ts || each.reply_broadcast)
            .reverse(),
          args,
        );
      case 'conversations.replies':
        if (!target) return no('thread_not_found');
        return page(
          inChannel.filter((each) => each === target || each.thread_ts === ts),
          args,
        );
      case 'files.info':
        return files.has(args.file) ? { file: files.get(args.file) } : no('file_not_found');
      case 'files.delete':
        return files.delete(args.file) ? {} : no('file_not_found');
      case 'files.getUploadURLExternal': {
        const { id } = addFile(args.filename, 'application/octet-stream');
        return { file_id: id, upload_url: `${api.front.url}/upload/${id}` };
      }
      case 'files.completeUploadExternal': {
        const shared = args.files.map(({ id }) => files.get(id));
        if (!shared.every((file) => file?.bytes)) return no('file_not_found');
        const to = args.channel_id ?? channelFor(args.channels);
        if (!isChannel(to)) return no('invalid_arguments');
        notePings(args);
        create({ ...args, ...BOT, subtype: 'file_share', channel: to, files: shared });
        return { files: args.files };
      }
      default:
        return no('unknown_method');
    }
  }

  const api = await serveApi(({ line, headers, body }): Answer => {
    const [, area, name = '', download] = line.split('/');
    const token = headers.authorization?.replace('Bearer ', '');
    if (area === 'upload') {
      files.get(name)!.bytes = body;
      return { body: `OK - ${body.length}` };
    }
    if (area === 'page') return proxyPage(200, 'Sign in, or view the file');
    if (area === 'files') {
      const { bytes, mimetype } = files.get(name)!;
      const isServed = token === SLACK_TOKEN && (download || mimetype !== 'application/pdf');
      return isServed ? { body: bytes } : { status: 302, headers: { location: '/page' } };
    }
    if (token !== (name === 'apps.connections.open' ? SLACK_APP_TOKEN : SLACK_TOKEN))
      return { body: no('invalid_auth') };
    const needed = NEEDS[name];
    if (needed && !state.scopes.has(needed)) return { body: no('missing_scope', { needed }) };
    const args = [...new URLSearchParams(String(body))].map(([key, value]) => [
      key,
      ['blocks', 'metadata', 'files'].includes(key) ? JSON.parse(value) : value,
    ]);
    return {
      headers: { 'x-oauth-scopes': [...state.scopes].join() },
      body: { ok: true, ...perform(name, Object.fromEntries(args)) },
    };
  });

  api.sockets.on('connection', (link, { url = '' }) => {
    if (!tickets.delete(url)) return link.close(1008);
    if (state.dismissal)
      return link.send(JSON.stringify({ type: 'disconnect', reason: state.dismissal }));
    const isAlone = openLinks().length === 0;
    state.links.push(link);
    link.send(JSON.stringify({ type: 'hello', num_connections: openLinks().length }));
    for (const envelope of isAlone ? state.unacknowledged.values() : [])
      link.send(JSON.stringify({ ...envelope, retry_attempt: 1, retry_reason: 'timeout' }));
    link.on('message', (data: Buffer) => {
      const { envelope_id } = JSON.parse(String(data));
      const envelope = state.unacknowledged.get(envelope_id);
      state.unacknowledged.delete(envelope_id);
      if (envelope) state.onAcknowledged(envelope);
    });
  });

  /** The bot's messages that still stand, oldest first. */
  const posts = (channel = 'C1') =>
    messages.filter((message) => message.user === BOT.user && message.channel === channel);

  return Object.assign(state, api, {
    config: { token: SLACK_TOKEN, appToken: SLACK_APP_TOKEN, baseUrl: `${api.url}/api`, paceMs: 0 },
    addFile,
    deliver,
    emit,
    openLinks,
    posts,
    texts: (channel?: string) => posts(channel).map(({ text }) => text!),
    say: (text: string, fields = {}, link?: WebSocket) => create({ text, ...fields }, link),
    edit: (message: Message, text: string) => change(message, { text, edited: { ts: nextTs() } }),
    change,
    disconnect: (reason: string, link = openLinks().at(-1)!) =>
      link.send(JSON.stringify({ type: 'disconnect', reason })),
    /** Presses a button of `shown`, or else of the bot's latest message that has any. */
    press(
      label: string,
      channel?: string,
      { shown, by = 'UADA' }: { shown?: Message; by?: string } = {},
    ) {
      const buttonsOf = ({ blocks = [] }) => blocks.flatMap(({ elements = [] }) => elements);
      const message = shown ?? posts(channel).findLast((post) => buttonsOf(post).length > 0)!;
      const { action_id, value } = buttonsOf(message).find(({ text }) => text.text === label);
      deliver('interactive', {
        type: 'block_actions',
        token: 'verification-secret',
        response_url: `${api.url}/actions/response-secret`,
        user: { id: by, name: 'ada' },
        container: {
          type: 'message',
          channel_id: message.channel,
          message_ts: message.ts,
          thread_ts: message.thread_ts,
        },
        message,
        actions: [{ type: 'button', action_id, value, action_ts: nextTs() }],
      });
    },
  });
}
