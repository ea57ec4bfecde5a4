import type { EndpointContentPort } from './content.ts';
import type { Logger } from './logger.ts';
import type { Conversation, InboundMessage } from './message.ts';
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
 * An adapter's way into the inbox. Calls commit in the order they were made. A call that rejects
 * stored nothing, and must not be acknowledged to the source. After the store or the backlog has
 * refused one, so is every later call that moves the same cursor, until that cursor is read again, or
 * the refused move is repeated after a read of any: no cursor can pass a gap. A refused call that moved
 * no cursor stops them all. A message that is invalid or too large is refused, but leaves no gap. One
 * that is too large and moves a cursor is set aside instead.
 */
export interface AdapterIngress {
  /** Resolves once the message and its cursor are committed. A duplicate or an echo resolves too. */
  admit(message: InboundMessage, move?: CursorMove): Promise<void>;
  /**
   * Stores an event that cannot be handled as a dead letter, which gives `error` as its cause. No
   * handler sees it. Only its id, conversation and the first 65,536 characters of its text are kept.
   */
  setAside(message: InboundMessage, error: unknown, move?: CursorMove): Promise<void>;
  /** @internal What is remembered under this message's identity. A handled message leaves no text. */
  recall(message: InboundMessage): Promise<{ text: string | undefined } | undefined>;
  /** Says that events were lost, as when a source cuts its replay. Observers hear `endpoint.gap`. */
  reportGap(): void;
  /** Moves a cursor past something that needs no turn. */
  advance(move: CursorMove): Promise<void>;
  /** The stored position. */
  cursor(cursorKey?: string): Promise<string | undefined>;
  /** Names the platform account behind the credentials. Each has its own identities and cursors. */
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
  /** Milliseconds from any origin, which no step of the wall clock moves. Measure waits and windows on it. */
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

/** What `create` returns: one connection to a platform. Every member is optional. */
export interface AdapterEndpoint<Config = unknown> extends Partial<ConnectionSettings> {
  /** How to send, with the platform's limits and its ways to resolve an unknown send. */
  message?: ChannelMessageAdapter<Config> | undefined;
  /** The plain way to send. Returns the platform's id for the message. */
  send?(request: SendRequest): string | Promise<string>;
  /** Looks up quoted messages, forwards and media. */
  content?: EndpointContentPort | undefined;
  /** The account cannot have two connections, so a reload stops the old one first. Default false. */
  exclusive?: boolean | undefined;
  /** The platform's own client, which a handler reaches as `turn.client`. */
  client?: unknown;
  /** For an endpoint that brings its own socket: acquire it, and resolve when it is ready. */
  start?(signal: AbortSignal): void | Promise<void>;
  /** Begin offering events. */
  open?(): void;
  /** Cease offering events. */
  close?(): void | Promise<void>;
  /** Release everything. It may be called again, or without a start. */
  stop?(): void | Promise<void>;
}

/** One endpoint of an adapter instance, checked and ready to be created. */
export interface EndpointPlan {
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
  /** @internal Expands and validates the configuration. Rejects with a `TypeError` that locates a fault. */
  plan(logger: Logger): Promise<EndpointPlan[]>;
}
