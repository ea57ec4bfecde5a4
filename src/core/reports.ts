/** The reports of an inbox and an outbox. They hold no message content and no credential. */
import type { MessageReceipt } from './outbound.ts';

/** An error as redacted data. */
export interface Fault {
  /** Stable and safe to branch on. `error` where the cause had none. */
  readonly code: string;
  readonly message: string;
}

export type QueueReport =
  /** A write failed, and will be tried again. */
  | { type: 'store.failed'; error: Fault }
  | { type: 'store.restored' }
  /** Claims of a dead process, or with an expired lease, went back to the queue. */
  | { type: 'store.recovered'; count: number }
  /**
   * On a store that hosts share, the process stalled for about `stalledMs`, which is longer than
   * its lease. `ids` are the events that were being handled.
   */
  | { type: 'store.stalled'; stalledMs: number; leaseMs: number; ids: string[] }
  | { type: 'store.pruned'; completed: number; failed: number };

/** What an inbox emits, and sends to its `replyTo`. `dueAt` is in epoch milliseconds. */
export type IngressReport =
  | QueueReport
  /** Committed: the source may now be acknowledged. */
  | { type: 'ingress.admitted'; id: string; duplicate: boolean }
  /** Not stored: the source must not be acknowledged. */
  | { type: 'ingress.refused'; id: string; error: Fault }
  /** Not stored, since nothing would handle it. A warning has named its kind. */
  | { type: 'ingress.skipped' }
  | { type: 'ingress.completed'; id: string; lane?: string; attempts: number }
  | {
      type: 'ingress.retrying';
      id: string;
      lane?: string;
      attempts: number;
      dueAt: number;
      error: Fault;
    }
  | { type: 'ingress.dead'; id: string; lane?: string; reason: string; error: Fault }
  | { type: 'ingress.drained' };

/** What an outbox emits, and sends to its `replyTo`. `dueAt` is in epoch milliseconds. */
export type SenderReport =
  | QueueReport
  | { type: 'sender.queued'; id: string; to: string; duplicate: boolean }
  /** Not stored, and not sent. */
  | { type: 'sender.refused'; id: string; to: string; error: Fault }
  | { type: 'sender.sent'; id: string; to: string; receipt: MessageReceipt }
  | {
      type: 'sender.retrying';
      id: string;
      to: string;
      attempts: number;
      dueAt: number;
      error: Fault;
    }
  /**
   * Postponed without using an attempt: for a rate limit, while offline, or until a lost request
   * can no longer arrive. `error` is the platform's answer, once it has delayed sends for a minute
   * or is about to.
   */
  | { type: 'sender.waiting'; id: string; to: string; dueAt: number; error?: Fault }
  /** The platform refused the text's markup, so it is sent as plain text. */
  | { type: 'sender.plain'; id: string; to: string; error: Fault }
  | { type: 'sender.failed'; id: string; to: string; reason: string; error: Fault }
  /** A hook that only observes threw, which changed nothing. */
  | { type: 'sender.hookFailed'; id: string; hook: string; error: Fault }
  /** The store failed, and a `best_effort` send went ahead without it. */
  | { type: 'sender.unprotected'; id: string; to: string; error: Fault }
  /** The source of a streamed reply failed, so no final text was sent. */
  | { type: 'sender.incomplete'; id: string; to: string; error: Fault }
  /** There is no way to find out whether it arrived, so it is kept for an operator. */
  | { type: 'sender.parked'; id: string; to: string; error: Fault };
