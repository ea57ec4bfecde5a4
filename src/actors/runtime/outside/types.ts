/** What an application can do to its conversations from outside a turn. */
import type { Conversation } from '../../../core/message.ts';
import type { Address } from '../../turns/address.ts';
import type { Content } from '../../../messages/content.ts';
import type { AnyJson } from '../../turns/events.ts';
import type { ForgetOptions, SendToOptions } from '../../turns/options.ts';
import type { DispatchResult } from '../../turns/result.ts';
import type { When } from '../../turns/timers/when.ts';
import type { SharedReader } from '../../turns/types.ts';

/** The options of `runtime.send`. */
export interface RuntimeSendOptions extends SendToOptions {
  /** A later send with the same id, to the same address, is dropped. Default: a new id. */
  id?: string | undefined;
}

/** The event that `runtime.dispatch` stores. */
export interface DispatchedEvent {
  name: string;
  /** JSON, of up to 1 MiB. */
  data?: unknown;
  /** A later event with the same id, for the same address, is dropped. Default: a new id. */
  id?: string | undefined;
}

/** The options of `runtime.forget`. */
export interface RuntimeForgetOptions extends ForgetOptions {
  /** Also rewrites a SQLite file, so that its bytes hold nothing that was erased. Default false. */
  scrub?: boolean | undefined;
}

/** What became of a `runtime.send` or a `runtime.dispatch`. */
export interface Admission {
  /** The id that reports and the operator's commands show for it. */
  id: string;
  /** `duplicate`: its `id` was used before. `suppressed`: a hook cancelled the message, or it was blank. */
  status: 'stored' | 'duplicate' | 'suppressed';
}

/**
 * These calls need only the store, so they also work on a runtime that is not running, as in a web
 * process beside the bot. Each write resolves at its commit. Those for one conversation are stored
 * in the order of their calls, awaited or not.
 */
export interface OutsideCalls<State = AnyJson> {
  /** Stores a message for the bot to send, after the `message_sending` hooks have seen it. */
  send(address: Address, content: Content, options?: RuntimeSendOptions): Promise<Admission>;
  /**
   * Gives a conversation an `app` event, and resolves to what its turn committed, on whichever host.
   * Rejects with `dead_letter` or `cancelled`, or after `waitMs` milliseconds with `timeout`. The event
   * then stays stored, and a call with the same `id` waits for it again. A result is kept for an
   * hour. Without one, such a call resolves to the current state and no replies.
   */
  dispatch(
    address: Address,
    event: DispatchedEvent,
    options: { waitMs: number },
  ): Promise<DispatchResult<State>>;
  /** Gives a conversation an `app` event. */
  dispatch(address: Address, event: DispatchedEvent): Promise<Admission>;
  /** Sets a conversation's timer, as `turn.schedule` does. An unchanged `cron` keeps its next time. */
  schedule(address: Address, name: string, when: When): Promise<void>;
  /** Cancels a timer, even if it is already due. An unknown name is ignored. */
  unschedule(address: Address, name: string): Promise<void>;
  /** A conversation's committed state. */
  state(address: Address): Promise<State | undefined>;
  /** The conversations that have state, read a page at a time. Default: those of every endpoint. */
  conversations(options?: { endpoint?: string | undefined }): AsyncIterable<Conversation>;
  /** Reads the JSON values that the whole store shares. */
  readonly shared: SharedReader;
  /** Erases a conversation and its threads. A turn that is running there cannot commit. */
  forget(address: Address, options?: RuntimeForgetOptions): Promise<void>;
}
