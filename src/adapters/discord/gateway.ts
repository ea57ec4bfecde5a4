/**
 * The gateway protocol. The session and its sequence are the cursor, which commits with each event,
 * so a resume asks for exactly what is not stored: after a cut, a full disk or a crash alike.
 */
import { GatewayDispatchEvents, GatewayOpcodes } from 'discord-api-types/v10';
import type {
  GatewayReceivePayload,
  GatewaySendPayload,
  RESTGetAPIGatewayBotResult,
} from 'discord-api-types/v10';
import { parseFrame, SKIPPED, wrongProtocol } from '../../adapter-kit/inbound.ts';
import { codeOf } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { ConnectionSettings, Frame, Link } from '../../core/transport.ts';
import { websocket } from '../../transports/websocket.ts';
import type { DiscordClient } from './client.ts';
import { createRegistration } from './commands.ts';
import type { DiscordContext } from './config.ts';
import * as failures from './failures.ts';
import type { Inbound } from './inbound.ts';
import { DEFAULT_INTENTS, EARLIER_DEFAULT_INTENTS, findMissingIntent, toBits } from './intents.ts';

const PROTOCOL = "Discord's gateway protocol";
/** A login that is unanswered this long after the dial is late. It comes before the connect deadline. */
const LATE_MS = 15_000;
const IDENTIFY_GAP_MS = 5000;
/** Logins left unused, for another program with the same token and for requests in flight. */
const IDENTIFY_RESERVE = 5;
/** After this many dials without a Hello, every other one goes to the general address. */
const RESUME_URL_TRIES = 3;
/** Closing with 1000 or 1001 would end the session. */
const KEEP_SESSION = 4200;

interface Session {
  readonly id: string;
  readonly url: string;
  /** A session keeps the intents that it began with. */
  readonly intents: number;
  readonly seq: number;
  /** Only READY gives it. */
  readonly botName?: string | undefined;
}

/** What one connection knows. */
interface LinkState {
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

function warnOfMissingIntents({ config, logger }: DiscordContext): void {
  for (const event of config.events) {
    const intent = findMissingIntent(event, config.intents);
    if (intent) logger.warn(`Discord will not send ${event} until ${intent} is in "intents".`);
  }
}

export function createGateway(
  context: DiscordContext,
  client: DiscordClient,
  inbound: Inbound,
): ConnectionSettings {
  const { token, proxy, tls, WebSocket } = context.config;
  const intents = toBits(context.config.intents);
  /** An upgrade changes the default, and must not lose what the stored session has waiting. */
  const earlierIntents =
    context.config.intents === DEFAULT_INTENTS ? toBits(EARLIER_DEFAULT_INTENTS) : intents;
  const registerCommands = createRegistration(context, client);
  const stateOf = new WeakMap<Link, LinkState>();
  const payloadOf = new WeakMap<Frame, GatewayReceivePayload>();
  let identifiedAt = -Infinity;
  let dialledAt = 0;
  let dialsWithoutHello = 0;
  let isResuming = false;
  warnOfMissingIntents(context);

  function sessionAt(cursor: string | undefined): Session | undefined {
    const session = parseJson(cursor ?? '') as Session | undefined;
    return session && [intents, earlierIntents].includes(session.intents) ? session : undefined;
  }

  async function chooseAddress(session: Session | undefined, signal: AbortSignal): Promise<string> {
    isResuming = false;
    dialledAt = context.monotonic();
    const dials = dialsWithoutHello++;
    if (session && (dials < RESUME_URL_TRIES || dials % 2 === 0)) return session.url;
    const gapMs = identifiedAt + IDENTIFY_GAP_MS - dialledAt;
    if (!session && gapMs > 0) throw failures.tooSoon(Math.ceil(gapMs));
    const { url, session_start_limit: quota } = await client.request<RESTGetAPIGatewayBotResult>(
      'GET',
      '/gateway/bot',
      { signal },
    );
    if (typeof url !== 'string' || !quota) throw wrongProtocol(PROTOCOL);
    // Discord keeps the count, so it holds across restarts and hosts.
    if (!session && quota.remaining <= IDENTIFY_RESERVE)
      throw failures.quotaSpent(quota.remaining, Math.max(quota.reset_after, IDENTIFY_GAP_MS));
    return url;
  }

  function logIn(link: Link, session: Session | undefined): Promise<void> {
    if (session) {
      isResuming = true;
      if (session.intents !== intents) {
        context.logger.info(
          'This session began without reactions, which come with the next. To begin one now, list "intents" in the config.',
        );
      }
      const { id: session_id, seq } = session;
      return send(link, { op: GatewayOpcodes.Resume, d: { token, session_id, seq } });
    }
    identifiedAt = context.monotonic();
    const properties = { os: process.platform, browser: 'hawser', device: 'hawser' };
    return send(link, { op: GatewayOpcodes.Identify, d: { token, intents, properties } });
  }

  /** Discord issues a session once it can, and disconnecting would only use up another login. */
  async function firstEvent(link: Link): Promise<Frame> {
    const first = link.next();
    try {
      const leftMs = Math.max(1, dialledAt + LATE_MS - context.monotonic());
      return await context.within(leftMs, () => first);
    } catch (error) {
      if (codeOf(error) !== 'timeout') throw error;
      link.suspend(failures.sessionLate());
      return first.finally(() => link.resume());
    }
  }

  /** A heartbeat gives only the committed sequence, since a resume might still need any later event. */
  function beat(link: Link): Promise<void> {
    return send(link, { op: GatewayOpcodes.Heartbeat, d: stateOf.get(link)?.storedSeq ?? null });
  }

  function intercept(frame: Frame, link: Link): boolean {
    const payload = parseFrame(frame, context.logger) as
      GatewayReceivePayload | typeof SKIPPED | undefined;
    if (payload === SKIPPED) return true;
    if (typeof payload?.op !== 'number') throw wrongProtocol(PROTOCOL);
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
        throw failures.askedToResume();
      case GatewayOpcodes.InvalidSession:
        throw payload.d ? failures.askedToResume(isResuming) : failures.sessionEnded();
    }
    return true;
  }

