/** What passes between a store's front and its engine. */
import type { Fault } from '../core/reports.ts';
import type { QueueAddress, QueueOperations } from '../core/queue.ts';
import type { Notice } from '../core/store.ts';

export type Operation = keyof QueueOperations;
export type QueueCall = {
  name: Operation;
  address: QueueAddress;
  request: object;
  /** Made under the account's lease. */
  fenced?: boolean;
};
type StoreCall = { name: 'acquire' | 'accounts' | 'holders' } | { name: 'post'; notice: Notice };
export type Call = QueueCall | StoreCall;
export type Answer = { value: unknown } | { failure: Fault };

export interface HostListener {
  /** Answers come in the order of their calls. */
  answered(answers: Answer[]): void;
  /** Without an address, any queue may have changed. */
  changedElsewhere(address?: QueueAddress): void;
  /** Something that an operator should know, although no call has failed. */
  warned(text: string): void;
}

/** Where an engine runs. `Own` are the calls that only this engine knows. */
export interface Host<Own = never> {
  post(calls: (Call | Own)[]): void;
  close(): Promise<void>;
}

export type HostFactory<Own = never> = (listener: HostListener) => Host<Own>;
