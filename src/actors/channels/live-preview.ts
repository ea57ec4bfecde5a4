import { z } from 'zod';
import { nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import type { MessageReceipt, OutboundPayload } from '../../core/outbound.ts';
import { readProgress, receiptOf } from '../../messages/intent.ts';
import type { DurableSendResult } from '../../messages/send-result.ts';
import { createPreview, type PreviewState } from '../sender/preview.ts';
import { submit } from '../sender/submit.ts';
import { accountShape, outboxOf, type AccountParams } from './accounts.ts';

/** What `createLivePreview` takes. */
export interface LivePreviewParams extends AccountParams {
  to: string;
  /** Default: no thread. */
  threadId?: string | undefined;
  /** The message to quote. Default: none. */
  replyToId?: string | undefined;
  /** Asks the platform not to notify anyone. Default false. */
  silent?: boolean | undefined;
  /** Names the reply. A rerun with the same id reuses its draft, and does not resend the final text. */
  id?: string | undefined;
}

/** How a payload given to a live preview was delivered. */
export interface LiveDelivery {
  /** `queued`: the payload is stored, and the outbox will finish the work. */
  kind: 'preview-finalized' | 'preview-retained' | 'normal-delivered' | 'normal-skipped' | 'queued';
  /** For a preview, it names the draft. */
  receipt?: MessageReceipt;
  result: DurableSendResult;
}

/** A reply that shows while it is being written. Where the platform cannot edit, only deliveries show. */
export interface LivePreview {
  readonly state: PreviewState;
  /** The whole text so far. Updates are throttled, and the newest replaces any that waits. */
  update(text: string): void;
  /** Shows the waiting text now. */
  flush(): Promise<void>;
  /** Sends durably. The first final payload (the default) replaces the draft; any other is sent normally. */
  deliver(
    payload: OutboundPayload,
    options?: { final?: boolean | undefined },
  ): Promise<LiveDelivery>;
  /** Ends the updates, and leaves the draft as it stands. */
  cancel(): void;
}

const schema = strictOptions({
  ...accountShape,
  to: nonBlank,
  threadId: z.string().optional(),
  replyToId: z.string().optional(),
  silent: z.boolean().optional(),
  id: nonBlank.optional(),
});

const deliverSchema = strictOptions({ final: z.boolean().default(true) });

function toNormalDelivery(result: DurableSendResult): LiveDelivery {
  if (result.status === 'queued') return { kind: 'queued', result };
  const wasSent = result.status === 'sent' || result.status === 'partial_failed';
  return wasSent
    ? { kind: 'normal-delivered', receipt: result.receipt, result }
    : { kind: 'normal-skipped', result };
}

/** Begins a reply that shows as a draft while it is being written. Nothing is sent until an update. */
export function createLivePreview(params: LivePreviewParams): LivePreview {
  const { to, threadId, replyToId, silent } = parseOptions('createLivePreview', schema, params);
  const outbox = outboxOf(params);
  const id = params.id ?? outbox.services.nextKey();
  const place = { to, threadId, replyToId, silent };
  const preview = createPreview({
    outbox,
    place,
    draftId: `${id}.draft`,
    finalId: params.id,
    store: (row) => outbox.offers.offer({ row }),
  });
  let hasFinal = false;

  async function finalize(payload: OutboundPayload): Promise<LiveDelivery> {
    // The final text replaces a pending update, so do not delay storing it to wait for one.
    const { pacer, editPacer } = outbox.pacing;
    const mustWait = outbox.throttledMs() > 0 || pacer.closedMs(to) > 0 || editPacer !== undefined;
    if (!mustWait) await preview.flush();
    const draftId = await preview.seal();
    const batch = { ...place, payloads: [payload], deliveryIntentId: id, draftId };
    const { result, progress } = await submit(outbox, batch);
    const draftOutcome = result.status === 'queued' ? undefined : progress?.draft;
    const isUnsent = result.status === 'failed' || result.status === 'suppressed';
    preview.end(isUnsent && draftOutcome !== 'retained' ? 'cancelled' : 'finalized');
    if (draftOutcome === 'finalized')
      return { kind: 'preview-finalized', receipt: receiptOf(progress!, 0), result };
    if (draftOutcome !== 'retained') return toNormalDelivery(result);
    const draft = await outbox.queue.find({ id: draftId! });
    return {
      kind: 'preview-retained',
      receipt: receiptOf(readProgress(draft?.progress), 0),
      result,
    };
  }

  return {
    get state() {
      return preview.state;
    },
    update: (text) => preview.update(text),
    flush: () => preview.flush(),
    cancel: () => preview.end('cancelled'),
    async deliver(payload, options = {}) {
      const { final } = parseOptions('preview.deliver', deliverSchema, options);
      if (!final || hasFinal || preview.state === 'cancelled')
        return toNormalDelivery((await submit(outbox, { ...place, payloads: [payload] })).result);
      hasFinal = true;
      return finalize(payload);
    },
  };
}
