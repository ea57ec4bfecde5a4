import { onNextLoopIteration } from '../../core/event-loop.ts';
import { HawserError } from '../../core/errors.ts';
import { IngressBacklogFullError } from '../../core/ingress-queue.ts';
import { HEAP_BYTES } from '../../core/memory-budget.ts';
import type { BacklogLimits, Entry, EntryResult, Queue } from '../../core/queue.ts';
import type { AdmissionEvent, AdmissionPorts } from '../../machines/admission.ts';
import { createConditions, endOfTick } from '../conditions.ts';
import { BlockedCursors } from './blocked-cursors.ts';
import type { QueueEnvironment } from './environment.ts';
import { Pending } from './pending.ts';

const DEFAULT_DELAYS_MS = [0, 100, 300];
const BATCH_ENTRIES = 512;
/** Below this many waiting offers, it gains nothing to send the next batch before answering the last. */
const MIN_OVERLAP = 64;
const BATCH_CHARS = 8 * 1024 * 1024;
/** The least that is buffered. A small backlog limit bounds the store, and must not refuse a burst that fits there. */
const MIN_WAITING: BacklogLimits = { maxEvents: 100_000, maxBytes: 256 * 1024 * 1024 };

type Offer = Pending<Entry, EntryResult>;

/** Performs the admission chart's actions, and buffers the offered rows. */
export interface Offers extends AdmissionPorts {
  /** Resolves at the commit, and never to `full`: a refusal rejects. */
  offer(entry: Entry): Promise<EntryResult>;
  /** Reads a cursor once earlier offers are answered. Its source will resume there, so its gap is closed. */
  cursor(key: string): Promise<string | undefined>;
  isIdle(): boolean;
  whenIdle(): Promise<void>;
}

export interface OffersOptions {
  queue: Queue;
  limits: BacklogLimits;
  delaysMs?: readonly number[];
  environment: QueueEnvironment;
  stoppedError(): Error;
}

function sizeOf({ row }: Entry): number {
  return row?.payload.length ?? 0;
}

function gapError(): HawserError {
  return new HawserError(
    'cursor_gap',
    'An earlier event was refused, so the cursor cannot move past it.',
    'Read the stored cursor and resume from there.',
  );
}

export function createOffers(options: OffersOptions): Offers {
  const { queue, limits, delaysMs = DEFAULT_DELAYS_MS, environment } = options;
  const maxWaiting = Math.max(limits.maxEvents, MIN_WAITING.maxEvents);
  const maxChars = Math.min(Math.max(limits.maxBytes, MIN_WAITING.maxBytes), HEAP_BYTES / 4);
  const conditions = createConditions();
  const blocked = new BlockedCursors();
  const { clockSteps } = environment;
  let send: ((event: AdmissionEvent) => void) | undefined;
  let waiting: Offer[] = [];
  let waitingChars = 0;
  let batch: Offer[] = [];
  /** Answers to a committed batch, held back until the next has been sent. */
  const answers: (() => void)[] = [];
  let lastError: unknown;
  let lastOffer: Promise<unknown> | undefined;
  let isClosed = false;

  function gather(): void {
    let count = 0;
    let chars = 0;
    while (count < Math.min(waiting.length, BATCH_ENTRIES) && chars < BATCH_CHARS) {
      chars += sizeOf(waiting[count++]!.request);
    }
    batch = waiting.splice(0, count);
    waitingChars -= chars;
  }

  function answerCallers(): void {
    for (const answer of answers.splice(0)) answer();
  }

  function refuse(refused: Offer[], error: unknown): void {
    answerCallers();
    blocked.block(refused.map(({ request }) => request));
    const isBehindGap = ({ request: { cursor } }: Offer): boolean =>
      !!cursor && blocked.has(cursor.key);
    const behind = waiting.filter(isBehindGap);
    waiting = waiting.filter((each) => !isBehindGap(each));
    for (const { request } of behind) waitingChars -= sizeOf(request);
    const all = [...refused, ...behind];
    blocked.block(all.map(({ request }) => request));
    for (const { reject } of all) reject(error);
    lastOffer = waiting.at(-1)?.promise;
  }

  function offer(entry: Entry): Promise<EntryResult> {
    if (isClosed) return Promise.reject(options.stoppedError());
    if (!blocked.tryPass(entry)) return Promise.reject(gapError());
    if (waiting.length >= maxWaiting || waitingChars >= maxChars) {
      blocked.block([entry]);
      return Promise.reject(new IngressBacklogFullError());
    }
    const pending: Offer = new Pending(entry);
    waiting.push(pending);
    lastOffer = pending.promise;
    waitingChars += sizeOf(entry);
    if (waiting.length === 1 && batch.length === 0) send?.({ type: 'offered' });
    return pending.promise;
  }

  async function append(): Promise<void> {
    if (batch.length === 0) {
      await endOfTick();
      gather();
    }
    if (batch.length === 0) return;
    const entries = batch.map(({ request }) => request);
    let results: EntryResult[];
    try {
      results = await clockSteps.call((time) => queue.append({ ...time, entries, limits }));
    } catch (error) {
      lastError = error;
      environment.noteWrite({ error });
      throw error;
    }
    if (results.includes('accepted')) environment.noteWrite();
    const refused = batch.filter(({ resolve }, index) => {
      if (results[index] !== 'full') answers.push(() => resolve(results[index]!));
      return results[index] === 'full';
    });
    if (refused.length > 0) refuse(refused, new IngressBacklogFullError());
    // Under load, the store then works on the next batch while these callers make the one after.
    else if (waiting.length >= MIN_OVERLAP)
      onNextLoopIteration(() => onNextLoopIteration(answerCallers));
    else answerCallers();
  }

  const isIdle = (): boolean => waiting.length === 0 && batch.length === 0;

  return {
    delaysMs,
    offer,
    append: () =>
      void append().then(
        () => send?.({ type: 'appended' }),
        () => send?.({ type: 'appendFailed' }),
      ),
    refuse: () => refuse(batch, lastError),
    endBatch() {
      batch = [];
      if (waiting.length > 0) send?.({ type: 'offered' });
      conditions.check();
    },
    attach(listener) {
      send = listener;
      if (waiting.length > 0) send({ type: 'offered' });
      return () => {
        isClosed = true;
        send = undefined;
        refuse([...batch.splice(0), ...waiting.splice(0)], options.stoppedError());
        conditions.check();
      };
    },
    async cursor(key) {
      await lastOffer?.catch(() => {});
      return blocked.unblockBy(key, () => queue.cursor({ key }));
    },
    isIdle,
    whenIdle: () => conditions.until(isIdle),
  };
}
