/**
 * The gateway protocol. The session and its sequence are the cursor, which commits with each event,
 * so a resume asks for exactly what is not stored: after a cut, a full disk or a crash alike.
 */
import { GatewayDispatchEvents, GatewayIntentBits, GatewayOpcodes } from 'discord-api-types/v10';
import type {
  GatewayDispatchPayload,
  GatewayReceivePayload,
  GatewaySendPayload,
  RESTGetAPIGatewayBotResult,
} from 'discord-api-types/v10';
import type { AdapterContext } from '../../core/adapter.ts';
import { codeOf } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { ConnectionSettings, Frame, Link } from '../../core/transport.ts';
import { parseFrame, SKIPPED } from '../../adapter-kit/parse-frame.ts';
import { websocket } from '../../transports/websocket.ts';
import type { DiscordClient } from './client.ts';
import type { DiscordSettings } from './config.ts';
import { createInbound } from './inbound.ts';
import * as verdicts from './verdicts.ts';

/** A login that is unanswered this long after the dial is late. It comes before the connect deadline. */
const LATE_MS = 15_000;
const IDENTIFY_GAP_MS = 5000;
/** Logins left unused, for another program with the same token and for requests in flight. */
const IDENTIFY_RESERVE = 5;
/** After this many dials without a greeting, every other one goes to the general address. */
const RESUME_URL_TRIES = 3;
/** Closing with 1000 or 1001 would end the session. */
const KEEP_SESSION = 4200;

interface Session {
  readonly id: string;
  readonly url: string;
  /** A session keeps the intents that it began with. */
  readonly intents: number;
  readonly seq: number;
}

/** What one connection knows. */
interface Progress {
  session: Session | undefined;
  /** The sequence of the last event that is committed. */
  storedSeq: number | null;
}

function send(link: Link, payload: GatewaySendPayload): Promise<void> {
  return link.send(JSON.stringify(payload));
}

function versioned(address: string): URL {
  return Object.assign(new URL(address), { search: 'v=10&encoding=json' });
}

