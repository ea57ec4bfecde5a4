/** The checks before a batch is stored: the adapter's permission, then the application's hooks. */
import { HawserError, messageOf } from '../../core/errors.ts';
import type { AdmissionContext, OutboundPayload } from '../../core/outbound.ts';
import type { NewRow } from '../../core/queue.ts';
import { refusePromise } from '../../core/thenable.ts';
import {
  checkBatch,
  toIntent,
  toIntentRow,
  type Batch,
  type Intent,
} from '../../messages/intent.ts';
import type { SentContent } from '../../messages/content.ts';
import { uploadsIn } from '../../messages/files.ts';
import type { Suppression } from '../../messages/send-result.ts';
import type { MessageSendingEvent, MessageSendingHook } from './hooks.ts';
import type { SendServices } from './outbox.ts';
import type { Pacing } from './pacing.ts';
import type { Platform } from './platform.ts';
import type { Expiry, StampClock } from './stamp.ts';

/** What it takes to make an account's intents. An `Outbox` is one, but nothing here needs a running sender. */
export interface SendingAccount extends StampClock {
  readonly platform: Pick<Platform, 'adapter' | 'cfg' | 'channel' | 'accountId'>;
  readonly services: Pick<SendServices, 'hooks' | 'nextKey'>;
  /** Only where this process sends. */
  readonly pacing?: Pacing;
}

export interface Prepared {
  /** Absent if nothing is left to send. */
  row: NewRow | undefined;
  suppressed: Suppression[];
}

/** Why the adapter will not allow a send, if it will not. A check that throws allows nothing. */
export function rejectionOf(
  platform: SendingAccount['platform'],
  to: string,
  phase: AdmissionContext['phase'],
): string | undefined {
  const { adapter, cfg, channel, accountId } = platform;
  const context = { cfg, channel, to, accountId, phase };
  try {
    const answer = adapter.durableFinal?.admitDeferredDelivery?.(context);
    refusePromise('admitDeferredDelivery', answer);
    return answer?.status === 'permanent_rejection' ? messageOf(answer.reason) : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function isVisible(content: SentContent): boolean {
  const { text, markdown, mediaUrls, files, buttons, channelData, poll } = content;
  return (
    String(text ?? markdown ?? '').trim() !== '' ||
    Boolean(mediaUrls?.length || files?.length || buttons?.length) ||
    channelData !== undefined ||
    poll !== undefined
  );
}

type Dropped = Omit<Suppression, 'index'>;

/** Passes a payload through the modifying hooks. */
export async function filterPayload(
  modifiers: MessageSendingHook[],
  about: Omit<MessageSendingEvent, 'content' | 'payload'>,
  given: SentContent,
): Promise<{ payload: OutboundPayload } | Dropped> {
  if (!isVisible(given)) return { status: 'suppressed', reason: 'no_visible_payload' };
  // A poll without text shows its question, so that is what the hooks must see.
  const { question }: { question?: unknown } = given.text ? {} : Object(given.poll);
  const isPoll = typeof question === 'string';
  const key = given.text === undefined && typeof given.markdown === 'string' ? 'markdown' : 'text';
  let content = isPoll ? question : (given[key] ?? '');
  let payload = given;
  for (const hook of modifiers) {
    const result = await hook({ ...about, content, payload });
    if (result?.cancel) {
      const { cancelReason, metadata } = result;
      const hookEffect =
        cancelReason === undefined && metadata === undefined
          ? undefined
          : { cancelReason, metadata };
      return { status: 'suppressed', reason: 'cancelled_by_message_sending_hook', hookEffect };
    }
    if (result?.content === undefined || result.content === content) continue;
    ({ content } = result);
    payload = isPoll
      ? { ...payload, poll: { ...Object(given.poll), question: content } }
      : { ...payload, [key]: content };
  }
  // Buttons need something to go under.
  return payload === given || isVisible(isPoll ? { text: content } : { ...payload, buttons: [] })
    ? { payload }
    : { status: 'suppressed', reason: 'empty_after_message_sending_hook' };
}

/** Only what the hooks leave is stored, so a replay runs none of them. Throws if the batch must not go. */
export async function prepare(
  account: SendingAccount,
  batch: Batch & Expiry,
  id: string,
): Promise<Prepared> {
  const { platform, services } = account;
  checkBatch(batch);
  const rejection = rejectionOf(platform, batch.to, 'live');
  if (rejection !== undefined) {
    throw new HawserError(
      'not_allowed',
      `The ${platform.channel} adapter does not allow this send:`,
      rejection,
    );
  }

  const { channel, accountId, adapter } = platform;
  const about = { channel, accountId, to: batch.to, threadId: batch.threadId };
  const modifiers = services.hooks.modifiers();
  const suppressed: Suppression[] = [];
  const payloads: SentContent[] = [];
  // Concurrently, so that a longer batch is not overtaken by a shorter one made just after it.
  const filtered = await Promise.all(
    batch.payloads.map((given) => filterPayload(modifiers, about, given)),
  );
  for (const [index, result] of filtered.entries()) {
    if ('reason' in result) suppressed.push({ ...result, index });
    // An empty payload has no parts, and keeps the others at their indexes.
    payloads.push('reason' in result ? {} : result.payload);
  }
  const intent: Intent & Expiry = toIntent({ ...batch, payloads }, adapter, services.nextKey());
  if (batch.expires) intent.expires = batch.expires;
  if (intent.parts.length === 0) return { row: undefined, suppressed };
  // The store raises the low rows that are ahead of this one, but cannot reach one that a worker holds.
  if (!batch.low) account.pacing?.pacer.raise(batch.to);
  const row = toIntentRow(id, intent, batch.low);
  if (intent.fileIds?.length)
    row.files = [...new Set(payloads.flatMap(({ files }) => uploadsIn(files)))];
  return { row, suppressed };
}
