/** What an application's handlers are given. */
import type { SqlValue } from '../../core/effects.ts';
import type { EndpointRef, Message } from '../../core/message.ts';
import type { Content, EditContent, Target } from '../../messages/content.ts';
import type { ResolveContent } from '../content/lookups.ts';
import type { Address } from './address.ts';
import type { AnyJson, Attachment, TurnEvent, TurnMessage } from './events.ts';
import type { ForgetOptions, ReplyOptions, SendOptions, SendToOptions } from './options.ts';
import type { StreamOptions } from './options.ts';
import type { AskOptions } from './questions/choices.ts';
import type { TextSource } from './stream.ts';
import type { When } from './timers/when.ts';

/** What the work of a step is given. */
export interface StepContext {
  /** An idempotency key: the same on every run, unique to this step of this event, and under 64 characters. */
  readonly key: string;
  /** Fires when the turn has ended, or is asked to. */
  readonly signal: AbortSignal;
}

/** The options of `shared.list`. */
export interface ListOptions {
  prefix: string;
  /** Up to 100,000. Default: all, and an error if there are more than that. */
  limit?: number | undefined;
  /** Lists the last keys first. Default false. */
  reverse?: boolean | undefined;
  /** The last key of the previous page. */
  after?: string | undefined;
}

/** Reads shared data. */
export interface SharedReader {
  get: <Value = AnyJson>(key: string) => Promise<Value | undefined>;
  /** The entries whose keys begin with `prefix`, in order of their keys' code points: pad numbers with zeros. */
  list: <Value = AnyJson>(options: ListOptions) => Promise<{ key: string; value: Value }[]>;
}

/**
 * A turn's view of shared data, with its own writes. If a turn writes, and a key that it read with
 * `get` has changed by its commit, it runs again.
 */
export interface SharedData extends SharedReader {
  /** Stores a copy of `value`, of up to 1 MiB, at the commit. */
  set: (key: string, value: unknown) => void;
  delete: (key: string) => void;
}

/** One run of the handler for one message or event. What it changes commits when the handler returns. */
export interface Turn<State = AnyJson> {
  /** The conversation's state, as JSON. Assign it or change it in place; `undefined` deletes it. */
  state: State | undefined;
  readonly endpoint: EndpointRef;
  /** Fetches an attachment's bytes. It rejects if the file is gone, or over the adapter's `maxDownloadBytes`. */
  download: (attachment: Attachment) => Promise<Uint8Array>;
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
  stream: (source: TextSource, options?: StreamOptions) => Promise<string>;
  /**
   * Replaces a message's text and buttons at the commit, in order with the replies. Given only the
   * content, it edits the message whose button was pressed. What does not fit follows in new messages.
   */
  edit: { (target: Target, content: EditContent): void; (content: EditContent): void };
  /** Deletes a message in the same way. Default: the one whose button was pressed. */
  delete: (target?: Target) => void;
  /** Reacts to a message in the same way. Default: the one that this turn is about. */
  react: (emoji: string, target?: Target) => void;
  /** Shows that a reply is being written, where the platform can, until the turn sends, streams, waits or ends. */
  typing: () => void;
  /** Restarts the turn's time limit, as each send and each streamed piece does. */
  keepAlive: () => void;
  /**
   * Waits for a control event that `onControl` forwards, with the time limit suspended. Resolves to
   * `undefined` after `timeoutMs` milliseconds (default: never), and rejects when `signal` fires.
   * A rerun keeps the deadline. If its question differs, that is posted and earlier answers are dropped.
   */
  nextControl: (options?: { timeoutMs?: number | undefined }) => Promise<TurnMessage | undefined>;
  /**
   * Runs `work` and stores its result as JSON. A rerun gets that result without the call. If `work`
   * throws or is cut by a crash, it runs again under the same `key`. Each name is for one step of the turn.
   */
  step: <Result>(name: string, work: (step: StepContext) => Result) => Promise<Awaited<Result>>;
  /** Sets a timer, which gives this conversation a `timer` event. It replaces any of the same name. */
  schedule: (name: string, when: When) => void;
  /** Cancels a timer, even if it is already due. An unknown name is ignored. */
  unschedule: (name: string) => void;
  /**
   * Replies with a question. The turn does not wait: the first valid choice, or the timeout, gives
   * one `answer` event. It replaces any open question of the same name.
   */
  ask: (name: string, content: Content, options: AskOptions) => void;
  /** Closes a question without an event. An unknown name is ignored. */
  unask: (name: string) => void;
  /** Like `reply`, to any conversation on any endpoint. */
  sendTo: (address: Address, content: Content, options?: SendToOptions) => void;
  /** Gives any conversation an `app` event. */
  dispatch: (address: Address, event: { name: string; data?: unknown }) => void;
  /** JSON values that the whole store shares. */
  readonly shared: SharedData;
  /** Adds a statement to the commit. If it fails, so does this attempt. Placeholders are the database's own. */
  sql: (text: string, params?: readonly (SqlValue | Date)[]) => void;
  /** Erases the conversation and its threads at the commit. Only this turn's messages are still sent. */
  forget: (options?: ForgetOptions) => void;
  /** The messages that this turn answers: one, unless bursts are merged. An event's turn has none. */
  readonly messages: readonly TurnMessage[];
  /** Fires when the turn is cancelled, has lost its authority, or is asked to end by a stop. */
  readonly signal: AbortSignal;
  /** 1 on the first run for this message or event. */
  readonly attempt: number;
  /** The platform's own client, if the adapter has one. What it does is not part of the commit. */
  readonly client: AnyJson;
}

/** The runtime's `onMessage`. `State` types `turn.state`. */
export type TurnHandler<State = AnyJson> = (message: TurnMessage, turn: Turn<State>) => unknown;

/** An `onMessage` that can be called with any `Message`, and so cannot read `key`. See `TurnHandler`. */
export type MessageHandler<State = AnyJson> = (
  message: Message<AnyJson>,
  turn: Turn<State>,
) => unknown;

/** One run of `onControl`. What it asks for commits when it returns, together with its own completion. */
export interface Control {
  readonly endpoint: EndpointRef;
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

/** The runtime's `onEvent`. `State` types `turn.state`. */
export type EventHandler<State = AnyJson> = (event: TurnEvent, turn: Turn<State>) => unknown;

/** An application's handlers. It needs `onMessage`, `onEvent` or both. */
export interface Handlers<State = AnyJson> {
  /**
   * Runs at least once for each message, in order within a conversation. When it returns, its
   * state and replies commit together. When it throws, they are dropped and it is retried.
   */
  onMessage?: TurnHandler<State> | undefined;
  /** Runs in the same way, and in the same order, for reactions, joins, timers, answers, dispatched events and failures. */
  onEvent?: EventHandler<State> | undefined;
  /**
   * Takes control events: button presses, and messages that `isControl` picks. They wait neither for
   * their conversation's running turn nor for the concurrency limit. Without it, they are ordinary messages.
   */
  onControl?: ((message: TurnMessage, control: Control) => unknown) | undefined;
  /** Picks the messages, such as "stop", that go to `onControl`. It is asked at admission. */
  isControl?: ((message: TurnMessage) => boolean) | undefined;
  /**
   * With `turn`, a button press is a control event only if `isControl` picks it, and neither a press
   * nor a command is merged with other messages. Default `control`.
   */
  presses?: 'control' | 'turn' | undefined;
}
