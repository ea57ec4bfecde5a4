import type { WebSocket } from 'ws';
import {
  APPLICATION,
  createInteractions,
  EPHEMERAL,
  refusal,
  type Fields,
} from './discord-interactions.ts';
import { BOT, CHANNEL, createPerson, DIRECT_CHANNEL, GUILD, PERSON } from './discord-person.ts';
import { serveApi, type Answer, type Call } from './fake-api.ts';

const MESSAGE_CONTENT = 1 << 15;
const tokenWith = (secret: string) => `${Buffer.from(BOT.id).toString('base64url')}.fake.${secret}`;

export { BOT, CHANNEL, DIRECT_CHANNEL, GUILD, PERSON };
export const DISCORD_TOKEN = tokenWith('made-up-for-the-fake');
export const WRONG_DISCORD_TOKEN = tokenWith('refused-by-the-fake');

interface Session {
  intents: number;
  events: string[];
  socket?: WebSocket;
}

/** The bit of the intent that an event needs, where the fake heeds one. */
function intentFor(t: string, d): number | undefined {
  if (/^GUILD_(CREATE|UPDATE|DELETE)$/.test(t)) return 1 << 0;
  if (/^GUILD_MEMBER_(ADD|REMOVE)$/.test(t)) return 1 << 1;
  if (t.startsWith('MESSAGE_REACTION_')) return d.guild_id ? 1 << 10 : 1 << 13;
  return undefined;
}

function areValidRows(rows: { components: Fields[] }[] = []) {
  const all = rows.flatMap((row) => row.components);
  const ids = all.flatMap(({ custom_id }) => custom_id ?? []);
  const isValid = ({ style, label, custom_id, url }: Fields) =>
    !(label?.length > 80) &&
    (style === 5 ? url?.length <= 512 && !custom_id : custom_id?.length <= 100 && !url);
  return (
    [rows, ...rows.map((row) => row.components)].every(({ length }) => length <= 5) &&
    all.every(isValid) &&
    new Set(ids).size === ids.length
  );
}

const isEmpty = ({ content, embeds, attachments, components }: Fields) =>
  !content && !embeds?.length && !attachments?.length && !components?.length;

