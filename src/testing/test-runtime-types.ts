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
import type { OutboundFile } from '../messages/files.ts';
import type { Content } from '../messages/content.ts';
import type { AnyJson } from '../actors/turns/events.ts';
import type { DispatchResult } from '../actors/turns/result.ts';
import type { When } from '../actors/turns/timers/when.ts';
import type { Clock } from '../core/clock.ts';
import type { Author, InboundMessage } from '../core/message.ts';
import type { ButtonRows, PartPayload } from '../core/outbound.ts';
import type { Store } from '../core/store.ts';

/** A bundled chat platform, whose limits a test runtime can take. */
export type TestPlatform = 'telegram' | 'discord' | 'slack' | 'onebot' | 'ntfy';

/** The options of `createRuntime`, except those that the test runtime supplies. It logs nothing by default. */
export interface TestRuntimeOptions<State = AnyJson> extends Omit<
  RuntimeOptions<State>,
  'store' | 'adapters' | 'clock'
> {
  /** What the handler finds as `turn.client`. */
  client?: unknown;
  /**
   * Gives the test's chat this platform's limits, Markdown, button rules and missing abilities, and
   * the id `<platform>~default`. Default: `test~default`, with no limits on text or files.
   */
  platform?: TestPlatform | undefined;
  /**
   * Shows buttons, for `press`. Otherwise they are listed as text, and `say` answers. Default: true
   * with a router, or a `platform` that has buttons.
   */
  buttons?: boolean | undefined;
  /** The ids of more chats, such as `ntfy~default`, beside the test's own and `local~default`. */
  endpoints?: readonly string[] | undefined;
}

/** An address. One with no `endpoint`, such as a channel's bare id, is on the test's own chat. */
export type TestAddress = string | InboundMessage['conversation'] | Address;

/** Who does something in a test's chat, and where. */
export interface ActOptions extends Pick<InboundMessage, 'raw'> {
  /** A channel's id, or a whole conversation. Default `chat`. */
  conversation?: string | InboundMessage['conversation'] | undefined;
  /** The chat that it comes from. Default: the conversation's own, or the test's. */
  endpoint?: string | undefined;
  /** An id, or a whole author. Default `user`. */
  author?: string | InboundMessage['author'] | undefined;
  /** Kills the process as the next turn is about to commit, or just after, and starts another. */
  crash?: 'beforeCommit' | 'afterCommit' | undefined;
}

/** How a test runtime delivers one message. */
export interface SayOptions extends ActOptions, Pick<InboundMessage, 'segments' | 'mentionsMe'> {
  /** Give one twice to deliver a duplicate. A press on a reply's button is `<reply id>:<anything>`. Default: a new id. */
  id?: string | undefined;
  /** Its attachments, which `turn.download` fetches. Default: none. */
  files?: readonly Extract<OutboundFile, { bytes: Uint8Array }>[] | undefined;
  /** Delivers it as a control event, such as a button press. Default false. */
  control?: boolean | undefined;
}

/** How a test runtime presses a button. Without `conversation`, it looks in all of them. */
export interface PressOptions extends ActOptions {
  /** The id of the reply that the button is on, or was on. Default: the latest with such a button. */
  reply?: string | undefined;
}

interface TargetOptions extends ActOptions {
  /** The id of a message, from `chat()`. */
  target?: string | undefined;
}

interface ReactOptions extends TargetOptions {
  /** False takes the reaction back. Default true. */
  added?: boolean | undefined;
}

interface MemberOptions extends ActOptions {
  /** The member is the bot itself. Default false. */
  isMe?: boolean | undefined;
}

/** A file in a chat. One that was sent as an address has `url`, and no `name` or `bytes`. */
export interface TestFile {
  name?: string | undefined;
  type?: string | undefined;
  bytes?: Buffer | undefined;
  url?: string | undefined;
}

/** A message as people see it now. What it does not have is absent. */
export interface TestMessage {
  id: string;
  /** `bot`, or the id of its author. */
  from: string;
  text: string;
  /** What the platform's Markdown renderer gave beside the text, such as Telegram's `entities`. */
  formatting?: Record<string, unknown> | undefined;
  buttons?: ButtonRows | undefined;
  files?: TestFile[] | undefined;
  /** The id of the message that it quotes. */
  replyToId?: string | undefined;
  reactions?: { emoji: string; from: string }[] | undefined;
  /** The growth of a streamed reply does not count. */
  isEdited?: true | undefined;
}

/** A message that the bot has posted, with its latest text. */
export interface TestReply extends PartPayload {
  id: string;
  /** Absent on the test's own chat. */
  endpoint?: string;
  conversation: string;
  threadId?: string;
  text: string;
  silent?: boolean;
  /** What it said before each edit, oldest first, such as the drafts of a streamed reply. */
  drafts?: string[];
  isDeleted?: true;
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
 * during it. A failed turn rejects the call, unless `onEvent` or a route takes its `failure`.
 */
export interface TestRuntime<State = AnyJson>
  extends Pick<OutsideCalls, 'conversations' | 'shared'>, AsyncDisposable {
  /** Delivers a message and waits until the handler ends or awaits a control event. Rejects with what failed the turn. */
  say(text: string, options?: SayOptions): Promise<string[]>;
  /** Delivers a message and lets its handler begin, without waiting for it to end. */
  post(text: string, options?: SayOptions): Promise<string[]>;
  /**
   * Presses the button with this label, and waits as `say` does. It rejects if none is showing,
   * except that the buttons of a closed question can still be pressed.
   */
  press(label: string, options?: PressOptions): Promise<string[]>;
  /** Edits a message, by default the author's latest, and waits as `say` does. */
  edit(text: string, options?: TargetOptions): Promise<string[]>;
  /** Deletes a message, by default the author's latest, and waits as `say` does. */
  delete(options?: TargetOptions): Promise<string[]>;
  /** Reacts to a message, by default the bot's latest, and waits as `say` does. */
  react(emoji: string, options?: ReactOptions): Promise<string[]>;
  /** Has someone join, by default `user`, and waits as `say` does. `author` defaults to the member. */
  join(member?: string | Author, options?: MemberOptions): Promise<string[]>;
  /** Like `join`. */
  leave(member?: string | Author, options?: MemberOptions): Promise<string[]>;
  /** Delivers a `platform` event with this name and the option `raw`, and waits as `say` does. */
  platformEvent(name: string, options?: ActOptions): Promise<string[]>;
  /** A conversation as people see it now, oldest first, without what was deleted. Default `chat`. */
  chat(conversation?: TestAddress): TestMessage[];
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
