/** The stored form of an outbound batch, and of how far it has got. */
import { HawserError } from '../core/errors.ts';
import { toStoredJson } from '../core/json.ts';
import type { Conversation } from '../core/message.ts';
import { OptionsError } from '../core/options.ts';
import type { ChannelMessageAdapter, MessageReceipt, OutboundBatch } from '../core/outbound.ts';
import type { OutboundPayload, PartContent } from '../core/outbound.ts';
import type { Fault } from '../core/reports.ts';
import type { NewRow } from '../core/store.ts';
import { chunkText } from './chunk.ts';
import { createMessageReceiptFromOutboundResults } from './receipt.ts';

const MAX_PARTS = 1000;

export interface Intent {
  /** Random, and stored with the first content. Each part's idempotency key grows from it. */
  key: string;
  to: string;
  conversation?: Conversation;
  threadId?: string;
  silent?: boolean;
  bestEffort?: boolean;
  expiresAt?: number;
  /** `index` is that of the payload that the part came from. */
  parts: (PartContent & { index: number })[];
}

export type PartProgress =
  | { state: 'unsent'; plain?: boolean }
  /** `doubtedAt` is when its outcome was first found to be unknown. */
  | { state: 'attempt_started'; startedAt: number; doubtedAt?: number; plain?: boolean }
  | { state: 'sent'; receipt: MessageReceipt }
  /** The adapter chose not to send it. */
  | { state: 'not_sent' }
  | { state: 'failed' | 'parked'; reason: string; error: Fault }
  /** An earlier part of its payload, or of its batch, failed. */
  | { state: 'skipped' };

export interface Progress {
  /** Parts past the end are unsent. `index` is the payload's, which outlives the erased intent. */
  parts: (PartProgress & { index: number })[];
  /** The intent was set aside, so if it is claimed again an operator has asked for that. */
  setAside?: boolean;
  /** An operator has asked for it, so it no longer expires. */
  revived?: boolean;
}

export function readProgress(json: string | undefined): Progress {
  return json === undefined ? { parts: [] } : (JSON.parse(json) as Progress);
}

export function idempotencyKeyOf(intent: Intent, position: number): string {
  return `${intent.key}-${position}`;
}

/** One receipt for all the parts that were accepted. */
export function receiptOf({ parts }: Progress, sentAt: number): MessageReceipt {
  const results = parts.filter((part) => part.state === 'sent');
  return createMessageReceiptFromOutboundResults({
    results,
    sentAt: results.length > 0 ? undefined : sentAt,
  });
}

function cannotSend(adapter: ChannelMessageAdapter, what: string): HawserError {
  return new HawserError(
    'unsupported_payload',
    `The ${adapter.id} adapter cannot send ${what}.`,
    'Send text instead.',
  );
}

function partsOf(payload: OutboundPayload, adapter: ChannelMessageAdapter): PartContent[] {
  const { text = '', mediaUrls = [], channelData, poll } = payload;
  if (typeof text !== 'string') throw new OptionsError('The text of a message must be a string.');
  if (!Array.isArray(mediaUrls)) throw new OptionsError('mediaUrls must be a list of addresses.');
  if (poll !== undefined) {
    if (!adapter.send.poll) throw cannotSend(adapter, 'polls');
    return [{ kind: 'poll', text, poll }];
  }
  if (channelData) {
    if (!adapter.send.payload) throw cannotSend(adapter, 'channelData');
    return [{ kind: 'payload', text, payload }];
  }

  const limit = adapter.limits?.text;
  const chunks = (limit ? chunkText(text, limit) : [text]).filter((chunk) => chunk.trim() !== '');
  if (mediaUrls.length > 0 && !adapter.send.media) throw cannotSend(adapter, 'attachments');
  // Text that fits one call is the first attachment's caption.
  const caption = mediaUrls.length > 0 && chunks.length === 1 ? chunks.pop()! : '';
  return [
    ...chunks.map((chunk): PartContent => ({ kind: 'text', text: chunk })),
    ...mediaUrls.map((mediaUrl: string, n): PartContent => ({
      kind: 'media',
      text: n === 0 ? caption : '',
      mediaUrl,
    })),
  ];
}

/** Splits a batch into native calls now, so that a later change of limits cannot shift the parts. */
export function toIntent(
  batch: OutboundBatch & { conversation?: Conversation },
  adapter: ChannelMessageAdapter,
  key: string,
): Intent {
  const { to, payloads, conversation, threadId, silent, bestEffort, expiresAt } = batch;
  if (typeof to !== 'string' || to.trim() === '')
    throw new OptionsError('A send needs "to": the destination, as a string.');
  if (!Array.isArray(payloads))
    throw new OptionsError('A send needs "payloads", such as [{ text }].');

  const parts = payloads.flatMap((payload: OutboundPayload, index) =>
    partsOf(payload, adapter).map((part, n) => ({
      ...part,
      index,
      replyToId: n === 0 ? payload.replyToId : undefined,
    })),
  );
  if (parts[0]) parts[0].replyToId ??= batch.replyToId;
  if (parts.length > MAX_PARTS) {
    throw new HawserError(
      'too_many_parts',
      `This message would take ${parts.length} calls, and the limit is ${MAX_PARTS}.`,
      'Send it as a file, or in several batches.',
    );
  }
  return { key, to, conversation, threadId, silent, bestEffort, expiresAt, parts };
}

export function toIntentRow(id: string, intent: Intent): NewRow {
  return { id, lane: intent.to, payload: toStoredJson('The message', intent) };
}
