/** The adapter port: what the runtime gives an adapter, and what the adapter returns. */
import type { EndpointContentPort } from './content.ts';
import type { EndpointHistory } from './history.ts';
import type { LogFields, Logger } from './logger.ts';
import type { Conversation, InboundEvent, InboundMessage } from './message.ts';
import type { ChannelMessageAdapter, OutboundPayload } from './outbound.ts';
import type { ConnectionSettings } from './transport.ts';

export type Capability = 'inbound' | 'outbound';

/** A position in a source that can replay. Most sources have one; `cursorKey` tells several apart. */
export interface CursorMove {
  /** `null` forgets the position. */
  cursor?: string | null | undefined;
  cursorKey?: string | undefined;
}

/**
 * How an adapter adds events to the inbox. Calls commit in the order they were made. A call that
 * rejects has stored nothing, so do not acknowledge its event to the source.
 *
 * A cursor never moves past an event that was not stored. Once the store or a full backlog has
 * refused a call, later calls that move the same cursor are refused too. That lasts until the
 * adapter reads that cursor again, or reads any cursor and then repeats the refused move. If the
 * refused call moved no cursor, every cursor is blocked.
 *
 * A message that is invalid or too large is refused without blocking a cursor. If it is too large
 * and its call moves a cursor, it is set aside instead.
 */
export interface AdapterIngress {
  /** Resolves once the message and its cursor are committed. A duplicate or an echo resolves too. */
  admit(message: InboundMessage, move?: CursorMove): Promise<void>;
  /** Like `admit`, for `onEvent`. If there is no `onEvent`, the event is skipped and only the cursor moves. */
  admitEvent(event: InboundEvent, move?: CursorMove): Promise<void>;
  /** Counts an event that starts no turn, and logs any `warning` the first time that it is given. */
  skip(warning?: string, fields?: LogFields): void;
  /**
   * Stores an event that cannot be handled as a dead letter, with `error` as the cause. No handler
   * sees it. Only its id, conversation and the first 65,536 characters of its text are kept.
   */
  setAside(message: InboundMessage, error: unknown, move?: CursorMove): Promise<void>;
  /** @internal Finds the stored message with the same identity. A handled one has no `text`. */
  recall(message: InboundMessage): Promise<{ text: string | undefined } | undefined>;
  /** Reports `endpoint.gap` to observers: events were lost, as when a source truncates its replay. */
  reportGap(): void;
  /**
   * Has the endpoint's `history` read for what was missed. Call it when live events have begun to
   * arrive after a gap, and wait for it before admitting any or moving a cursor. It resolves once the
   * gap is stored, not read. Without a `history` it does nothing.
   */
  catchUp(): Promise<void>;
  /** Moves a cursor without storing an event. */
  advance(move: CursorMove): Promise<void>;
  /** The stored position. */
  cursor(cursorKey?: string): Promise<string | undefined>;
  /** Names who is signed in at the platform. Each login has its own event ids and cursors. */
  scopeTo(account: string): void;
}

/** What an adapter's `create` is given, for one endpoint. */
export interface AdapterContext<Config = unknown> {
  /** `<adapter>~<name>`, the key of everything stored for this endpoint. */
  readonly id: string;
  readonly name: string;
  readonly config: Readonly<Config>;
  /** Aborts when the endpoint is gone for good. */
  readonly signal: AbortSignal;
  readonly ingress: AdapterIngress;
  /** Names the endpoint in each record, and hides its credentials. */
  readonly logger: Logger;
  /** Epoch milliseconds on the runtime's clock. */
  now(): number;
  /** Milliseconds from any origin, unaffected by changes to the wall clock. Use it to measure durations. */
  monotonic(): number;
  /** Runs `work` under a deadline on the runtime's clock. When it passes, the call rejects. */
  within<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export interface SendRequest {
  conversation: Conversation;
  payload: OutboundPayload;
  idempotencyKey: string;
  signal: AbortSignal;
}

/** A `mention` sets `mentionsMe`, an `interaction` is a slash command, and an `attachment` can be downloaded. */
export type Hearing = InboundEvent['kind'] | 'edit' | 'mention' | 'interaction' | 'attachment';

/** What `create` returns: one connection to a platform. Every member is optional. */
export interface AdapterEndpoint<Config = unknown> extends Partial<ConnectionSettings> {
  /** How to send, with the platform's limits and its ways to resolve an unknown send. */
  message?: ChannelMessageAdapter<Config> | undefined;
  /** A simpler alternative to `message`. Returns the platform's id for the message. */
  send?(request: SendRequest): string | Promise<string>;
  /** Looks up quoted messages, forwards and media. */
  content?: EndpointContentPort | undefined;
  /** Reads the messages that were missed in a gap. See `ingress.catchUp`. */
  history?: EndpointHistory | undefined;
  /** What it admits besides new messages, as it is configured. The conformance suite checks each. */
  hears?: readonly Hearing[] | undefined;
  /** The account cannot have two connections, so a reload stops the old one first. Default false. */
  exclusive?: boolean | undefined;
  /** The platform's own client, which a handler reaches as `turn.client`. */
  client?: unknown;
  /** For an endpoint that manages its own socket: connects, and resolves when it is ready. */
  start?(signal: AbortSignal): void | Promise<void>;
  /** Starts passing events to `ingress`. */
  open?(): void;
  /** Stops passing events to `ingress`. */
  close?(): void | Promise<void>;
  /** Releases everything. It may be called twice, or without a `start`. */
  stop?(): void | Promise<void>;
}

/** What is known of a platform's conversations without a connection. */
export interface PlatformTraits {
  /**
   * The kind of the conversation with this id, for an address that gives none. Return `undefined`
   * if the id does not reveal it. Default: always `channel`.
   */
  kindOf?: ((id: string) => Conversation['kind'] | undefined) | undefined;
  /** Its messages name no author, so a question cannot be put to one person. Default false. */
  anonymous?: boolean | undefined;
}

/** One endpoint of an adapter instance, checked and ready to be created. */
export interface EndpointPlan extends PlatformTraits {
  readonly id: string;
  readonly name: string;
  readonly adapter: string;
  readonly capabilities: readonly Capability[];
  /** Validated and frozen. It holds credentials, so it stays out of charts, events and logs. */
  readonly config: Readonly<Record<string, unknown>>;
  create(context: AdapterContext): AdapterEndpoint | Promise<AdapterEndpoint>;
}

/** An adapter with its configuration: what `createRuntime` takes. */
export interface AdapterInstance {
  /** The adapter's id. */
  readonly adapter: string;
  /** @internal Expands and validates the configuration. Rejects with a `TypeError` that locates the problem. */
  plan(logger: Logger): Promise<EndpointPlan[]>;
}
