/** What an application's handlers are given. */
import type { Message } from '../../core/message.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import type { ResolveContent } from '../content/lookups.ts';
import type { ReplyOptions, SendOptions } from './options.ts';

export type Content = string | OutboundPayload;
export type TextSource = AsyncIterable<string> | Iterable<string>;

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

/** One run of `onControl`. What it asks for commits when it returns, together with its own completion. */
export interface Control {
  /** Whether a turn is running in this conversation. One that a restart interrupted is waited for. */
  readonly running: boolean;
  /** Ends the running turn: its signal fires, and its message is completed with no retry. */
  cancel: () => void;
  /** Hands this event to the running turn's `nextControl`. It stays stored until that turn commits. */
  forward: () => void;
  reply: (content: Content, options?: ReplyOptions) => void;
  readonly signal: AbortSignal;
  /** The platform's own client, if the adapter has one. */
  readonly client: AnyJson;
}

/** The runtime's `onControl`. It runs at least once for each control event. */
export type ControlHandler = (message: Message<AnyJson>, control: Control) => unknown;
