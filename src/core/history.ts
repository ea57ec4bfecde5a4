/** The history port: how the runtime reads the messages that an endpoint missed. */
import type { InboundMessage } from './message.ts';

/** Asks for one page of a conversation's messages. A thread is read apart from the conversation that it is in. */
export interface HistoryRequest {
  readonly conversation: InboundMessage['conversation'];
  /** Epoch milliseconds. Messages from before this are not wanted. It is the same for every page. */
  readonly after: number;
  /** The `next` of the page before. Absent for the first page. */
  readonly cursor: string | undefined;
  readonly signal: AbortSignal;
}

/** A message as it would have been admitted when it was posted, though with its present content. */
export interface MissedMessage extends InboundMessage {
  /** When it was posted, in epoch milliseconds. */
  timestamp: number;
  /** If it has been edited, the `eventId` of its latest edit. That edit then starts no second turn. */
  editId?: string | undefined;
}

/** The pages of one conversation run from `after` to the present. */
export interface HistoryPage {
  /** Oldest first, and only those that would have been admitted live. There may be none. */
  messages: readonly MissedMessage[];
  /** Where the next page begins. Absent on the last. It is stored, so it must hold no credential. */
  next?: string | undefined;
  /** The ids of threads that have replies which this conversation's pages leave out. They are read too. */
  threadIds?: readonly string[] | undefined;
}

/** Reads what was missed, whenever the adapter calls `ingress.catchUp()`. */
export interface EndpointHistory {
  /** Older messages are never read, in milliseconds. 0 turns catching up off. */
  readonly maxAgeMs: number;
  /** The time between two reads, in milliseconds. A read that a live message waits for goes at once. Default 1000. */
  readonly paceMs?: number | undefined;
  /**
   * Makes one request. It may run on a host that is not connected. Throw a `PlatformMessageRejectedError`
   * for a refusal, with `retryAfterMs` for a rate limit. Any other error is retried.
   */
  read(request: HistoryRequest): Promise<HistoryPage>;
}
