import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { callable, nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import type { MessageReceipt, OutboundBatch, OutboundPayload } from '../../core/outbound.ts';
import { findPayloadProblem } from '../../messages/payload-keys.ts';
import { unqueued, type DurableSendResult } from '../../messages/send-result.ts';
import { submit } from '../sender/submit.ts';
import { accountShape, findOutbox, noSuchAccount, type AccountParams } from './accounts.ts';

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
  /** Called for a batch that was sent or suppressed. */
  onCommitReceipt?: ((receipt: MessageReceipt) => unknown) | undefined;
  /** Called on a final failure. What it throws is ignored. */
  onSendFailure?: ((error: unknown) => unknown) | undefined;
}

export interface RenderedBatch {
  payloads: readonly OutboundPayload[];
}

/** The stages of a send, for a channel that wants to run them itself. */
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
    const problem = findPayloadProblem(payload);
    if (problem) context.addIssue(problem);
  });

const callback = callable().optional();
const schema = strictOptions({
  ...accountShape,
  runtime: z.custom((value) => value instanceof Object, 'must be a runtime or a sender'),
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

function missing(action: string, option: string): HawserError {
  return new HawserError('no_callback', `This send context cannot ${action}.`, `Pass ${option}.`);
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
      const outbox = findOutbox(params);
      return outbox
        ? (await submit(outbox, { ...params, payloads }, params)).result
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

/** Returns what `run` returns. If it throws, `fail` runs and the error is rethrown. */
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
