/** The stored form of an outbound batch, and of how far it has got. */
import { HawserError } from '../core/errors.ts';
import { toStoredJson } from '../core/json.ts';
import { laneOf } from '../core/lanes.ts';
import type { Conversation } from '../core/message.ts';
import { OptionsError } from '../core/options.ts';
import type { ChannelMessageAdapter, MessageReceipt, OutboundBatch } from '../core/outbound.ts';
import type { ButtonRows, PartContent, PartPayload } from '../core/outbound.ts';
import type { NewRow } from '../core/queue.ts';
import type { Fault } from '../core/reports.ts';
import { adapt, type Adapted } from './adapt.ts';
import type { SentContent } from './content.ts';
import { uploadsIn } from './files.ts';
import { forSameViewer, partsOf, partsOfQuestion, toEdit, withMediaTypes } from './parts.ts';
import { createMessageReceiptFromOutboundResults } from './receipt.ts';

const MAX_PARTS = 1000;

/** The platform's ids of the messages that one send became. */
export interface NamedMessages {
  /** The one that ends its text, which edits and reactions go to. Absent if nothing was posted. */
  main?: string | undefined;
  /** The earlier parts of a long text, which an edit deletes. */
  texts: string[];
  /** The other messages with attachments, which an edit leaves. */
  files: string[];
  /** Set once it has been edited or deleted: what `main` was when it was posted. */
  changedFrom?: string | undefined;
}

/** The message with this id, or the newest send of this name. With neither, the intent's draft. */
interface Aim {
  messageId?: string | undefined;
  name?: string | undefined;
  /** Its turn erases the name, which stood for these messages, or for the send with this id. */
  ifForgotten?: NamedMessages | string | undefined;
}

/** An edit without `buttons` leaves them to the platform. */
interface Edit extends Pick<PartPayload, 'formatting'> {
  kind: 'edit';
  text: string;
  buttons?: ButtonRows;
  /** If `messageId` is that of a press, the id of the message under the button. */
  pressedOn?: string | undefined;
}

/** A change to a message that exists. */
export type Action =
  | (Aim & (Edit | { kind: 'delete' } | { kind: 'react'; emoji: string } | { kind: 'dismiss' }))
  | ButtonRemoval;

/** `part` is the last part of the intent `sendId`, called `name`. If that was never sent, or has been changed, there is nothing to do. */
export interface ButtonRemoval extends Aim {
  kind: 'removeButtons';
  sendId: string;
  part: PartContent;
}

export type Part = PartContent | Action;

/** What the runtime notes on a batch, and its intent keeps. */
interface Marks {
  /** The application's name for it. */
  name?: string;
  /** If it is set aside, no `undelivered` event follows. */
  isQuiet?: boolean;
  /** Its progress records `startedAt`, since only later messages can answer it. Any buttons are on its last part. */
  isQuestion?: boolean;
  /** See `SendContext`. */
  interactionId?: string | undefined;
  isDraft?: true | undefined;
}

/** A batch, with the fields that only the runtime's own code sets. */
export interface Batch extends OutboundBatch, Marks {
  payloads: readonly SentContent[];
  /** Its payloads are checked content. Otherwise, keys such as `buttons` are the adapter's own. */
  isContent?: boolean;
  /** Its row is a low one. */
  low?: boolean;
  conversation?: Conversation;
  /** The intent that posted a draft, which this batch's first text replaces if it can. */
  draftId?: string;
  /** Done instead of posting. An edit takes the first payload. If that `isContent`, what does not fit is posted. */
  action?: Action | undefined;
}

export interface Intent extends Marks {
  /** Random, and stored with the first content. Each part's idempotency key is derived from it. */
  key: string;
  to: string;
  conversation?: Conversation;
  threadId?: string;
  silent?: boolean;
  bestEffort?: boolean;
  expiresAt?: number;
  draftId?: string;
  /** The ids of the stored files that its parts upload. */
  fileIds?: string[];
  mediaTypes?: Record<string, string>;
  /** `index` is that of the payload that the part came from. */
  parts: (Part & { index: number })[];
}

export type PartProgress =
  | { state: 'unsent'; plain?: boolean }
  /** `doubtedAt` is when its outcome was first found to be unknown. */
  | { state: 'attempt_started'; startedAt: number; doubtedAt?: number; plain?: boolean }
  | { state: 'sent'; receipt: MessageReceipt }
  /** The adapter chose not to send it. */
  | { state: 'not_sent' }
  /** The removal of a draft or of buttons, which is done or was not needed. */
  | { state: 'cleared' }
  | { state: 'failed' | 'parked'; reason: string; error: Fault }
  /** An earlier part of its payload, or of its batch, failed. */
  | { state: 'skipped' };

export interface Progress {
  /** Parts past the end are unsent. `index` is the payload's, which outlives the erased intent. */
  parts: (PartProgress & { index: number })[];
  /** For a question: when the first call that may have posted it began. Absent while none can have. */
  startedAt?: number;
  /** The intent was set aside, so if it is claimed again an operator has asked for that. */
  setAside?: boolean;
  /** An operator has asked for it, so it no longer expires. */
  revived?: boolean;
  /** What the name of an edit, deletion or reaction stood for at its first try. */
  target?: NamedMessages | undefined;
  /** How many of the other messages of a named send its edit or deletion has removed. */
  removed?: number;
  /** What the change has left of its named send, if that still has the name. */
  left?: NamedMessages | undefined;
  /** The place of an application's edit or deletion among the others, on the scale of `Claim.order`. */
  order?: number | undefined;
  /** It has edited or deleted the main message of its target. */
  hasChanged?: true;
  /** What became of the draft. `left`: it could not be edited, and is deleted once the text is sent. */
  draft?: 'finalized' | 'retained' | 'left';
}

