/** A batch's way through an outbox, as its caller sees it. */
import type { NewRow, Row } from '../../core/store.ts';
import { checkBatch, readProgress, type Batch, type Progress } from '../../messages/intent.ts';
import { toSendResult, unqueued } from '../../messages/send-result.ts';
import type { DurableSendResult, Suppression } from '../../messages/send-result.ts';
import { prepare } from './admission.ts';
import type { Outlet } from './outlet.ts';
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
  { platform, clock }: Outlet,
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
async function mustWait(outlet: Outlet, to: string): Promise<boolean> {
  if (!outlet.isOnline() || outlet.throttledMs() > 0) return true;
  const [lane] = await outlet.queue.lanes({ lane: to, limit: 1 });
  return (
    lane?.state === 'waiting' &&
    lane.head.progress !== undefined &&
    lane.head.dueAt! > outlet.clock.now()
  );
}

async function follow(
  outlet: Outlet,
  row: NewRow,
  waiter: Waiter,
  signal: AbortSignal | undefined,
): Promise<News> {
  const withdraw = (): Promise<void> => outlet.withdraw(row.id).catch(() => waiter.release());
  const onAbort = (): void => void withdraw();
  if (signal?.aborted) await withdraw();
  signal?.addEventListener('abort', onAbort);
  mustWait(outlet, row.lane!).then(
    (waits) => waits && waiter.release(),
    () => waiter.release(),
  );
  const news = await waiter.news;
  signal?.removeEventListener('abort', onAbort);
  return news;
}

/** Resolves when the intent is settled, or as soon as it must wait. It throws only for bad arguments. */
export async function submit(
  outlet: Outlet,
  batch: Batch,
  options: SubmitOptions = {},
): Promise<Submitted> {
  const { signal, durability = 'required' } = options;
  const { platform, clock, environment } = outlet;
  const id = batch.deliveryIntentId ?? outlet.nextKey();
  checkBatch(batch);

  let row: NewRow | undefined;
  let suppressed: Suppression[];
  try {
    signal?.throwIfAborted();
    ({ row, suppressed } = await prepare(outlet, batch, id));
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
  const waiter = outlet.waiters.add(id, { to: batch.to, signal });
  let known: Row | undefined;
  try {
    const stored = await outlet.offers.offer({ row });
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
    return answer(await sendUnprotected(outlet, row));
  }

  if (known && isSettled(known)) waiter.release();
  // An intent that an earlier call stored is not this caller's to abort.
  const news = await follow(outlet, row, waiter, known ? undefined : signal);
  if (news === 'withdrawn') return { result: unqueued(signal?.reason) };
  if (news !== 'unsettled') return answer(news, id);
  const latest = (await outlet.queue.find({ id }).catch(() => undefined)) ?? known;
  return answer(
    { progress: readProgress(latest?.progress), thrown: undefined },
    id,
    latest !== undefined && isSettled(latest),
  );
}

/** Resolves to the intent's row once it is settled, or as it stands when the sender stops or `signal` fires. */
export async function whenSettled(
  outlet: Outlet,
  id: string,
  signal?: AbortSignal,
): Promise<Row | undefined> {
  const waiter = outlet.waiters.add(id);
  const release = (): void => waiter.release();
  signal?.addEventListener('abort', release);
  try {
    const row = await outlet.queue.find({ id });
    if (!row || isSettled(row) || signal?.aborted) return row;
    await waiter.news;
    return await outlet.queue.find({ id });
  } finally {
    release();
    signal?.removeEventListener('abort', release);
  }
}
