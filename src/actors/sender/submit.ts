/** A batch's way through an outbox, as its caller sees it. */
import type { NewRow, Row } from '../../core/queue.ts';
import { checkBatch, readProgress, type Batch, type Progress } from '../../messages/intent.ts';
import { toSendResult, unqueued } from '../../messages/send-result.ts';
import type { DurableSendResult, Suppression } from '../../messages/send-result.ts';
import { prepare } from './admission.ts';
import type { Outbox } from './outbox.ts';
import { sendUnprotected } from './unprotected.ts';
import type { Ending, News, Waiter } from './waiters.ts';

export interface SubmitOptions {
  signal?: AbortSignal;
  durability?: 'required' | 'best_effort';
}

export interface Submitted {
  result: DurableSendResult;
  progress?: Progress;
}

export function isSettled(row: Row): boolean {
  return row.state === 'completed' || row.state === 'failed';
}

export function resultOfRow(
  { platform, clock }: Outbox,
  row: Row,
  suppressed?: Suppression[],
): DurableSendResult {
  const facts = {
    channel: platform.channel,
    deliveryIntentId: row.id,
    now: clock.now(),
    suppressed,
  };
  return toSendResult({
    ...facts,
    progress: readProgress(row.progress),
    isSettled: isSettled(row),
  });
}

/** Offline, throttled, or behind an intent that is backing off. A rest for the pace is no such wait. */
async function mustWait(outbox: Outbox, to: string): Promise<boolean> {
  if (!outbox.isOnline() || outbox.throttledMs() > 0) return true;
  const [lane] = await outbox.queue.lanes({ lane: to, limit: 1 });
  return (
    lane?.state === 'waiting' &&
    lane.head.progress !== undefined &&
    lane.head.dueAt! > outbox.clock.now()
  );
}

async function follow(
  outbox: Outbox,
  row: NewRow,
  waiter: Waiter,
  signal: AbortSignal | undefined,
): Promise<News> {
  const withdraw = (): Promise<void> => outbox.withdraw(row.id).catch(() => waiter.release());
  const onAbort = (): void => void withdraw();
  if (signal?.aborted) await withdraw();
  signal?.addEventListener('abort', onAbort);
  mustWait(outbox, row.lane!).then(
    (waits) => waits && waiter.release(),
    () => waiter.release(),
  );
  const news = await waiter.news;
  signal?.removeEventListener('abort', onAbort);
  return news;
}

/** Resolves when the intent is settled, or as soon as it must wait. It throws only for bad arguments. */
export async function submit(
  outbox: Outbox,
  batch: Batch,
  options: SubmitOptions = {},
): Promise<Submitted> {
  const { signal, durability = 'required' } = options;
  const { platform, clock, environment } = outbox;
  const id = batch.deliveryIntentId ?? outbox.nextKey();
  checkBatch(batch);

  let row: NewRow | undefined;
  let suppressed: Suppression[];
  try {
    signal?.throwIfAborted();
    ({ row, suppressed } = await prepare(outbox, batch, id));
    signal?.throwIfAborted();
  } catch (error) {
    return { result: unqueued(error) };
  }

  function answer(
    { progress, thrown }: Ending,
    deliveryIntentId?: string,
    settled = true,
  ): Submitted {
    const facts = { channel: platform.channel, deliveryIntentId, now: clock.now(), suppressed };
    return { result: toSendResult({ ...facts, progress, thrown, isSettled: settled }), progress };
  }
  if (!row) return answer({ progress: { parts: [] }, thrown: undefined });

  // Registered first, since the send can end in the very commit after the one that stores it.
  const waiter = outbox.waiters.add(id, { to: batch.to, signal });
  let known: Row | undefined;
  try {
    const stored = await outbox.offers.offer({ row });
    if (typeof stored === 'object') known = stored;
  } catch (error) {
    waiter.release();
    if (durability === 'required' || signal?.aborted) return { result: unqueued(error) };
    environment.report({
      type: 'sender.unprotected',
      id,
      to: batch.to,
      error: environment.toFault(error),
    });
    return answer(await sendUnprotected(outbox, row));
  }

  if (known && isSettled(known)) waiter.release();
  // An intent that an earlier call stored is not this caller's to abort.
  const news = await follow(outbox, row, waiter, known ? undefined : signal);
  if (news === 'withdrawn') return { result: unqueued(signal?.reason) };
  if (news !== 'unsettled') return answer(news, id);
  const latest = (await outbox.queue.find({ id }).catch(() => undefined)) ?? known;
  return answer(
    { progress: readProgress(latest?.progress), thrown: undefined },
    id,
    latest !== undefined && isSettled(latest),
  );
}

/** Resolves to the intent's row once it is settled, or as it stands when the sender stops or `signal` fires. */
export async function whenSettled(
  outbox: Outbox,
  id: string,
  signal?: AbortSignal,
): Promise<Row | undefined> {
  const waiter = outbox.waiters.add(id);
  const release = (): void => waiter.release();
  signal?.addEventListener('abort', release);
  try {
    const row = await outbox.queue.find({ id });
    if (!row || isSettled(row) || signal?.aborted) return row;
    await waiter.news;
    return await outbox.queue.find({ id });
  } finally {
    release();
    signal?.removeEventListener('abort', release);
  }
}