export function readProgress(json: string | undefined): Progress {
  return json === undefined ? { parts: [] } : (JSON.parse(json) as Progress);
}

export function idempotencyKeyOf(intent: Intent, position: number): string {
  return `${intent.key}-${position}`;
}

export function textOf(parts: Part[]): string {
  return parts.map((part) => ('text' in part ? part.text : '')).join('');
}

/** One receipt for all the parts that were accepted. */
export function receiptOf({ parts }: Progress, sentAt: number): MessageReceipt {
  const results = parts.filter((part) => part.state === 'sent');
  return createMessageReceiptFromOutboundResults({
    results,
    sentAt: results.length > 0 ? undefined : sentAt,
  });
}

/** The message that a settled intent's last part became, if that was sent. */
export function lastMessageIdOf({ parts }: Progress): string | undefined {
  const last = parts.at(-1);
  return last?.state === 'sent' ? last.receipt.platformMessageIds.at(-1) : undefined;
}

function actionParts(
  action: Action,
  [content = { payload: {} }]: Adapted[],
  adapter: ChannelMessageAdapter,
  mayOverflow = false,
): Part[] {
  if (action.kind !== 'edit') return [action];
  const { shown, rest } = toEdit(content, adapter, mayOverflow);
  return shown ? [{ ...action, ...shown, buttons: action.buttons && shown.buttons }, ...rest] : [];
}

function filesOf({
  payloads,
  isContent,
}: Batch): Pick<Intent, 'fileIds' | 'mediaTypes'> | undefined {
  if (!isContent || !payloads.some(({ files }) => files)) return undefined;
  const files = payloads.flatMap((payload) => payload.files ?? []);
  const typed = files.flatMap((file) =>
    'url' in file && file.type ? [[file.url, file.type]] : [],
  );
  return { fileIds: uploadsIn(files).map(({ id }) => id), mediaTypes: Object.fromEntries(typed) };
}

export function checkBatch({ to, payloads, deliveryIntentId: id }: Batch): void {
  if (typeof to !== 'string' || to.trim() === '') {
    throw new OptionsError('A send needs "to": the destination, as a string.');
  }
  if (!Array.isArray(payloads) || !payloads.every((payload) => payload instanceof Object)) {
    throw new OptionsError('A send needs "payloads", such as [{ text }].');
  }
  if (id !== undefined && (typeof id !== 'string' || id.trim() === '')) {
    throw new OptionsError('"deliveryIntentId" must be a string that is not blank.');
  }
}

/** Splits a batch into native calls now, so that a later change of limits cannot shift the parts. */
export function toIntent(batch: Batch, adapter: ChannelMessageAdapter, key: string): Intent {
  checkBatch(batch);
  const { to, payloads, conversation, threadId, silent, bestEffort, expiresAt, draftId } = batch;
  const divide = batch.isQuestion ? partsOfQuestion : partsOf;
  const adapted = payloads.map((payload): Adapted =>
    batch.isContent ? adapt(payload, adapter) : { payload },
  );
  const files = filesOf(batch);
  const typed = withMediaTypes(adapter, files?.mediaTypes);
  const posts = (): Intent['parts'] =>
    adapted
      .flatMap(({ payload, rendered }, index) =>
        divide(payload, typed, rendered).map((part, n) => ({
          ...forSameViewer(part, payload),
          index,
          replyToId: n === 0 ? payload.replyToId : undefined,
        })),
      )
      .map((part, n) =>
        n === 0 ? { ...part, replyToId: part.replyToId ?? batch.replyToId } : part,
      );
  const parts = batch.action
    ? actionParts(batch.action, adapted, adapter, batch.isContent).map((part) => ({
        ...part,
        index: 0,
      }))
    : posts();
  if (parts.length > MAX_PARTS) {
    throw new HawserError(
      'too_many_parts',
      `This message would take ${parts.length} calls, and the limit is ${MAX_PARTS}.`,
      'Send it as a file, or in several batches.',
    );
  }
  // A draft that the first part could not replace is deleted only once everything else is sent.
  const last = parts.at(-1);
  if (draftId !== undefined && last) parts.push({ kind: 'delete', index: last.index });
  const { name, isQuiet, isQuestion, interactionId, isDraft } = batch;
  const place = { to, conversation, threadId };
  return {
    key,
    ...place,
    silent,
    bestEffort,
    expiresAt,
    draftId,
    name,
    isQuiet,
    isQuestion,
    interactionId,
    isDraft,
    ...files,
    parts,
  };
}

export function toIntentRow(id: string, intent: Intent, low?: boolean): NewRow {
  const about = intent.conversation && laneOf(intent.conversation);
  return { id, lane: intent.to, payload: toStoredJson('The message', intent), low, about };
}

/** The part that keeps an intent from counting as sent. A parked part is preferred to a failed one. */
export function findFailedPart({
  parts,
}: Progress): Extract<PartProgress, { reason: string }> | undefined {
  const unsuccessful = parts.filter((part) => 'reason' in part);
  return unsuccessful.find(({ state }) => state === 'parked') ?? unsuccessful[0];
}