  async function receive(frame: Frame, link: Link): Promise<void> {
    const event = payloadOf.get(frame);
    if (event?.op !== GatewayOpcodes.Dispatch) return;
    const state = stateOf.get(link)!;
    if (event.t === GatewayDispatchEvents.Ready) {
      const { session_id: id, resume_gateway_url: url, user } = event.d;
      state.session = { id, url, intents, seq: event.s, botName: user?.username };
      // Before the session is stored, since a resume of it would not show the gap.
      await context.ingress.catchUp();
    }
    if (!state.session) throw wrongProtocol(PROTOCOL);
    const seq = event.s ?? state.session.seq;
    state.session = { ...state.session, seq };
    await inbound.store(event, state.session, { cursor: JSON.stringify(state.session) });
    state.storedSeq = Math.max(seq, state.storedSeq ?? 0);
  }

  return {
    transport: websocket({
      url: async ({ cursor, signal }) => versioned(await chooseAddress(sessionAt(cursor), signal)),
      closeCode: KEEP_SESSION,
      proxy,
      tls,
      WebSocket,
    }),
    // Discord sets the interval, and counts a link as dead after one unanswered beat.
    heartbeat: { intervalMs: 0, watchdogMisses: 1, life: 'explicit' },
    async handshake(link) {
      const hello = payloadOf.get(await link.next());
      if (hello?.op !== GatewayOpcodes.Hello || !(hello.d.heartbeat_interval > 0))
        throw wrongProtocol(PROTOCOL);
      dialsWithoutHello = 0;
      const session = sessionAt(link.cursor);
      stateOf.set(link, { session, storedSeq: session?.seq ?? null });
      const intervalMs = hello.d.heartbeat_interval;
      link.startHeartbeat(intervalMs, intervalMs * Math.random());
      await inbound.prepare();
      await logIn(link, session);
      // Any event shows that the login worked. RESUMED comes after the replay, which may be too long to buffer.
      const first = await firstEvent(link);
      isResuming = false;
      await receive(first, link);
      registerCommands();
    },
    intercept,
    receive,
    beat,
    classify: (failure) => failures.classify(failure, isResuming),
  };
}
