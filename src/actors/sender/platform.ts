/** The native calls of a message adapter, with their answers and errors sorted into kinds. */
import { clampDelay } from '../../core/clock.ts';
import { codeOf, type PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageReceipt, Reconciliation } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import type { EchoTable } from '../../messages/echo.ts';
import { idempotencyKeyOf, type Intent } from '../../messages/intent.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';

/** One account on one platform. It holds the credentials, so it stays in closures. */
export interface Platform {
  adapter: ChannelMessageAdapter;
  cfg: unknown;
  channel: string;
  accountId: string;
  echo: EchoTable;
  now(): number;
}

export type Refusal =
  | { kind: 'not_dispatched' | 'retryable' | 'markup' | 'refused' | 'unknown' }
  | { kind: 'rate_limited'; waitMs: number; scope: 'destination' | 'account' };

/** A hint of zero, or one that is not a number, must not turn a rate limit into a tight loop. */
const LEAST_RATE_WAIT_MS = 10;
const DEFAULT_RATE_WAIT_MS = 1000;

/** Goes by code, so that errors from another copy of this package are understood too. */
export function sortError(error: unknown): Refusal {
  const code = codeOf(error);
  if (code === 'message_not_dispatched') return { kind: 'not_dispatched' };
  if (code !== 'message_rejected') return { kind: 'unknown' };
  const { retryable, retryAfterMs, scope, markup } = error as PlatformMessageRejectedError;
  if (!retryable) return { kind: markup ? 'markup' : 'refused' };
  if (retryAfterMs === undefined) return { kind: 'retryable' };
  const waitMs =
    retryAfterMs >= 0
      ? Math.max(clampDelay(retryAfterMs), LEAST_RATE_WAIT_MS)
      : DEFAULT_RATE_WAIT_MS;
  return { kind: 'rate_limited', waitMs, scope };
}

function remember(
  platform: Platform,
  { to }: Intent,
  ids: { messageId?: string; sourceId?: string },
): void {
  const { echo, channel, accountId } = platform;
  echo.record({ channel, accountId, conversationId: to, ...ids });
}

/** Keeps what identifies the message. A platform's raw answer may hold anything, and is not stored. */
function accept(
  platform: Platform,
  intent: Intent,
  position: number,
  given: MessageReceipt | undefined,
): MessageReceipt {
  const { kind, replyToId } = intent.parts[position]!;
  const receipt = createMessageReceiptFromOutboundResults({
    results: [{ receipt: given }],
    kind: kind === 'payload' ? 'unknown' : kind,
    threadId: intent.threadId,
    replyToId,
    sentAt: Number(given?.sentAt ?? platform.now()),
  });
  for (const messageId of receipt.platformMessageIds) remember(platform, intent, { messageId });
  return receipt;
}

/** Makes one native call. Resolves to its receipt, or to nothing if the adapter chose not to send. */
export async function sendPart(
  platform: Platform,
  intent: Intent,
  position: number,
  options: Pick<SendContext, 'plain' | 'signal'>,
): Promise<MessageReceipt | undefined> {
  const { adapter, cfg, accountId } = platform;
  const { to, threadId, silent, conversation } = intent;
  const { kind, index: _, ...content } = intent.parts[position]!;
  const idempotencyKey = idempotencyKeyOf(intent, position);
  const context = {
    cfg,
    to,
    idempotencyKey,
    accountId,
    threadId,
    silent,
    conversation,
    ...content,
    ...options,
  };

  // Before the call, because the echo can outrun the answer.
  remember(platform, intent, { sourceId: idempotencyKey });
  const result: SendResult | undefined = await adapter.send[kind]!(context as never);
  return result?.outcome === 'not_sent'
    ? undefined
    : accept(platform, intent, position, result?.receipt);
}

export async function reconcilePart(
  platform: Platform,
  intent: Intent,
  position: number,
  asked: { queueId: string; platformSendStartedAt: number; signal: AbortSignal },
): Promise<Reconciliation> {
  const { adapter, cfg, channel, accountId } = platform;
  const { index: _, ...part } = intent.parts[position]!;
  const answer = await adapter.durableFinal!.reconcileUnknownSend!({
    ...asked,
    cfg,
    channel,
    accountId,
    part,
    to: intent.to,
    threadId: intent.threadId,
    replyToId: part.replyToId,
    idempotencyKey: idempotencyKeyOf(intent, position),
  });
  if (answer.status !== 'sent') return answer;
  return { status: 'sent', receipt: accept(platform, intent, position, answer.receipt) };
}
