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

type LoosePart = Partial<ReceiptPart>;

function partsOf({ messageId, threadId, receipt }: OutboundResult): LoosePart[] {
  if (!receipt) return [{ platformMessageId: messageId, threadId }];
  const inherited = { threadId: receipt.threadId ?? threadId, replyToId: receipt.replyToId };
  const ids = [...(receipt.platformMessageIds ?? []), receipt.primaryPlatformMessageId];
  const parts: LoosePart[] = [
    ...(receipt.parts ?? []),
    ...ids.map((id) => ({ platformMessageId: id })),
  ];
  if (!parts.some((part) => part.platformMessageId)) parts.push({ platformMessageId: messageId });
  return parts.map((part) => ({ ...inherited, ...withoutUndefined(part) }));
}

function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

/** Joins the results of native calls into one receipt, with one part for each message id. */
export function createMessageReceiptFromOutboundResults(params: ReceiptParams): MessageReceipt {
  const byId = new Map<string, ReceiptPart>();
  for (const part of params.results.flatMap(partsOf)) {
    const platformMessageId = String(part.platformMessageId ?? '').trim();
    if (platformMessageId === '' || byId.has(platformMessageId)) continue;
    const made: ReceiptPart = {
      platformMessageId,
      kind: part.kind ?? params.kind ?? 'unknown',
      index: byId.size,
    };
    const threadId = part.threadId ?? params.threadId;
    const replyToId = part.replyToId ?? params.replyToId;
    if (threadId !== undefined) made.threadId = threadId;
    if (replyToId !== undefined) made.replyToId = replyToId;
    byId.set(platformMessageId, made);
  }

  const parts = [...byId.values()];
  const threads = new Set(parts.map((part) => part.threadId).filter((id) => id !== undefined));
  const nested = params.results.find((result) => result.receipt)?.receipt;
  return withoutUndefined({
    primaryPlatformMessageId: parts[0]?.platformMessageId,
    platformMessageIds: [...byId.keys()],
    parts,
    threadId: threads.size > 1 ? undefined : ([...threads][0] ?? params.threadId),
    replyToId: params.replyToId ?? parts[0]?.replyToId,
    sentAt: params.sentAt ?? nested?.sentAt ?? Date.now(),
  });
}
