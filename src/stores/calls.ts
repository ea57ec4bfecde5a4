/** The messages between a store's client, in the application's thread, and its engine, which runs SQL. */
import type { SharedQuery, SqlStatement } from '../core/effects.ts';
import type { QueueAddress, QueueOperations } from '../core/queue.ts';
import type { Fault } from '../core/reports.ts';
import type { StatusPost } from '../core/store.ts';

export type Operation = keyof QueueOperations;
export type QueueCall = {
  name: Operation;
  address: QueueAddress;
  request: object;
  /** The call is valid only while this process holds the account's lease. */
  fenced?: boolean;
};
type StoreCall =
  | { name: 'acquire' | 'accounts' | 'holders' | 'scrub' }
  | { name: 'post'; notice: StatusPost }
  | { name: 'readShared'; query: SharedQuery }
  | { name: 'query'; statement: SqlStatement };
export type Call = QueueCall | StoreCall;
/** `woken` are the queues in which the call let a row go that was waiting for a shared key. */
export type Answer = { value: unknown; woken?: QueueAddress[] } | { failure: Fault };

export interface EngineListener {
  /** Answers come in the order of their calls. */
  answered(answers: Answer[]): void;
  /** Without an address, any queue may have changed. */
  changedElsewhere(address?: QueueAddress): void;
  /** Something that an operator should know, although no call has failed. */
  warned(text: string): void;
}

/** Runs calls on an engine, in any thread. `Extra` are the calls that only this engine has. */
export interface Runner<Extra = never> {
  post(calls: (Call | Extra)[]): void;
  close(): Promise<void>;
}
