import type { WebSocket } from 'ws';
import { serveApi, type Answer, type Call } from './fake-api.ts';

const BOT = { id: '900000000000000001', username: 'bot', bot: true };
const PERSON = { id: '800000000000000001', username: 'ada', global_name: 'Ada' };
const GUILD = '700000000000000001';
const MESSAGE_CONTENT = 1 << 15;
const tokenWith = (secret: string) => `${Buffer.from(BOT.id).toString('base64url')}.fake.${secret}`;

export const CHANNEL = '600000000000000001';
export const DIRECT_CHANNEL = '600000000000000099';
export const DISCORD_TOKEN = tokenWith('made-up-for-the-fake');
export const WRONG_DISCORD_TOKEN = tokenWith('refused-by-the-fake');

interface Session {
  intents: number;
  events: string[];
  socket?: WebSocket;
}

const refusal = (status: number, code: number, message: string): Answer => ({
  status,
  body: { code, message },
});

/** Discord's gateway and REST API, version 10, for one bot in one server. */
export async function startDiscord({ heartbeatMs = 41_250 } = {}) {
  const sessions = new Map<string, Session>();
  const messages = new Map<string, Record<string, unknown>>();
  const byNonce = new Map<string, { id: string }>();
  const files = new Map<string, Buffer>();
  const buckets = new Map<string, { used: number; resetAt: number }>();
  let lastId = 1_000_000_000_000_000_000n;
  const nextId = () => String(++lastId);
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
    closesResumesWith: undefined as number | undefined,
    resumeUrl: undefined as string | undefined,
    quota: { total: 1000, remaining: 1000, reset_after: 3_600_000, max_concurrency: 1 },
    /** Posts to each channel. */
    rate: { limit: 1000, windowMs: 1000 },
  };

  function emit(session: Session, t: string, d) {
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

  async function readBody({ headers, body }: Call) {
    const type = headers['content-type'] ?? '';
    if (!type.startsWith('multipart/')) return body.length > 0 ? JSON.parse(String(body)) : {};
    const form = await new Response(body, { headers: { 'content-type': type } }).formData();
    const uploads = [...form.values()].filter((value) => typeof value !== 'string');
    const attachments = await Promise.all(
      uploads.map(async (file) =>
        attach(file.name, file.type, Buffer.from(await file.arrayBuffer())),
      ),
    );
    return { ...JSON.parse(form.get('payload_json') as string), attachments };
  }

  function notePings({ content = '', allowed_mentions }) {
    const mayPing = allowed_mentions?.parse?.length !== 0;
    if (mayPing && /@everyone|@here|<@/.test(content)) state.pings.push(content);
  }

  function post(channel_id: string, body): Answer {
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
    const { content = '', nonce, enforce_nonce, embeds, attachments, components } = body;
    if (String(nonce).length > 25 || embeds?.length > 10 || attachments?.length > 10)
      return refusal(400, 50035, 'Invalid Form Body');
    if (
      [components ?? [], ...(components ?? []).map((row) => row.components)].some(
        ({ length }) => length > 5,
      )
    )
      return refusal(400, 50035, 'Invalid Form Body');
    if (attachments?.some(({ size }) => size > state.maxFileBytes))
      return refusal(413, 40005, 'Request entity too large');
    if (!content && !embeds?.length && !attachments?.length && !components?.length)
      return refusal(400, 50006, 'Cannot send an empty message');
    const first = enforce_nonce && byNonce.get(nonce);
    if (first && !messages.has(first.id)) return refusal(404, 10008, 'Unknown Message');
    if (first) return { headers, body: first };
    notePings(body);
    byNonce.set(nonce, create({ ...body, channel_id, author: BOT }));
    return { headers, body: byNonce.get(nonce) };
  }

  const api = await serveApi(async (call): Promise<Answer> => {
    const file = /^GET \/attachments\/(\d+)\?.*hm=signed/.exec(call.line);
    if (file) return { body: files.get(file[1]!) };
    const line = call.line.replace(' /api/v10/', ' /');
    if (/^POST \/interactions\/\d+\/press-secret-\d+\/callback/.test(line)) return { status: 204 };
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

    const body = await readBody(call);
    if (body.content?.length > 2000) return refusal(400, 50035, 'Invalid Form Body');
    const route =
      /^(\w+) \/channels\/(\d+)\/(messages|typing)(?:\/(\d+))?(?:\/reactions\/(.+)\/@me)?$/;
    const [, method, channel, kind, id, emoji] = route.exec(line) ?? [];
    if (!channel) return refusal(404, 0, '404: Not Found');
    if (kind === 'typing') return { status: 204 };
    if (!id) return post(channel, body);
    if (messages.get(id)?.channel_id !== channel) return refusal(404, 10008, 'Unknown Message');
    if (method === 'GET') return { body: messages.get(id) };
    if (method === 'PATCH') {
      notePings(body);
      // A field that is left out keeps its value.
      const { allowed_mentions: _, ...fields } = body;
      return { body: edit(id, fields) };
    }
    if (emoji) state.reactions.push(`${id} ${decodeURIComponent(emoji)}`);
    else messages.delete(id);
    return { status: 204 };
  });

  function identify(socket: WebSocket, { intents }: { intents: number }) {
    if (intents & MESSAGE_CONTENT && !state.allowsMessageContent) return socket.close(4014);
    state.quota.remaining--;
    const session_id = nextId();
    sessions.set(session_id, { intents, events: [], socket });
    const resume_gateway_url = state.resumeUrl ?? `${api.front.url.replace('http', 'ws')}/resume`;
    const ready = { v: 10, user: BOT, guilds: [], session_id, resume_gateway_url };
    emit(sessions.get(session_id)!, 'READY', ready);
  }

  function resume(socket: WebSocket, { session_id, seq }: { session_id: string; seq: number }) {
    const session = sessions.get(session_id);
    if (state.closesResumesWith) return socket.close(state.closesResumesWith);
    if (!session) return socket.send(JSON.stringify({ op: 9, d: false }));
    if (seq > session.events.length) return socket.close(4007);
    session.socket?.terminate();
    session.socket = socket;
    for (const event of session.events.slice(seq)) socket.send(event);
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

  return Object.assign(state, api, {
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
    /** Presses a button of `shown`, or else of the bot's latest message that has any. */
    press(
      label: string,
      channel?: string,
      { shown, by = PERSON.id }: { shown?: Record<string, unknown>; by?: string } = {},
    ) {
      const user = { ...PERSON, id: by };
      const message =
        shown ?? posts(channel).findLast(({ components }) => Object(components).length > 0)!;
      const rows = message.components as { components: { label: string; custom_id: string }[] }[];
      const button = rows.flatMap((row) => row.components).find((each) => each.label === label)!;
      const id = nextId();
      dispatch('INTERACTION_CREATE', {
        id,
        type: 3,
        token: `press-secret-${id}`,
        channel_id: message.channel_id,
        ...(message.guild_id ? { guild_id: GUILD, member: { user } } : { user }),
        message,
        data: { component_type: 2, custom_id: button.custom_id },
      });
    },
  });
}
