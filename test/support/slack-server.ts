import type { WebSocket } from 'ws';
import { proxyPage, serveApi, type Answer } from './fake-api.ts';
import { buttonsOf, findBlockProblem, notifies, textOf } from './slack-blocks.ts';
import { createInteractions, type Message } from './slack-interactions.ts';
import { postToSlackApp } from './slack-requests.ts';

const BOT = { user: 'UBOT', bot_id: 'BBOT' };
const NEEDS: Record<string, string> = {
  'chat.postMessage': 'chat:write',
  'chat.postEphemeral': 'chat:write',
  'assistant.threads.setStatus': 'chat:write',
  'conversations.history': 'channels:history',
  'conversations.replies': 'channels:history',
  'reactions.add': 'reactions:write',
  'users.info': 'users:read',
  'files.info': 'files:read',
  'files.getUploadURLExternal': 'files:write',
};

export const SLACK_TOKEN = 'xoxb-made-up-for-the-fake';
export const SLACK_APP_TOKEN = 'xapp-made-up-for-the-fake';

const isChannel = (id: string) => /^[CD]\d/.test(id);
/** A post may name a user or a channel's name, and is then told the channel's id. */
const channelFor = (to: string) => ({ UADA: 'D1', '#general': 'C1' })[to] ?? to;

const no = (error: string, more = {}) => ({ ok: false, error, ...more });