export function createGateway(
  context: AdapterContext<DiscordSettings>,
  client: DiscordClient,
): ConnectionSettings {
  const { token, proxy, tls, WebSocket } = context.config;
  const intents = context.config.intents.reduce((all, name) => all | GatewayIntentBits[name], 0);
  const take = createInbound(context, client);
  const progressOf = new WeakMap<Link, Progress>();
  const payloadOf = new WeakMap<Frame, GatewayReceivePayload>();
  let identifiedAt = -Infinity;
  let dialledAt = 0;
  let ungreetedDials = 0;
  let isResuming = false;

  function sessionAt(cursor: string | undefined): Session | undefined {
    const session = parseJson(cursor ?? '') as Session | undefined;
    return session?.intents === intents ? session : undefined;
  }

  async function chooseAddress(session: Session | undefined, signal: AbortSignal): Promise<string> {
    isResuming = false;
    dialledAt = context.monotonic();
    const dials = ungreetedDials++;
    if (session && (dials < RESUME_URL_TRIES || dials % 2 === 0)) return session.url;
    const gapMs = identifiedAt + IDENTIFY_GAP_MS - dialledAt;
    if (!session && gapMs > 0) throw verdicts.tooSoon(Math.ceil(gapMs));
    const { url, session_start_limit: quota } = await client.request<RESTGetAPIGatewayBotResult>(
      'GET',
      '/gateway/bot',
      { signal },
    );
    if (typeof url !== 'string' || !quota) throw verdicts.notTheGateway();
    // Discord keeps the count, so it holds across restarts and hosts.
    if (!session && quota.remaining <= IDENTIFY_RESERVE)
      throw verdicts.quotaSpent(quota.remaining, Math.max(quota.reset_after, IDENTIFY_GAP_MS));
    return url;
  }

  function logIn(link: Link, session: Session | undefined): Promise<void> {
    if (session) {
      isResuming = true;
      const { id: session_id, seq } = session;
      return send(link, { op: GatewayOpcodes.Resume, d: { token, session_id, seq } });
    }
    identifiedAt = context.monotonic();
    const properties = { os: process.platform, browser: 'hawser', device: 'hawser' };
    return send(link, { op: GatewayOpcodes.Identify, d: { token, intents, properties } });
  }

  /** Discord issues a session once it can, and hanging up would only spend another login. */
  async function firstEvent(link: Link): Promise<Frame> {
    const first = link.next();
    try {
      const leftMs = Math.max(1, dialledAt + LATE_MS - context.monotonic());
      return await context.within(leftMs, () => first);
    } catch (error) {
      if (codeOf(error) !== 'timeout') throw error;
      link.suspend(verdicts.sessionLate());
      return first.finally(() => link.resume());
    }
  }

  /** It names no event that a resume might still need. */
  function beat(link: Link): Promise<void> {
    return send(link, { op: GatewayOpcodes.Heartbeat, d: progressOf.get(link)?.storedSeq ?? null });
  }

  function intercept(frame: Frame, link: Link): boolean {
    const payload = parseFrame(frame, context.logger) as
      GatewayReceivePayload | typeof SKIPPED | undefined;
    if (payload === SKIPPED) return true;
    if (typeof payload?.op !== 'number') throw verdicts.notTheGateway();
    switch (payload.op) {
      case GatewayOpcodes.Hello:
      case GatewayOpcodes.Dispatch:
        payloadOf.set(frame, payload);
        return false;
      case GatewayOpcodes.HeartbeatAck:
        link.alive();
        break;
      case GatewayOpcodes.Heartbeat:
        beat(link).catch((error: unknown) => link.drop(error));
        break;
      case GatewayOpcodes.Reconnect:
        throw verdicts.askedToResume();
      case GatewayOpcodes.InvalidSession:
        throw payload.d ? verdicts.askedToResume(isResuming) : verdicts.sessionEnded();
    }
    return true;
  }

  async function store(event: GatewayDispatchPayload, progress: Progress): Promise<void> {
    if (event.t === GatewayDispatchEvents.Ready) {
      const { session_id: id, resume_gateway_url: url } = event.d;
      progress.session = { id, url, intents, seq: event.s };
    }
    if (!progress.session) throw verdicts.notTheGateway();
    const seq = event.s ?? progress.session.seq;
    progress.session = { ...progress.session, seq };
    await take(event, { cursor: JSON.stringify(progress.session) });
    progress.storedSeq = Math.max(seq, progress.storedSeq ?? 0);
  }

  async function receive(frame: Frame, link: Link): Promise<void> {
    const payload = payloadOf.get(frame);
    if (payload?.op === GatewayOpcodes.Dispatch) await store(payload, progressOf.get(link)!);
  }

  return {
    transport: websocket({
      url: async ({ cursor, signal }) => versioned(await chooseAddress(sessionAt(cursor), signal)),
      closeCode: KEEP_SESSION,
      proxy,
      tls,
      WebSocket,
    }),
    // Discord names the pace, and counts a link as dead after one unanswered beat.
    heartbeat: { intervalMs: 0, watchdogMisses: 1, life: 'explicit' },
    async handshake(link) {
      const hello = payloadOf.get(await link.next());
      if (hello?.op !== GatewayOpcodes.Hello || !(hello.d.heartbeat_interval > 0))
        throw verdicts.notTheGateway();
      ungreetedDials = 0;
      const session = sessionAt(link.cursor);
      progressOf.set(link, { session, storedSeq: session?.seq ?? null });
      const intervalMs = hello.d.heartbeat_interval;
      link.startHeartbeat(intervalMs, intervalMs * Math.random());
      await logIn(link, session);
      // Any event proves the login. A replay precedes RESUMED, and may be too long to hold.
      const first = await firstEvent(link);
      isResuming = false;
      await receive(first, link);
    },
    intercept,
    receive,
    beat,
    classify: (failure) => verdicts.judge(failure, isResuming),
  };
}
