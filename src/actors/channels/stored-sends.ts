/** Looking up, awaiting, retrying and discarding the sends that an outbox holds. */
import { z } from 'zod';
import { pageOptions, readPage, type Page } from '../../core/ingress-queue.ts';
import { nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import type { Row } from '../../core/queue.ts';
import { readProgress, textOf, type Intent } from '../../messages/intent.ts';
import { toSendResult, type DurableSendResult } from '../../messages/send-result.ts';
import type { Outbox } from '../sender/outbox.ts';
import { isSettled, whenSettled } from '../sender/submit.ts';
import { accountShape, findOutbox, outboxOf, type AccountParams } from './accounts.ts';

export interface IntentParams extends AccountParams {
  deliveryIntentId: string;
}

const intentShape = { ...accountShape, deliveryIntentId: nonBlank };
const intentSchema = strictOptions(intentShape);
const waitSchema = strictOptions({ ...intentShape, signal: z.instanceof(AbortSignal).optional() });
const listSchema = strictOptions({ ...accountShape, ...pageOptions.shape });

function resultOfRow({ platform, clock }: Outbox, row: Row): DurableSendResult {
  return toSendResult({
    channel: platform.channel,
    deliveryIntentId: row.id,
    now: clock.now(),
    progress: readProgress(row.progress),
    isSettled: isSettled(row),
  });
}

/** An intent's current result, or `undefined` if none by that id is on record. */
export async function getDurableSend(params: IntentParams): Promise<DurableSendResult | undefined> {
  parseOptions('getDurableSend', intentSchema, params);
  const outbox = outboxOf(params);
  const row = await outbox.queue.find({ id: params.deliveryIntentId });
  return row && resultOfRow(outbox, row);
}

/** Waits for an intent's final outcome. It is still `queued` if sending stops, or `signal` fires, first. */
export async function waitForDurableSend(
  params: IntentParams & { signal?: AbortSignal | undefined },
): Promise<DurableSendResult | undefined> {
  parseOptions('waitForDurableSend', waitSchema, params);
  const outbox = outboxOf(params);
  const row = await whenSettled(outbox, params.deliveryIntentId, params.signal);
  // A reload has replaced the account's outbox, so wait on the new one.
  if (row && !isSettled(row) && !params.signal?.aborted && findOutbox(params))
    return waitForDurableSend(params);
  return row && resultOfRow(outbox, row);
}

/** An intent that failed for good, or is parked. */
export interface FailedSend {
  deliveryIntentId: string;
  to: string;
  /** `parked` for a send that may have arrived. */
  reason: string;
  message: string;
  /** Epoch milliseconds. */
  failedAt: number;
  text: string;
  result: DurableSendResult;
}

/** One page of an account's failed and parked intents, oldest first. */
export async function listFailedSends(params: AccountParams & Page): Promise<FailedSend[]> {
  const { limit, after } = parseOptions('listFailedSends', listSchema, params);
  const outbox = outboxOf(params);
  const rows = await readPage(outbox.queue, { state: 'failed', limit, after });
  return rows.map((row) => {
    const parts = row.reason === 'unreadable' ? [] : (JSON.parse(row.payload!) as Intent).parts;
    return {
      deliveryIntentId: row.id,
      to: row.lane!,
      reason: row.reason!,
      message: row.lastError!,
      failedAt: row.settledAt!,
      text: textOf(parts),
      result: resultOfRow(outbox, row),
    };
  });
}

/** Queues the unsent parts of a failed or parked intent again, last for its destination. */
export async function retryFailedSend(params: IntentParams): Promise<boolean> {
  parseOptions('retryFailedSend', intentSchema, params);
  const { queue, clock } = outboxOf(params);
  return queue.resubmit({ now: clock.now(), id: params.deliveryIntentId });
}

/** Erases a failed or parked intent's content. Its outcome stays on record. */
export async function discardFailedSend(params: IntentParams): Promise<boolean> {
  parseOptions('discardFailedSend', intentSchema, params);
  const { queue, clock } = outboxOf(params);
  return queue.discard({ now: clock.now(), id: params.deliveryIntentId });
}