/** Discord's gateway and REST API, version 10, for one bot in one server. */
export async function startDiscord({ heartbeatMs = 41_250 } = {}) {
  const sessions = new Map<string, Session>();
  const messages = new Map<string, Fields>();
  const byNonce = new Map<string, { id: string }>();
  const files = new Map<string, Buffer>();
  const buckets = new Map<string, { used: number; resetAt: number }>();
  let lastId = 0n;
  /** An id's upper bits are the milliseconds since 2015. */
  function nextId() {
    const first = BigInt(Date.now() - Date.UTC(2015, 0)) << 22n;
    return String((lastId = first > lastId ? first : lastId + 1n));
  }
  const state = {
    /** Every payload that a client sent, with the path that it had dialled. */
    received: [] as { op: number; d; path: string }[],
    closeCodes: [] as number[],
    reactions: [] as string[],
    /** The text of each post or edit whose mentions notified somebody. */
    pings: [] as string[],
    tooMany: 0,
    answersBeats: true,
    /** During an outage, logins wait here while heartbeats are still answered. */
    heldLogins: undefined as (() => void)[] | undefined,
    maxFileBytes: 10 * 1024 * 1024,
    allowsMessageContent: true,
    /** Without that permission, a channel's history is an empty list. */
    mayReadHistory: true,
    /** Channels that the bot may not view. Its commands can still be used there. */
    hiddenChannels: new Set<string>(),
    systemChannel: CHANNEL as string | null,
    closesResumesWith: undefined as number | undefined,
    /** A resume is given every event since READY, whatever it asks for. */
    replaysAll: false,
    resumeUrl: undefined as string | undefined,
    quota: { total: 1000, remaining: 1000, reset_after: 3_600_000, max_concurrency: 1 },
    /** Posts to each channel. */
    rate: { limit: 1000, windowMs: 1000 },
  };

  function emit(session: Session, t: string, d) {
    const intent = intentFor(t, d);
    if (intent && !(session.intents & intent)) return;
    const isWithheld = t === 'MESSAGE_CREATE' && d.guild_id && !(session.intents & MESSAGE_CONTENT);
    const shown = isWithheld ? { ...d, content: '', attachments: [] } : d;
    session.events.push(JSON.stringify({ op: 0, t, s: session.events.length + 1, d: shown }));
    session.socket?.send(session.events.at(-1)!);
  }

  const dispatch = (t: string, d: unknown) => sessions.forEach((session) => emit(session, t, d));

  function attach(filename: string, content_type: string, bytes: Buffer) {
    const id = nextId();
    files.set(id, bytes);
    const url = `${api.front.url}/attachments/${id}?ex=1&is=2&hm=signed`;
    return { id, filename, content_type, size: bytes.length, url };
  }

  function create(fields: Record<string, unknown>) {
    const message = {
      id: nextId(),
      type: 0,
      channel_id: CHANNEL,
      guild_id: fields.channel_id === DIRECT_CHANNEL ? undefined : GUILD,
      author: PERSON,
      content: '',
      attachments: [],
      embeds: [],
      mentions: String(fields.content).includes(BOT.id) ? [BOT] : [],
      timestamp: new Date().toISOString(),
      edited_timestamp: null,
      ...fields,
    };
    messages.set(message.id, message);
    dispatch('MESSAGE_CREATE', message);
    return message;
  }

  function edit(id: string, fields: Record<string, unknown>) {
    const change = { ...fields, edited_timestamp: new Date().toISOString() };
    dispatch('MESSAGE_UPDATE', Object.assign(messages.get(id)!, change));
    return messages.get(id);
  }

  function patch(id: string, body): Answer {
    const { allowed_mentions: _, uploads = [], ...fields } = body;
    const old = messages.get(id)!;
    if (old.author !== BOT) return refusal(403, 50005, 'Cannot edit a message by another user');
    // Uploads are added to the attachments that the body lists, or else to all.
    const isKept = (file) => fields.attachments?.some((each) => each.id === file.id) ?? true;
    // A field that is left out keeps its value.
    const next = { ...fields, attachments: [...old.attachments.filter(isKept), ...uploads] };
    const refused = findRefusal({ ...old, ...next });
    if (refused) return refused;
    notePings(body);
    return { body: edit(id, next) };
  }

  function remove(id: string) {
    const { channel_id, guild_id } = messages.get(id)!;
    messages.delete(id);
    dispatch('MESSAGE_DELETE', { id, channel_id, guild_id });
  }

  function findRefusal(message): Answer | undefined {
    const { content, embeds, attachments, components } = message;
    const isTooLong = content?.length > 2000 || embeds?.length > 10 || attachments?.length > 10;
    if (isTooLong || !areValidRows(components)) return refusal(400, 50035, 'Invalid Form Body');
    if (attachments?.some(({ size }) => size > state.maxFileBytes))
      return refusal(413, 40005, 'Request entity too large');
    return isEmpty(message) ? refusal(400, 50006, 'Cannot send an empty message') : undefined;
  }

  /** Newest first. With `after`, the page is that of the oldest messages after it. */
  function history(channel: string, query: URLSearchParams): Answer {
    const [after, before, limit] = ['after', 'before', 'limit'].map((key) => query.get(key));
    const all = [...messages.values()].filter(
      ({ id, channel_id, flags }) =>
        channel_id === channel &&
        !(flags & EPHEMERAL) &&
        (!after || BigInt(id) > BigInt(after)) &&
        (!before || BigInt(id) < BigInt(before)),
    );
    const count = Number(limit ?? 50);
    const page = after ? all.slice(0, count) : all.slice(-count);
    // Only the gateway names a message's server.
    const shown = page
      .reverse()
      .map((message) => ({ ...message, guild_id: undefined, member: undefined }));
    return { body: state.mayReadHistory ? shown : [] };
  }

  async function readBody({ headers, body }: Call) {
    const type = headers['content-type'] ?? '';
    if (!type.startsWith('multipart/')) return body.length > 0 ? JSON.parse(String(body)) : {};
    const form = await new Response(body, { headers: { 'content-type': type } }).formData();
    const parts = [...form.values()].filter((value) => typeof value !== 'string');
    const uploads = await Promise.all(
      parts.map(async (file) =>
        attach(file.name, file.type, Buffer.from(await file.arrayBuffer())),
      ),
    );
    return { ...JSON.parse(form.get('payload_json') as string), uploads };
  }

  function notePings({ content = '', allowed_mentions }) {
    const mayPing = allowed_mentions?.parse?.length !== 0;
    if (mayPing && /@everyone|@here|<@/.test(content)) state.pings.push(content);
  }

  function post(channel_id: string, { uploads = [], ...given }): Answer {
    const body: Fields = { ...given, attachments: uploads };
    const now = Date.now();
    const { limit, windowMs } = state.rate;
    if ((buckets.get(channel_id)?.resetAt ?? 0) <= now)
      buckets.set(channel_id, { used: 0, resetAt: now + windowMs });
    const bucket = buckets.get(channel_id)!;
    const retry_after = (bucket.resetAt - now) / 1000;
    const headers = {
      'x-ratelimit-bucket': 'posts',
      'x-ratelimit-limit': String(limit),
      'x-ratelimit-remaining': String(Math.max(0, limit - ++bucket.used)),
      'x-ratelimit-reset-after': String(retry_after),
    };
    if (bucket.used > limit) {
      state.tooMany++;
      return {
        status: 429,
        headers,
        body: { message: 'Rate limited.', retry_after, global: false },
      };
    }
    const { nonce, enforce_nonce } = body;
    if (String(nonce).length > 25) return refusal(400, 50035, 'Invalid Form Body');
    const refused = findRefusal(body);
    if (refused) return refused;
    const first = enforce_nonce && byNonce.get(nonce);
    if (first && !messages.has(first.id)) return refusal(404, 10008, 'Unknown Message');
    if (first) return { headers, body: first };
    notePings(body);
    byNonce.set(nonce, create({ ...body, channel_id, author: BOT }));
    return { headers, body: byNonce.get(nonce) };
  }

  const interactions = createInteractions({
    nextId,
    messages,
    createOwn: (fields) => create({ ...fields, author: BOT }),
    findRefusal,
    patch,
    remove,
  });

  const api = await serveApi(async (call): Promise<Answer> => {
    const file = /^GET \/attachments\/(\d+)\?.*hm=signed/.exec(call.line);
    if (file) return { body: files.get(file[1]!) };
    const line = call.line.replace(' /api/v10/', ' /');
    const body = await readBody(call);
    const byToken = interactions.answerByToken(line, body);
    if (byToken) return byToken;
    if (call.headers.authorization !== `Bot ${DISCORD_TOKEN}`)
      return refusal(401, 0, '401: Unauthorized');
    if (!call.headers['user-agent']?.startsWith('DiscordBot ('))
      return refusal(403, 40333, 'internal network error');
    if (line === 'GET /gateway/bot')
      return {
        body: {
          url: `${api.front.url.replace('http', 'ws')}/gateway`,
          shards: 1,
          session_start_limit: state.quota,
        },
      };

    const ofApplication = interactions.answerApplication(line, body);
    if (ofApplication) return ofApplication;
    const [path = '', query] = line.split('?');
    const route =
      /^(\w+) \/channels\/(\d+)\/(messages|typing)(?:\/(\d+))?(?:\/reactions\/(.+)\/@me)?$/;
    const [, method, channel, kind, id, emoji] = route.exec(path) ?? [];
    if (!channel) return refusal(404, 0, '404: Not Found');
    if (channel === GUILD) return refusal(404, 10003, 'Unknown Channel');
    if (state.hiddenChannels.has(channel)) return refusal(403, 50001, 'Missing Access');
    if (kind === 'typing') return { status: 204 };
    if (!id && method === 'GET') return history(channel, new URLSearchParams(query));
    if (!id) return post(channel, body);
    const { channel_id, flags } = messages.get(id) ?? {};
    if (channel_id !== channel || flags & EPHEMERAL) return refusal(404, 10008, 'Unknown Message');
    if (method === 'GET') return { body: messages.get(id) };
    if (method === 'PATCH') return patch(id, body);
    if (emoji) reactAsBot(id, decodeURIComponent(emoji));
    else remove(id);
    return { status: 204 };
  });

  /** A reaction that is already there changes nothing. */
  function reactAsBot(id: string, emoji: string) {
    if (state.reactions.includes(`${id} ${emoji}`)) return;
    state.reactions.push(`${id} ${emoji}`);
    person.react(id, emoji, { by: BOT });
  }

  const guild = () => ({ id: GUILD, name: 'Shop', system_channel_id: state.systemChannel });

  function identify(socket: WebSocket, { intents }: { intents: number }) {
    if (intents & MESSAGE_CONTENT && !state.allowsMessageContent) return socket.close(4014);
    state.quota.remaining--;
    const session_id = nextId();
    sessions.set(session_id, { intents, events: [], socket });
    const resume_gateway_url = state.resumeUrl ?? `${api.front.url.replace('http', 'ws')}/resume`;
    const guilds = [{ id: GUILD, unavailable: true }];
    const application = { id: APPLICATION, flags: 0 };
    const ready = { v: 10, user: BOT, guilds, application, session_id, resume_gateway_url };
    emit(sessions.get(session_id)!, 'READY', ready);
    emit(sessions.get(session_id)!, 'GUILD_CREATE', { ...guild(), unavailable: false });
  }

  function resume(socket: WebSocket, { session_id, seq }: { session_id: string; seq: number }) {
    const session = sessions.get(session_id);
    if (state.closesResumesWith) return socket.close(state.closesResumesWith);
    if (!session) return socket.send(JSON.stringify({ op: 9, d: false }));
    if (seq > session.events.length) return socket.close(4007);
    session.socket?.terminate();
    session.socket = socket;
    for (const event of session.events.slice(state.replaysAll ? 1 : seq)) socket.send(event);
    emit(session, 'RESUMED', {});
  }

  api.sockets.on('connection', (socket, { url = '' }) => {
    const [path = '', query] = url.split('?');
    if (new URLSearchParams(query).get('v') !== '10') return socket.close(4012);
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: heartbeatMs } }));
    socket.on('message', (data: Buffer) => {
      const { op, d } = JSON.parse(String(data));
      state.received.push({ op, d, path });
      if (op === 1 && state.answersBeats) socket.send(JSON.stringify({ op: 11 }));
      if (op === 1) return;
      if (op !== 2 && op !== 6) return socket.close(4001);
      if (d.token !== DISCORD_TOKEN) return socket.close(4004);
      const logIn = () => (op === 2 ? identify : resume)(socket, d);
      if (state.heldLogins) state.heldLogins.push(logIn);
      else logIn();
    });
    socket.on('close', (code) => {
      state.closeCodes.push(code);
      for (const [id, session] of sessions) {
        if (session.socket !== socket) continue;
        session.socket = undefined;
        if (code === 1000 || code === 1001) sessions.delete(id);
      }
    });
  });

  /** The bot's messages that still stand, oldest first. */
  const posts = (channel = CHANNEL) =>
    [...messages.values()].filter(
      ({ author, channel_id }) => author === BOT && channel_id === channel,
    );

  const person = createPerson({ state, messages, posts, create, attach, dispatch, interactions });

  return Object.assign(state, api, person, {
    config: { token: DISCORD_TOKEN, baseUrl: `${api.url}/api` },
    attach,
    dispatch,
    edit: (id: string, content: string) => edit(id, { content }),
    posts,
    texts: (channel?: string) => posts(channel).map(({ content }) => content as string),
    say: (content: string, fields = {}) => create({ content, ...fields }),
    sent: (op: number) => state.received.filter((payload) => payload.op === op),
    tell: (payload: unknown) =>
      api.sockets.clients.forEach((to) => to.send(JSON.stringify(payload))),
    close: (code: number) => api.sockets.clients.forEach((socket) => socket.close(code)),
    expireSessions: () => sessions.clear(),
    acknowledged: interactions.acknowledged,
    modals: interactions.modals,
    /** The application's global commands. A test can add to them. */
    commands: interactions.commands,
    expireTokens: interactions.expireTokens,
    remove,
    /** What a message of the bot's shows now. */
    shown: ({ id }: { id?: string }) => {
      const { content, components = [], attachments, flags } = messages.get(id!)!;
      return {
        text: content as string,
        buttons: components.map((row) =>
          row.components.map(({ label, custom_id: value, url }) =>
            url ? { label, url } : { label, value },
          ),
        ) as { label: string; value?: string; url?: string }[][],
        files: attachments.map(({ id, filename: name, content_type: type }) => ({
          name,
          type,
          bytes: files.get(id),
        })) as { name: string; type: string; bytes: Buffer }[],
        isThinking: flags === 1 << 7,
      };
    },
  });
}
