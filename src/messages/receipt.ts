import type { MessageReceipt, ReceiptPart, ReceiptPartKind } from '../core/outbound.ts';

/** What one native call gave back. */
export interface OutboundResult {
  messageId?: string | undefined;
  /** The thread that the platform says the message is in. */
  threadId?: string | undefined;
  receipt?: MessageReceipt | undefined;
}

export interface ReceiptParams {
  results: readonly OutboundResult[];
  /** Default `unknown`. */
  kind?: ReceiptPartKind | undefined;
  /** The thread that was asked for. One that the platform reports wins. */
  threadId?: string | undefined;
  /** The message that was quoted. Default: none. */
  replyToId?: string | undefined;
  /** Epoch milliseconds. Default: the first nested receipt's, or else now. */
  sentAt?: number | undefined;
}

/** Joins the results of native calls into one receipt, with one part for each message id. */
export function createMessageReceiptFromOutboundResults(params: ReceiptParams): MessageReceipt {
  const ids = new Set<string>();
  const parts: ReceiptPart[] = [];

  function add(part: Partial<ReceiptPart>, { receipt, threadId: reported }: OutboundResult): void {
    const platformMessageId = String(part.platformMessageId ?? '').trim();
    if (platformMessageId === '' || ids.has(platformMessageId)) return;
    const kind = part.kind ?? params.kind ?? 'unknown';
    const target: ReceiptPart = { platformMessageId, kind, index: parts.length };
    const threadId = part.threadId ?? receipt?.threadId ?? reported ?? params.threadId;
    const replyToId = part.replyToId ?? receipt?.replyToId ?? params.replyToId;
    ids.add(platformMessageId);
    parts.push(withPlace(target, threadId, replyToId));
  }

  let { sentAt } = params;
  for (const result of params.results) {
    for (const part of partsOf(result)) add(part, result);
    sentAt ??= result.receipt?.sentAt;
  }

  const [first] = parts;
  const receipt: MessageReceipt = {
    platformMessageIds: [...ids],
    parts,
    sentAt: sentAt ?? Date.now(),
  };
  if (first) receipt.primaryPlatformMessageId = first.platformMessageId;
  return withPlace(receipt, threadOf(parts, params.threadId), params.replyToId ?? first?.replyToId);
}

/** A result's own id counts only where its receipt names none. */
function partsOf({ messageId, receipt }: OutboundResult): Partial<ReceiptPart>[] {
  const parts: Partial<ReceiptPart>[] = [...(receipt?.parts ?? [])];
  for (const platformMessageId of receipt?.platformMessageIds ?? [])
    parts.push({ platformMessageId });
  parts.push({ platformMessageId: receipt?.primaryPlatformMessageId });
  return parts.some((part) => part.platformMessageId) ? parts : [{ platformMessageId: messageId }];
}

/** `undefined` if the parts are in different threads. */
function threadOf(parts: ReceiptPart[], asked: string | undefined): string | undefined {
  const threadId = parts.find((part) => part.threadId !== undefined)?.threadId ?? asked;
  return parts.every((part) => (part.threadId ?? threadId) === threadId) ? threadId : undefined;
}

/** What is unknown is left out, so that a receipt equals its stored copy. */
function withPlace<T extends ReceiptPart | MessageReceipt>(
  target: T,
  threadId: string | bigint | null | undefined,
  replyToId: string | bigint | null | undefined,
): T {
  // An SDK may give an id as a BigInt, which could not be stored.
  if (threadId !== undefined && threadId !== null) target.threadId = String(threadId);
  if (replyToId !== undefined && replyToId !== null) target.replyToId = String(replyToId);
  return target;
}