/** Slack's Socket Mode and Web API, for one app in one workspace. */
export async function startSlack() {
  const messages: Message[] = [];
  const files = new Map<string, { bytes?: Buffer } & Record<string, unknown>>();
  const tickets = new Set<string>();
  const names = new Map<string, string>();
  let count = 0;
  let micros = 0;
  const nextTs = () =>
    String((micros = Math.max(micros + 1, Date.now() * 1000))).replace(/\d{6}$/, '.$&');
  const state = {
    scopes: new Set([...Object.values(NEEDS), 'commands']),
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
    /** Channels that the bot is not in. */
    closed: new Set<string>(),
    /** Messages that only one user sees, and that no method can read or change. */
    ephemerals: [] as Message[],
    /** The modals that were opened. */
    views: [] as unknown[],
    /** By `channel ts`, the status that a thread shows. */
    statuses: new Map<string, string>(),
    /** Blocks of this type are refused. */
    refusedBlock: undefined as string | undefined,
    /** Where payloads are posted. Default: they go over Socket Mode. */
    requestUrl: undefined as string | undefined,
    /** The app's answer to each payload that was posted. */
    answers: [] as Promise<{ status: number; text: string }>[],
    /** Every payload that was delivered, for delivering again. */
    delivered: [] as [type: string, payload: unknown][],
    onAcknowledged: (_envelope: Record<string, unknown>) => {},
  };
  const openLinks = () => state.links.filter((link) => link.readyState === link.OPEN);

  /** With no connection open, an envelope is lost. */
  function deliver(type: string, payload: unknown, link = openLinks().at(-1)) {
    state.delivered.push([type, payload]);
    if (state.requestUrl) {
      const post = () => postToSlackApp(state.requestUrl!, type, payload);
      // One at a time, so that a test can count on their order.
      state.answers.push(Promise.resolve(state.answers.at(-1)).then(post));
      return;
    }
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
    if (parent) {
      parent.thread_ts = parent.ts;
      parent.reply_count = Number(parent.reply_count ?? 0) + 1;
      Object.assign(message, { parent_user_id: parent.user });
    }
    messages.push(message);
    if (!state.closed.has(message.channel)) emit(message, link);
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

  function remove(message: Message) {
    const { channel, ts: deleted_ts } = message;
    messages.splice(messages.indexOf(message), 1);
    const event = { type: 'message', subtype: 'message_deleted', channel, ts: nextTs() };
    emit({ ...event, deleted_ts, previous_message: message });
  }

  function emitReaction({ channel, ts, user: item_user }: Message, reaction, user, added = true) {
    const type = added ? 'reaction_added' : 'reaction_removed';
    const item = { type: 'message', channel, ts };
    emit({ type, user, reaction, item, item_user, event_ts: nextTs() });
  }

  const interactions = createInteractions({
    state,
    messages,
    bot: BOT,
    urlOf: () => api.front.url,
    nextTs,
    deliver,
    create,
    posts: (channel) => posts(channel),
  });

  function notePings(message, parsesBareNames = false) {
    state.pings.push(...notifies(message, parsesBareNames));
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

  function page(
    found: Message[],
    { oldest = 0, latest = Infinity, cursor = 0, include_all_metadata },
  ) {
    const recent = found.filter(({ ts }) => +ts >= Number(oldest) && +ts <= Number(latest));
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
    const closed = [channel, args.channel_id].find((id) => state.closed.has(id));
    if (closed) return no(closed.startsWith('D') ? 'channel_not_found' : 'not_in_channel');
    const inChannel = messages.filter((message) => message.channel === channel);
    const target = inChannel.find((message) => message.ts === ts);
    if (Buffer.byteLength(text) > 4000) return no('msg_too_long');
    const problem = findBlockProblem(blocks, state.refusedBlock);
    if (problem) return no('invalid_blocks', { response_metadata: { messages: [problem] } });
    if (/^(chat\.(update|delete)|reactions\.add)$/.test(method) && !target)
      return no('message_not_found');
    switch (method) {
      case 'auth.test':
        return { team_id: 'T1', user_id: BOT.user, user: 'shopbot', bot_id: BOT.bot_id };
      case 'apps.connections.open':
        tickets.add(`/link?ticket=socket-secret-${++count}`);
        return { url: api.front.url.replace('http', 'ws') + [...tickets].at(-1) };
      case 'chat.postMessage': {
        if (!text && blocks.length === 0) return no('no_text');
        notePings(args);
        state.statuses.delete(`${channel} ${args.thread_ts}`);
        const subtype = args.reply_broadcast && 'thread_broadcast';
        return { channel, ts: create({ ...args, ...BOT, channel, subtype }).ts };
      }
      case 'chat.postEphemeral':
        notePings(args);
        return { message_ts: interactions.whisper(args, args.user).ts };
      case 'assistant.threads.setStatus':
        if (!args.thread_ts) return no('invalid_thread_ts');
        if (args.status) state.statuses.set(`${args.channel_id} ${args.thread_ts}`, args.status);
        else state.statuses.delete(`${args.channel_id} ${args.thread_ts}`);
        return {};
      case 'views.open':
        if (!interactions.triggers.delete(args.trigger_id)) return no('invalid_trigger_id');
        return { view: { ...args.view, id: `V${state.views.push(args.view)}` } };
      case 'chat.update':
        if (!text && blocks.length === 0) return no('no_text');
        notePings(args, args.parse !== 'none');
        change(target!, { text, blocks, edited: { user: BOT.user, ts: nextTs() } });
        return { channel, ts };
      case 'chat.delete':
        remove(target!);
        return { channel, ts };
      case 'reactions.add':
        if (state.reactions.includes(`${ts} ${args.name}`)) return no('already_reacted');
        if (!/^[\w+-]+(::skin-tone-[2-6])?$/.test(args.name)) return no('invalid_name');
        state.reactions.push(`${ts} ${args.name}`);
        emitReaction(target!, args.name, BOT.user);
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
      case 'users.info': {
        // The display name is empty until its user sets one.
        const profile = { display_name: '', real_name: names.get(args.user) };
        return profile.real_name ? { user: { id: args.user, profile } } : no('user_not_found');
      }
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
        const { ts: sharedAt } = create({
          ...args,
          ...BOT,
          subtype: 'file_share',
          channel: to,
          files: shared,
        });
        for (const file of shared) file.shares = { public: { [to]: [{ ts: sharedAt }] } };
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
    if (area === 'respond') return interactions.respond(name, JSON.parse(String(body)));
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
      ['blocks', 'metadata', 'files', 'view'].includes(key) ? JSON.parse(value) : value,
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

  return Object.assign(state, api, interactions.controls, {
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
    remove,
    /** What a reader sees of a message: the text of its blocks, if it has any. */
    textOf,
    /** A message's rows of `{ label, value }` and `{ label, url }`. */
    buttonsOf,
    /** The files that the bot has shared, as `{ name, bytes }`. */
    uploads: (channel?: string) =>
      posts(channel)
        .flatMap((message) => (message.files ?? []) as { name: string; bytes: Buffer }[])
        .map(({ name, bytes }) => ({ name, bytes })),
    sendPhoto: (bytes: Buffer, { text = '', channel = 'C1', by = 'UADA' } = {}) =>
      create({
        text,
        channel,
        user: by,
        subtype: 'file_share',
        files: [addFile('photo.png', 'image/png', bytes)],
      }),
    /** Slack tells of a new member twice: by an event, and by a notice in the channel. */
    join(user = 'UNEW', channel = 'C1', name = 'Bo') {
      names.set(user, name);
      emit({ type: 'member_joined_channel', user, channel, event_ts: nextTs() });
      create({ subtype: 'channel_join', user, channel, text: `<@${user}> has joined the channel` });
    },
    leave(user = 'UNEW', channel = 'C1') {
      const event =
        user === BOT.user ? { type: 'channel_left' } : { type: 'member_left_channel', user };
      emit({ ...event, channel, event_ts: nextTs() });
    },
    /** `name` is Slack's, such as `+1`. */
    react: (message: Message, name: string, { by = 'UADA', added = true } = {}) =>
      emitReaction(message, name, by, added),
  });
}
