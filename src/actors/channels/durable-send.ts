import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import type { Page } from '../../core/ingress-queue.ts';
import { callable, nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import type { MessageReceipt, OutboundBatch, OutboundPayload } from '../../core/outbound.ts';
import { findPayloadSlip } from '../../messages/payload-keys.ts';
import type { Intent } from '../../messages/intent.ts';
import { unqueued, type DurableSendResult } from '../../messages/send-result.ts';
import { isSettled, resultOfRow, submit, whenSettled } from '../sender/submit.ts';
import { findOutlet, noSuchAccount, outletOf, type AccountParams } from './host.ts';

/** What a durable send takes. Only `withDurableMessageSendContext` previews, edits or deletes. */
export interface DurableSendParams extends AccountParams, OutboundBatch {
  /** While the call is pending, an abort before the adapter is called removes the intent. */
  signal?: AbortSignal | undefined;
  /** With `best_effort`, a message that cannot be stored is sent all the same. Default `required`. */
  durability?: 'required' | 'best_effort' | undefined;
  /** Called by the context's `previewUpdate`. */
  onPreviewUpdate?: ((rendered: RenderedBatch) => unknown) | undefined;
  /** Called by the context's `edit`, which throws without it. */
  onEditReceipt?:
    | ((
        receipt: MessageReceipt,
        rendered: RenderedBatch,
      ) => MessageReceipt | Promise<MessageReceipt>)
    | undefined;
  /** Called by the context's `delete`, which throws without it. */
  onDeleteReceipt?: ((receipt: MessageReceipt) => unknown) | undefined;
  /** Hears of a batch that was sent or suppressed. */
  onCommitReceipt?: ((receipt: MessageReceipt) => unknown) | undefined;
  /** Hears of a final failure. What it throws is ignored. */
  onSendFailure?: ((error: unknown) => unknown) | undefined;
}

export interface RenderedBatch {
  payloads: readonly OutboundPayload[];
}

/** The steps of a send, for a channel that wants to take them itself. */
export interface DurableSendContext {
  readonly channel: string;
  readonly to: string;
  readonly accountId: string | undefined;
  render(): Promise<RenderedBatch>;
  send(rendered: RenderedBatch): Promise<DurableSendResult>;
  previewUpdate(rendered: RenderedBatch): Promise<void>;
  edit(receipt: MessageReceipt, rendered: RenderedBatch): Promise<MessageReceipt>;
  delete(receipt: MessageReceipt): Promise<void>;
  commit(receipt: MessageReceipt): Promise<void>;
  fail(error: unknown): Promise<void>;
}

const payloadSchema = z
  .looseObject({ text: z.string().optional(), mediaUrls: z.array(z.string()).optional() })
  .superRefine((payload, context) => {
    const slip = findPayloadSlip(payload);
    if (slip) context.addIssue(slip);
  });

const callback = callable().optional();
const schema = strictOptions({
  runtime: z.custom((value) => value instanceof Object, 'must be a runtime or a sender'),
  channel: nonBlank,
  accountId: nonBlank.optional(),
  to: nonBlank,
  payloads: z.array(payloadSchema),
  deliveryIntentId: nonBlank.optional(),
  threadId: z.string().optional(),
  replyToId: z.string().optional(),
  silent: z.boolean().optional(),
  bestEffort: z.boolean().optional(),
  expiresAt: z.number().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  durability: z.enum(['required', 'best_effort']).optional(),
  onPreviewUpdate: callback,
  onEditReceipt: callback,
  onDeleteReceipt: callback,
  onCommitReceipt: callback,
  onSendFailure: callback,
});

function missing(step: string, option: string): HawserError {
  return new HawserError('no_callback', `This send context cannot ${step}.`, `Pass ${option}.`);
}

async function withContext<T>(
  where: string,
  params: DurableSendParams,
  run: (context: DurableSendContext) => T | Promise<T>,
): Promise<T> {
  parseOptions(where, schema, params);
  const { channel, to, accountId } = params;
  const context: DurableSendContext = {
    channel,
    to,
    accountId,
    render: async () => ({ payloads: [...params.payloads] }),
    async send({ payloads }) {
      const outlet = findOutlet(params);
      return outlet
        ? (await submit(outlet, { ...params, payloads }, params)).result
        : unqueued(noSuchAccount(params));
    },
    async previewUpdate(rendered) {
      await params.onPreviewUpdate?.(rendered);
    },
    async edit(receipt, rendered) {
      if (!params.onEditReceipt) throw missing('edit', 'onEditReceipt');
      return params.onEditReceipt(receipt, rendered);
    },
    async delete(receipt) {
      if (!params.onDeleteReceipt) throw missing('delete', 'onDeleteReceipt');
      await params.onDeleteReceipt(receipt);
    },
    async commit(receipt) {
      await params.onCommitReceipt?.(receipt);
    },
    async fail(error) {
      try {
        await params.onSendFailure?.(error);
      } catch {
        // The failure that is being reported matters more than a failure to report it.
      }
    },
  };
  try {
    return await run(context);
  } catch (error) {
    await context.fail(error);
    throw error;
  }
}

/** Returns what `run` returns. If it throws, `fail` runs and the error goes on. */
export function withDurableMessageSendContext<T>(
  params: DurableSendParams,
  run: (context: DurableSendContext) => T | Promise<T>,
): Promise<T> {
  return withContext('withDurableMessageSendContext', params, run);
}

/**
 * Stores a batch and sends it. Resolves when it is settled, or as `queued` as soon as it must wait.
 * A failure to deliver is a result, never a throw.
 */
export function sendDurableMessageBatch(params: DurableSendParams): Promise<DurableSendResult> {
  return withContext('sendDurableMessageBatch', params, async (context) => {
    const result = await context.send({ payloads: params.payloads });
    if (result.status === 'sent' || result.status === 'suppressed')
      await context.commit(result.receipt);
    else if (result.status === 'failed' || result.status === 'partial_failed')
      await context.fail(result.error);
    return result;
  });
}

export interface IntentParams extends AccountParams {
  deliveryIntentId: string;
}

/** How an intent stands, or `undefined` if none by that id is on record. */
export async function getDurableSend(params: IntentParams): Promise<DurableSendResult | undefined> {
  const outlet = outletOf(params);
  const row = await outlet.queue.find({ id: params.deliveryIntentId });
  return row && resultOfRow(outlet, row);
}

/** Waits for an intent's final outcome. It is still `queued` if sending stops, or `signal` fires, first. */
export async function waitForDurableSend(
  params: IntentParams & { signal?: AbortSignal | undefined },
): Promise<DurableSendResult | undefined> {
  const outlet = outletOf(params);
  const row = await whenSettled(outlet, params.deliveryIntentId, params.signal);
  // A reload has handed the account on.
  if (row && !isSettled(row) && !params.signal?.aborted && findOutlet(params))
    return waitForDurableSend(params);
  return row && resultOfRow(outlet, row);
}

/** An intent that failed for good, or is parked. */
export interface FailedSend {
  deliveryIntentId: string;
  to: string;
  /** `parked` for a send that may have arrived. */
  reason: string;
  message: string;
  failedAt: number;
  text: string;
  result: DurableSendResult;
}

/** One page of an account's failed and parked intents, oldest first. */
export async function listFailedSends(params: AccountParams & Page): Promise<FailedSend[]> {
  const outlet = outletOf(params);
  const rows = await outlet.queue.list({
    state: 'failed',
    limit: params.limit ?? 1000,
    after: params.after,
  });
  return rows.map((row) => {
    const parts = row.reason === 'unreadable' ? [] : (JSON.parse(row.payload!) as Intent).parts;
    return {
      deliveryIntentId: row.id,
      to: row.lane!,
      reason: row.reason!,
      message: row.lastError!,
      failedAt: row.settledAt!,
      text: parts.map((part) => ('text' in part ? part.text : '')).join(''),
      result: resultOfRow(outlet, row),
    };
  });
}

/** Sends what was not accepted of a failed or parked intent, last in its destination's order. */
export async function retryFailedSend(params: IntentParams): Promise<boolean> {
  const { queue, clock } = outletOf(params);
  return queue.resubmit({ now: clock.now(), id: params.deliveryIntentId });
}

/** Erases a failed or parked intent's content. Its outcome stays on record. */
export async function discardFailedSend(params: IntentParams): Promise<boolean> {
  const { queue, clock } = outletOf(params);
  return queue.discard({ now: clock.now(), id: params.deliveryIntentId });
}
