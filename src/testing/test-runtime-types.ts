/// <reference lib="esnext.disposable" preserve="true" />
import type { RuntimeReport } from '../actors/runtime/events.ts';
import type { RuntimeOptions } from '../actors/runtime/options.ts';
import type {
  DispatchedEvent,
  OutsideCalls,
  RuntimeForgetOptions,
  RuntimeSendOptions,
} from '../actors/runtime/outside/types.ts';
import type { Address } from '../actors/turns/address.ts';
import type { Content } from '../messages/content.ts';
import type { AnyJson } from '../actors/turns/events.ts';
import type { DispatchResult } from '../actors/turns/result.ts';
import type { When } from '../actors/turns/timers/when.ts';
import type { Clock } from '../core/clock.ts';
import type { InboundMessage } from '../core/message.ts';
import type { OutboundPayload } from '../core/outbound.ts';
import type { Store } from '../core/store.ts';

/** The options of `createRuntime`, except those that the test runtime supplies. It logs nothing by default. */
export interface TestRuntimeOptions<State = AnyJson> extends Omit<
  RuntimeOptions<State>,
  'store' | 'adapters' | 'clock'
> {
  /** What the handler finds as `turn.client`. */
  client?: unknown;
  /** Shows a question's choices as buttons, for `press`. Default false: they are text, and `say` answers. */
  buttons?: boolean | undefined;
  /** The ids of more chats, such as `ntfy~default`, beside `test~default` and `local~default`. */
  endpoints?: readonly string[] | undefined;
}

/** An address. One with no `endpoint`, such as a channel's bare id, is on `test~default`. */
export type TestAddress = string | InboundMessage['conversation'] | Address;

/** How a test runtime delivers one message. */
export interface SayOptions extends Pick<InboundMessage, 'segments' | 'raw'> {
  /** A channel's id, or a whole conversation. Default `chat`. */
  conversation?: string | InboundMessage['conversation'] | undefined;
  /** The chat that it comes from. Default: the conversation's own, or `test~default`. */
  endpoint?: string | undefined;
  /** An id, or a whole author. Default `user`. */
  author?: string | InboundMessage['author'] | undefined;
  /** Give one twice to deliver a duplicate. A press on a reply's button is `<reply id>:<anything>`. Default: a new id. */
  id?: string | undefined;
  /** Delivers it as a control event, such as a button press. Default false. */
  control?: boolean | undefined;
  /** Kills the process as the next turn is about to commit, or just after, and starts another. */
  crash?: 'beforeCommit' | 'afterCommit' | undefined;
}

/** How a test runtime presses a button. */
export interface PressOptions extends Pick<SayOptions, 'author' | 'crash'> {
  /** The id of the reply that the button is on. Default: the latest that has had such a button. */
  reply?: string | undefined;
}

/** A message that the bot has posted, with its latest text. */
export interface TestReply extends OutboundPayload {
  id: string;
  /** Absent on `test~default`. */
  endpoint?: string;
  conversation: string;
  threadId?: string;
  text: string;
  silent?: boolean;
  /** What it said before each edit, oldest first. Only a streamed reply has any. */
  drafts?: string[];
}

/** A timer that is set. */
export interface TestTimer {
  name: string;
  /** When it is next due, in epoch milliseconds. */
  dueAt: number;
  cron?: string;
  timeZone?: string;
  data?: AnyJson;
}

/** A question that is open. */
export interface TestQuestion {
  name: string;
  choices: { label: string; value: string }[];
  from?: string;
  /** When it times out, in epoch milliseconds. */
  dueAt?: number;
  data?: AnyJson;
}

/**
 * A real runtime on a store in memory. Each call resolves to the texts that the bot posted or edited
 * during it. A failed turn rejects the call, unless `onEvent` is given its `failure`.
 */
export interface TestRuntime<State = AnyJson>
  extends Pick<OutsideCalls, 'conversations' | 'shared'>, AsyncDisposable {
  /** Delivers a message and waits until the handler ends or awaits a control event. Rejects with what failed the turn. */
  say(text: string, options?: SayOptions): Promise<string[]>;
  /** Delivers a message and lets its handler begin, without waiting for it to end. */
  post(text: string, options?: SayOptions): Promise<string[]>;
  /** Presses the button with this label, even if it has since been removed, and waits as `say` does. */
  press(label: string, options?: PressOptions): Promise<string[]>;
  /** Waits for the handlers that are running. Rejects with what one of them threw. */
  idle(): Promise<string[]>;
  /**
   * Moves the runtime's clock on by this many milliseconds, through each timer, retry and deadline.
   * Each call of `onEvent` gets up to two real seconds to end before time moves on. It does not
   * reject for a failed turn.
   */
  advance(ms: number): Promise<string[]>;
  /** Kills the process, with no shutdown, and starts another on the same store. */
  crash(): Promise<string[]>;
  /** As `runtime.send`. */
  send(address: TestAddress, content: Content, options?: RuntimeSendOptions): Promise<string[]>;
  /** As `runtime.dispatch`. If the turn cannot end at once, the clock moves on by up to `waitMs`. */
  dispatch(
    address: TestAddress,
    event: DispatchedEvent,
    options: { waitMs: number },
  ): Promise<DispatchResult<State>>;
  /** As `runtime.dispatch`, and then waits as `say` does. */
  dispatch(
    address: TestAddress,
    event: DispatchedEvent,
    options?: Pick<SayOptions, 'crash'>,
  ): Promise<string[]>;
  /** As `runtime.schedule`. */
  schedule(address: TestAddress, name: string, when: When): Promise<string[]>;
  /** As `runtime.unschedule`. */
  unschedule(address: TestAddress, name: string): Promise<string[]>;
  /** As `runtime.forget`. */
  forget(address: TestAddress, options?: RuntimeForgetOptions): Promise<string[]>;
  /** A conversation's committed state. Default `chat`. */
  state(conversation?: TestAddress): Promise<State | undefined>;
  /** A conversation's timers, soonest first. Default `chat`. */
  timers(conversation?: TestAddress): Promise<TestTimer[]>;
  /** A conversation's open questions, those that time out soonest first. Default `chat`. */
  questions(conversation?: TestAddress): Promise<TestQuestion[]>;
  /**
   * Makes the platform throw `error` for each send to a conversation, until the function that this
   * returns is called. Default: a refusal that is not retried, and so gives `undelivered` at once.
   */
  failSends(conversation: TestAddress, error?: unknown): () => void;
  /** Shuts down in order, moving the clock past any handler that does not end. */
  stop(): Promise<void>;
  /** The SQLite store, which outlives crashes. */
  readonly store: Store;
  /** The same as `store.query`. */
  readonly query: Store['query'];
  /** Everything that the bot has posted, oldest first. What it says on `local~default` is posted nowhere. */
  readonly replies: readonly TestReply[];
  /** What `runtime.events$` has emitted, across crashes. */
  readonly events: readonly RuntimeReport[];
  readonly clock: Clock;
}
