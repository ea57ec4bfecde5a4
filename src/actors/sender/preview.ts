import { createActor, waitFor } from 'xstate';
import type { NewRow } from '../../core/queue.ts';
import { previewChart, type PreviewPorts, type UpdateOutcome } from '../../machines/preview.ts';
import { classifySendError, isPermanent } from '../../machines/retry/failed-send.ts';
import { toDraftPiece, type Piece } from '../../messages/adapt.ts';
import { chunkText } from '../../messages/chunk.ts';
import { readProgress, receiptOf, type Batch } from '../../messages/intent.ts';
import { containListeners } from '../contain-listeners.ts';
import { prepare } from './admission.ts';
import type { Outbox } from './outbox.ts';
import { act, canMake } from './platform.ts';
import { whenSettled } from './submit.ts';

export type PreviewState = 'idle' | 'previewing' | 'finalizing' | 'finalized' | 'cancelled';

/** A draft that follows a text as it grows. */
export interface Preview {
  readonly state: PreviewState;
  /** The whole text so far. It replaces any that is still waiting. */
  update(text: string): void;
  /** Skips the pause between updates, and resolves once the waiting text has been tried. */
  flush(): Promise<void>;
  /** Resolves when no update can arrive any more, to the id of this run's draft or an earlier one's, if any. */
  seal(): Promise<string | undefined>;
  end(state: 'finalized' | 'cancelled'): void;
}

export interface PreviewOptions {
  outbox: Outbox;
  place: Omit<Batch, 'payloads'>;
  /** A rerun that gives the same id takes the draft over. */
  draftId: string;
  /** Where an earlier run may have stored the final text, which no update may then overwrite. */
  finalId?: string;
  format?: 'text' | 'markdown' | undefined;
  store(row: NewRow): Promise<unknown>;
}

const DEFAULT_THROTTLE_MS = 1000;
/** A shorter wait would let refused updates spin, so it counts as a failure and they back off. */
const MIN_TRUSTED_WAIT_MS = 1000;

