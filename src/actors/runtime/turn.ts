import type { AdapterContext } from '../../core/adapter.ts';
import { codeOf, describeError, HawserError, isInstance, messageOf } from '../../core/errors.ts';
import { toStateJson, type Loss } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import type { EndpointRef, Message } from '../../core/message.ts';
import { parseOptions } from '../../core/options.ts';
import type { Queue } from '../../core/queue.ts';
import type { EchoTable } from '../../messages/echo.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { withLazySignal } from '../ingress/lazy-signal.ts';
import type { PermanentFailure } from '../ingress/settings.ts';
import type { Outbox } from '../sender/outbox.ts';
import { applyEdits, gatherBurst, mergeMessages, type Follower } from '../turns/burst.ts';
import { runControl, turnKey } from '../turns/control.ts';
import { locateThrow } from '../turns/locate-throw.ts';
import { nextControlOptions, type ReplyOptions, type SendOptions } from '../turns/options.ts';
import { Output, type Content, type TextSource } from '../turns/output.ts';
import { RunningTurn } from '../turns/running-turn.ts';
import { identityOf, isEcho } from './adapter-ingress.ts';
import { resolverFor, type Lookups, type ResolveContent } from '../content/lookups.ts';
import type { RuntimeSettings } from './options.ts';
import { readStoredMessage, toMessage, type StoredMessage } from './stored-message.ts';
import type { Tenancy } from './tenancy.ts';

/** Whatever `JSON.parse` returns: the type of state that has not been given one. */
export type AnyJson = ReturnType<typeof JSON.parse>;

/** One run of the handler for one message. */
export interface Turn<State = AnyJson> {
  /** The conversation's state, as JSON. Assign it or change it in place; `undefined` deletes it. */
  state: State | undefined;
  /** Looks up a quoted message, a forward or media, on this turn's own endpoint. */
  resolveContent: ResolveContent;
  /** Posts to the message's conversation and thread once the turn has committed, after its sends and streams. */
  reply: (content: Content, options?: ReplyOptions) => void;
  /** Stores a message and sends it at once, and resolves when it is stored. A rerun does not repeat it. */
  send: (content: Content, options?: SendOptions) => Promise<{ deliveryIntentId: string }>;
  /**
   * Shows a reply as it is written, where the platform can edit, and resolves to its whole text,
   * which commits with the turn, or is sent when `nextControl` waits. If the source fails, it
   * rejects and nothing is sent as final.
   */
  stream: (source: TextSource, options?: ReplyOptions) => Promise<string>;
  /** Shows that a reply is being written, where the platform can. */
  typing: () => void;
  /** Restarts the turn's time limit, as each send and each streamed piece does. */
  keepAlive: () => void;
  /**
   * Waits for a control event that `onControl` forwards, with the time limit suspended. Resolves to
   * `undefined` after `timeoutMs` milliseconds (default: never), and rejects when `signal` fires.
   * A rerun keeps the deadline. If its question differs, that is posted and earlier answers are dropped.
   */
  nextControl: (options?: {
    timeoutMs?: number | undefined;
  }) => Promise<Message<AnyJson> | undefined>;
  /** The messages that this turn answers: one, unless bursts are merged. */
  readonly messages: readonly Message<AnyJson>[];
  /** Fires when the turn is cancelled, has lost its authority, or is asked to end by a stop. */
  readonly signal: AbortSignal;
  /** 1 on the first run for this message. */
  readonly attempt: number;
  /** The platform's own client, if the adapter has one. What it does is not part of the commit. */
  readonly client: AnyJson;
}

/** The runtime's `onMessage`. `State` types `turn.state`. */
export type MessageHandler<State = AnyJson> = (
  message: Message<AnyJson>,
  turn: Turn<State>,
) => unknown;

/** What the turns of one endpoint have in common. */
export interface TurnHost {
  endpoint: EndpointRef;
  name: string;
  settings: RuntimeSettings;
  logger: Logger;
  inbox: Queue;
  /** Absent on an endpoint that only receives. */
  outbox: Outbox | undefined;
  client: unknown;
  lookups: Lookups;
  echo: EchoTable;
  /** Present on a store that several hosts share. */
  tenancy?: Tenancy;
  /**
   * The whole runtime's, since a control event may be claimed by this account's successor. Not a
   * map, whose past tables would hold every finished turn until the next full collection.
   */
  running: Record<string, RunningTurn>;
  /** The conversations whose control events wait for a rerun, each with its next look on the monotonic clock. */
  held?: Map<string, number>;
  /** The paths in `turn.state` that the log has been warned of. */
  warnedPaths?: Set<string>;
  within: AdapterContext['within'];
  nextKey(): string;
  now(): number;
}

/** Paths may hold ids, so there is no end to them. */
const MAX_WARNED_PATHS = 1000;

