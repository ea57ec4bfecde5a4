/** The result of sending a batch, made from its stored progress. */
import { describeError, HawserError, isInstance } from '../core/errors.ts';
import type { MessageReceipt } from '../core/outbound.ts';
import type { Fault } from '../core/reports.ts';
import { receiptOf, findFailedPart, type Progress } from './intent.ts';

/** Why a payload was neither accepted nor failed. */
export type SuppressionReason =
  | 'cancelled_by_message_sending_hook'
  | 'empty_after_message_sending_hook'
  | 'no_visible_payload'
  | 'adapter_returned_no_send'
  /** The adapter gave no id, so the message may have arrived. */
  | 'adapter_returned_no_identity';

export type FailureStage = 'platform_send' | 'queue';

/** One native call that the platform accepted. */
export interface DeliveredPart {
  channel: string;
  messageId: string;
  receipt: MessageReceipt;
}

export interface Suppression {
  index: number;
  status: 'suppressed';
  reason: SuppressionReason;
  hookEffect?: { cancelReason?: string; metadata?: Record<string, unknown> };
}

/** `index` is the payload's place in the batch. */
export type PayloadOutcome =
  | { index: number; status: 'sent'; results: DeliveredPart[] }
  | Suppression
  | {
      index: number;
      status: 'failed';
      error: unknown;
      stage: FailureStage;
      sentBeforeError: boolean;
    };

/** The state of a batch. A failure to deliver is one of these, never a throw. */
export type DurableSendResult = {
  /** Present once the batch has been stored. The outbox then owns it: do not send it again. */
  deliveryIntentId?: string;
  results: DeliveredPart[];
  /** One for each payload that was reached. */
  payloadOutcomes: PayloadOutcome[];
} & (
  | { status: 'sent'; receipt: MessageReceipt }
  | { status: 'suppressed'; reason: SuppressionReason; receipt: MessageReceipt }
  | { status: 'partial_failed'; receipt: MessageReceipt; error: unknown; sentBeforeError: true }
  | { status: 'failed'; error: unknown; stage: FailureStage }
  /** The outbox will go on trying. */
  | { status: 'queued'; deliveryIntentId: string }
  /** A part may have arrived. It is parked, with the parts after it. */
  | { status: 'unknown'; error: unknown }
);

export interface SendResultParams {
  channel: string;
  deliveryIntentId: string | undefined;
  progress: Progress;
  isSettled: boolean;
  now: number;
  /** Known only to the call that made the batch. */
  suppressed?: Suppression[];
  thrown?: unknown;
}

function deliveredIn(parts: Progress['parts'], channel: string): DeliveredPart[] {
  return parts.flatMap((part) => {
    if (part.state !== 'sent') return [];
    const messageId = part.receipt.primaryPlatformMessageId;
    return messageId === undefined ? [] : [{ channel, messageId, receipt: part.receipt }];
  });
}

function errorOf({ code, message }: Fault, thrown: unknown): unknown {
  return isInstance(thrown, Error) && describeError(thrown) === message
    ? thrown
    : HawserError.from({ code, message });
}

function outcomeOf(
  index: number,
  parts: Progress['parts'],
  params: SendResultParams,
): PayloadOutcome | undefined {
  const results = deliveredIn(parts, params.channel);
  const failedPart = findFailedPart({ parts });
  if (failedPart) {
    const error = errorOf(failedPart.error, params.thrown);
    const sentBeforeError = results.length > 0;
    return { index, status: 'failed', error, stage: 'platform_send', sentBeforeError };
  }
  if (parts.some(({ state }) => ['unsent', 'attempt_started', 'skipped'].includes(state)))
    return undefined;
  if (results.length > 0) return { index, status: 'sent', results };
  const wasSent = parts.some(({ state }) => state === 'sent');
  const reason = wasSent ? 'adapter_returned_no_identity' : 'adapter_returned_no_send';
  return { index, status: 'suppressed', reason };
}

export function toSendResult(params: SendResultParams): DurableSendResult {
  const { progress, deliveryIntentId, suppressed = [] } = params;
  const byPayload = new Map<number, Progress['parts']>();
  for (const part of progress.parts)
    byPayload.set(part.index, [...(byPayload.get(part.index) ?? []), part]);
  const reached = [...byPayload].flatMap(([index, parts]) => outcomeOf(index, parts, params) ?? []);
  const payloadOutcomes = [...suppressed, ...reached].sort((a, b) => a.index - b.index);
  const results = deliveredIn(progress.parts, params.channel);
  const common = { deliveryIntentId, results, payloadOutcomes };
  if (!params.isSettled)
    return { ...common, status: 'queued', deliveryIntentId: deliveryIntentId! };

  const receipt = receiptOf(progress, params.now);
  const failedPart = findFailedPart(progress);
  if (failedPart) {
    const error = errorOf(failedPart.error, params.thrown);
    if (failedPart.state === 'parked') return { ...common, status: 'unknown', error };
    return results.length > 0
      ? { ...common, status: 'partial_failed', receipt, error, sentBeforeError: true }
      : { ...common, status: 'failed', error, stage: 'platform_send' };
  }
  if (results.length > 0) return { ...common, status: 'sent', receipt };
  // This reason means that a message may have arrived, so it is preferred to the others.
  const reasons = payloadOutcomes.flatMap((outcome) =>
    'reason' in outcome ? [outcome.reason] : [],
  );
  const reason = reasons.find((each) => each === 'adapter_returned_no_identity') ?? reasons[0];
  return { ...common, status: 'suppressed', reason: reason ?? 'no_visible_payload', receipt };
}

/** A batch that never reached the outbox, or was taken out again before anything left. */
export function unqueued(error: unknown): DurableSendResult {
  return { status: 'failed', stage: 'queue', error, results: [], payloadOutcomes: [] };
}