export function createPreview(options: PreviewOptions): Preview {
  const { outbox, place, draftId, finalId } = options;
  const { platform, clock, environment } = outbox;
  const { pacer, editPacer } = outbox.pacing;
  const { adapter } = platform;
  const hasDrafts =
    adapter.live?.capabilities?.draftPreview === true && canMake(adapter, { kind: 'edit' });
  const isMarkdown = options.format === 'markdown';
  let waiting: string | undefined;
  /** The JSON of the piece that the draft shows. */
  let shown: string | undefined;
  let messageId: string | undefined;
  let isStored = false;
  let plain: true | undefined;
  let opening: Promise<unknown> | undefined;
  let lastUpdate: { controller: AbortController; ended: Promise<UpdateOutcome> } | undefined;
  const flushers: (() => void)[] = [];

  /** A draft would show text that a hook has not yet seen, and only the lease's holder may edit one. */
  const mayShow = (): boolean =>
    hasDrafts && outbox.services.hooks.modifiers().length === 0 && outbox.lease?.holds() !== false;

  /** As much of the text as one message holds, if that shows anything. */
  function toPiece(text: string): Piece | undefined {
    if (isMarkdown) return toDraftPiece(text, adapter);
    const limit = adapter.limits?.text;
    if (!limit) return { text };
    const chunks = chunkText(text.slice(0, text.search(/\S/) + 2 * limit.max + 2), limit);
    const first = chunks.find((chunk) => chunk.trim() !== '');
    return first === undefined ? undefined : { text: first };
  }

  function take(): { text: string | undefined; piece: Piece | undefined } {
    const text = waiting;
    waiting = undefined;
    return { text, piece: text !== undefined && mayShow() ? toPiece(text) : undefined };
  }

  async function isInOutbox(id: string): Promise<boolean> {
    return (await outbox.queue.find({ id })) !== undefined;
  }

  async function openDraft(signal: AbortSignal): Promise<void> {
    const { text, piece } = take();
    const content = isMarkdown && piece ? { markdown: text, isDraft: true } : { text: piece?.text };
    const { row } = await prepare(
      outbox,
      { ...place, payloads: [content], isQuiet: true, isDraft: true },
      draftId,
    );
    const isTakenOver = await isInOutbox(draftId);
    if (!row || (finalId !== undefined && (await isInOutbox(finalId))))
      throw new Error('There is nothing to show.');
    // Sealed meanwhile: a draft stored now would follow the final text.
    signal.throwIfAborted();
    isStored = true;
    await options.store(row);
    const settled = await whenSettled(outbox, draftId, signal);
    messageId = receiptOf(readProgress(settled?.progress), 0).primaryPlatformMessageId;
    if (messageId === undefined) throw new Error('The draft was not posted.');
    if (isTakenOver) waiting ??= text;
    else shown = JSON.stringify(piece);
  }

  /** Applies any rate limit in a failed edit's error, reports it, and decides if updates go on. */
  function onEditFailed(error: unknown): UpdateOutcome {
    const failure = classifySendError(error);
    const { kind, limit } = failure;
    if (limit) outbox.limit(place.to, limit, true);
    if (limit && outbox.isLongLimit(limit)) {
      const about = { id: draftId, to: place.to, dueAt: clock.now() + limit.waitMs };
      environment.report({ type: 'sender.waiting', ...about, error: environment.toFault(error) });
    }
    if (kind === 'markup' && !plain) {
      // Half a text often has half a tag. The final text gets its own try with formatting.
      plain = true;
      return 'done';
    }
    if (!isPermanent(failure))
      return (limit?.waitMs ?? 0) >= MIN_TRUSTED_WAIT_MS ? 'done' : 'failed';
    outbox.hookFailed(draftId, 'edit', error);
    return 'refused';
  }

  async function update(signal: AbortSignal): Promise<UpdateOutcome> {
    const answered = flushers.splice(0);
    const answer = (): void => answered.forEach((resolve) => resolve());
    const { text, piece } = take();
    try {
      if (!piece || JSON.stringify(piece) === shown) return 'done';
      if (outbox.throttledMs() > 0 || editPacer?.mayUpdate(place.to) === false) {
        waiting = text;
        return 'done';
      }
      (editPacer ?? pacer).use(place.to);
      signal.addEventListener('abort', answer);
      await act(platform, place, { kind: 'edit', messageId, ...piece }, { plain, signal });
      shown = JSON.stringify(piece);
      return 'done';
    } catch (error) {
      if (actor.getSnapshot().matches('previewing')) waiting ??= text;
      return onEditFailed(error);
    } finally {
      answer();
    }
  }

  const ports: PreviewPorts = {
    throttleMs: adapter.live?.throttleMs ?? DEFAULT_THROTTLE_MS,
    timeoutMs: outbox.policy.timeoutMs,
    openDraft(signal) {
      outbox.stopListeners.add(cancel);
      const opened = openDraft(signal);
      // A caller who flushes waits for the draft, but not for a link or a retry.
      const waiter = outbox.waiters.add(draftId, { to: place.to });
      const mustWait = !outbox.isOnline() || outbox.throttledMs() > 0;
      const finished = opened.catch(() => {}).finally(() => waiter.release());
      opening = mustWait
        ? undefined
        : waiter.result.then((result) => (result === 'unsettled' ? undefined : finished));
      return opened;
    },
    checkWaiting() {
      if (waiting !== undefined) actor.send({ type: 'text' });
      if (waiting !== undefined && flushers.length > 0) actor.send({ type: 'flush' });
      else for (const resolve of flushers.splice(0)) resolve();
    },
    book() {
      const waitMs = outbox.throttledMs();
      const booking =
        waitMs > 0
          ? { waitMs, isReserved: false }
          : (editPacer?.bookUpdate(place.to) ?? pacer.book(place.to));
      actor.send({ type: 'booked', ...booking });
    },
    update() {
      const controller = new AbortController();
      containListeners(controller.signal, (error) =>
        outbox.hookFailed(draftId, 'abort listener', error),
      );
      lastUpdate = { controller, ended: update(controller.signal) };
      return lastUpdate.ended;
    },
    async whenUpdateEnded() {
      if (!lastUpdate?.controller.signal.aborted) await lastUpdate?.ended;
    },
    abortUpdate: () => lastUpdate?.controller.abort(),
    discard() {
      outbox.stopListeners.delete(cancel);
      waiting = undefined;
      for (const resolve of flushers.splice(0)) resolve();
    },
  };
  const actor = createActor(previewChart, { input: ports, clock }).start();

  function sendIfActive(type: 'seal' | 'finalized' | 'cancel'): void {
    if (actor.getSnapshot().status === 'active') actor.send({ type });
  }

  const cancel = (): void => sendIfActive('cancel');

  function state(): PreviewState {
    const { value } = actor.getSnapshot();
    return (typeof value === 'string' ? value : Object.keys(value)[0]) as PreviewState;
  }

  return {
    get state() {
      return state();
    },
    update(text) {
      if (!mayShow() || !/\S/.test(text) || (state() !== 'idle' && state() !== 'previewing'))
        return;
      // Markdown may begin with marks that show nothing yet.
      if (isMarkdown && state() === 'idle' && !toPiece(text)) return;
      waiting = text;
      actor.send({ type: 'text' });
    },
    async flush() {
      await opening;
      if (messageId === undefined || state() !== 'previewing') return;
      if (actor.getSnapshot().matches({ previewing: 'draftless' })) return;
      await new Promise<void>((resolve) => {
        flushers.push(resolve);
        if (!actor.getSnapshot().matches({ previewing: 'updating' })) ports.checkWaiting();
      });
    },
    async seal() {
      sendIfActive('seal');
      await waitFor(
        actor,
        (snapshot) => snapshot.status !== 'active' || snapshot.matches({ finalizing: 'sealed' }),
      );
      // If the store cannot say, the send checks again.
      const exists = hasDrafts && (isStored || (await isInOutbox(draftId).catch(() => true)));
      return exists ? draftId : undefined;
    },
    end: (ending) => sendIfActive(ending === 'finalized' ? 'finalized' : 'cancel'),
  };
}