/** The failures that no retry can mend, by code, with the reason that their dead letters carry. */
const PERMANENT = new Map<unknown, string>([
  ['unreadable_event', 'unreadable'],
  ['event_too_old', 'too-old'],
  ['not_allowed', 'reply-not-allowed'],
  ['no_control_handler', 'no-control-handler'],
]);

export function classifyTurnFailure(error: unknown): PermanentFailure | null {
  const reason = isInstance(error, HawserError) ? PERMANENT.get(codeOf(error)) : undefined;
  return reason === undefined ? null : { reason, message: messageOf(error) };
}

/** Decides what a claimed event is, and hands it to the handler that takes it. */
export async function deliverEvent(host: TurnHost, delivery: Delivery): Promise<void> {
  const { claim } = delivery;
  const { merge, maxBacklogAgeMs = Infinity } = host.settings;
  const stored = readStoredMessage(claim);
  if (isEcho(host, stored.message)) return;
  if (host.tenancy && host.outbox) {
    const wasSent = await host.tenancy.wasSent(identityOf(host, stored.message));
    if (wasSent || !delivery.isUnsettled) return;
  }
  if (host.now() - claim.queuedAt > maxBacklogAgeMs) {
    throw new HawserError(
      'event_too_old',
      'It waited longer than maxBacklogAgeMs.',
      'Retry it to have it answered after all.',
    );
  }
  delivery.onListenerError = (error) =>
    host.logger.error('A listener on the signal threw', { error: describeError(error) });
  if (claim.control) return runControl(host, delivery, stored);

  const burst = merge ? await gatherBurst(host, claim, stored.message) : [];
  if ('waitMs' in burst) delivery.postpone(burst.waitMs);
  else if (delivery.isUnsettled) await runTurn(host, delivery, stored, burst);
}

/** A state keeps its shape from turn to turn, so each path is named once. */
function warnOfLosses(host: TurnHost, losses: Loss[]): void {
  const warned = (host.warnedPaths ??= new Set());
  const news = losses.filter(({ path }) => !warned.has(path));
  if (news.length === 0 || warned.size >= MAX_WARNED_PATHS) return;
  for (const { path } of news) warned.add(path);
  const list = news.map(({ path, kind }) => `${path} (${kind})`).join(', ');
  host.logger.warn(
    'The state holds values that JSON does not keep; use plain objects, arrays, strings, finite numbers and booleans',
    { paths: list },
  );
}

/** Runs the handler, and hands the delivery what is to commit with its completion. */
async function runTurn(
  host: TurnHost,
  delivery: Delivery,
  stored: StoredMessage,
  followers: Follower[],
): Promise<void> {
  const { claim } = delivery;
  const messages = applyEdits(host, [{ ...claim, ...stored }, ...followers]).map((each) =>
    toMessage(each.message, host.endpoint, each.receivedAt),
  );
  const message = mergeMessages(messages);
  const merged = followers.map(({ id }) => id);
  const running = new RunningTurn(host, delivery, stored.key, merged);
  const output = new Output(host, delivery, message, stored.key, running);

  async function nextControl(options: unknown = {}): Promise<Message | undefined> {
    if (running.isOver) output.logLate('nextControl');
    const { timeoutMs } = parseOptions('turn.nextControl', nextControlOptions, options);
    const next = await running.next(timeoutMs, (withFinals) => output.whenSent(withFinals));
    return next && toMessage(next, host.endpoint, host.now());
  }

  const turn: Turn<unknown> = withLazySignal<Omit<Turn<unknown>, 'signal'>, 'signal'>(
    'signal',
    delivery,
    {
      state: claim.laneState === undefined ? undefined : JSON.parse(claim.laneState),
      resolveContent: resolverFor(host, delivery),
      messages,
      attempt: claim.attempts,
      client: host.client,
      keepAlive: () => running.showLife(),
      reply: (content, options) => output.reply(content, options),
      send: (content, options) => output.send(content, options),
      stream: (source, options) => output.stream(source, options),
      typing: () => output.typing(),
      nextControl(options) {
        const answer = nextControl(options);
        // A wait that the handler does not await must not end the process when the signal fires.
        answer.catch(() => {});
        return answer;
      },
    },
  );

  const key = turnKey(host, claim.lane ?? claim.id);
  host.running[key] = running;
  try {
    await host.settings.onMessage(message, turn);
    const outbound = await output.close();
    const state =
      turn.state === undefined
        ? undefined
        : toStateJson('turn.state', turn.state, (losses) => warnOfLosses(host, losses));
    const laneState = state === claim.laneState ? undefined : (state ?? null);
    delivery.commitWith({ laneState, outbound, completes: merged });
  } catch (error) {
    // A turn that was told to stop is meant to throw.
    const at = delivery.signal.aborted ? [] : locateThrow(error);
    if (at.length > 0) host.logger.warn('The handler threw', { id: stored.message.id, at });
    throw error;
  } finally {
    output.abandon();
    running.end();
    if (host.running[key] === running) delete host.running[key];
  }
}
