/** Stores a batch in an outbox, and waits for the result on its caller's behalf. */
import type { NewRow, Row } from '../../core/queue.ts';
import { checkBatch, readProgress, type Batch, type Progress } from '../../messages/intent.ts';
import { toSendResult, unqueued } from '../../messages/send-result.ts';
import type { DurableSendResult, Suppression } from '../../messages/send-result.ts';
import { prepare } from './admission.ts';
import type { Outbox } from './outbox.ts';
import { sendUnprotected } from './unprotected.ts';
import type { SendEnd, WaitResult, Waiter } from './waiters.ts';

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

/** Offline, throttled, or behind an intent that is backing off. A pause for the pace does not count. */
async function mustWait(outbox: Outbox, to: string): Promise<boolean> {
  if (!outbox.isOnline() || outbox.throttledMs() > 0) return true;
  const [lane] = await outbox.queue.lanes({ lane: to, limit: 1 });
  return (
    lane?.state === 'waiting' &&
    lane.head.progress !== undefined &&
    lane.head.dueAt! > outbox.clock.now()
  );
}

async function awaitResult(
  outbox: Outbox,
  row: NewRow,
  waiter: Waiter,
  signal: AbortSignal | undefined,
): Promise<WaitResult> {
  const withdraw = (): Promise<void> => outbox.withdraw(row.id).catch(() => waiter.release());
  const onAbort = (): void => void withdraw();
  if (signal?.aborted) await withdraw();
  signal?.addEventListener('abort', onAbort);
  mustWait(outbox, row.lane!).then(
    (waits) => waits && waiter.release(),
    () => waiter.release(),
  );
  const result = await waiter.result;
  signal?.removeEventListener('abort', onAbort);
  return result;
}

/** Resolves when the intent is settled, or as soon as it must wait. It throws only for bad arguments. */
export async function submit(
  outbox: Outbox,
  batch: Batch,
  options: SubmitOptions = {},
): Promise<Submitted> {
  const { signal, durability = 'required' } = options;
  const { platform, clock, environment } = outbox;
  const id = batch.deliveryIntentId ?? outbox.services.nextKey();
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

  function answer(end: SendEnd, deliveryIntentId?: string, settled = true): Submitted {
    const facts = { channel: platform.channel, deliveryIntentId, now: clock.now(), suppressed };
    const result = toSendResult({ ...facts, ...end, isSettled: settled });
    return { result, progress: end.progress };
  }
  if (!row) return answer({ progress: { parts: [] } });

  // Registered first, since the send can end in the very commit after the one that stores it.
  const waiter = outbox.waiters.add(id, { to: batch.to, signal });
  let known: Row | undefined;
  try {
    const stored = await outbox.offers.offer({ row });
    if (typeof stored === 'object') known = stored;
  } catch (error) {
    waiter.release();
    if (durability === 'required' || signal?.aborted) return { result: unqueued(error) };
    const fault = environment.toFault(error);
    environment.report({ type: 'sender.unprotected', id, to: batch.to, error: fault });
    return answer(await sendUnprotected(outbox, row));
  }

  if (known && isSettled(known)) waiter.release();
  // An intent that an earlier call stored is not this caller's to abort.
  const result = await awaitResult(outbox, row, waiter, known ? undefined : signal);
  if (result === 'withdrawn') return { result: unqueued(signal?.reason) };
  if (result !== 'unsettled') return answer(result, id);
  const latest = (await outbox.queue.find({ id }).catch(() => undefined)) ?? known;
  const progress = readProgress(latest?.progress);
  return answer({ progress }, id, latest !== undefined && isSettled(latest));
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
    await waiter.result;
    return await outbox.queue.find({ id });
  } finally {
    release();
    signal?.removeEventListener('abort', release);
  }
}
