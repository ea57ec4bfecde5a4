/**
 * Passes writes to the store in order, a batch at a time. So a burst shares few commits, and the
 * bot's own commits get in between them.
 */
import { createFileBudget } from '../../../core/new-row.ts';
import type { BacklogLimits, EntryResult, NewRow, Queue } from '../../../core/queue.ts';
import { endOfTick } from '../../conditions.ts';
import { Pending } from '../../queue/pending.ts';

const BATCH_WRITES = 512;
const BATCH_CHARS = 8 * 1024 * 1024;

type Append = { queue: Queue; row: NewRow };
type Other = { chars: number; call(now: number): Promise<unknown> };

export interface Writer {
  append(queue: Queue, row: NewRow): Promise<EntryResult>;
  /** Makes any other write. `chars` is about its size. */
  call<Result>(call: (now: number) => Promise<Result>, chars?: number): Promise<Result>;
}

export function createWriter(clock: { now(): number }, limits: BacklogLimits): Writer {
  const waiting: Pending<Append | Other, unknown>[] = [];
  let isWriting = false;

  function takeBatch(): typeof waiting {
    let count = 0;
    let chars = 0;
    const fitsBatch = createFileBudget();
    while (count < Math.min(waiting.length, BATCH_WRITES) && chars < BATCH_CHARS) {
      const { request } = waiting[count]!;
      if ('row' in request && !fitsBatch(request.row.files)) break;
      count += 1;
      chars += 'row' in request ? request.row.payload.length : request.chars;
    }
    return waiting.splice(0, count);
  }

  /** Consecutive rows for one queue share a call. */
  async function write(batch: typeof waiting): Promise<void> {
    const now = clock.now();
    const calls: Promise<unknown>[] = [];
    let run: Pending<Append, unknown>[] = [];

    function appendRun(): void {
      const rows = run;
      if (rows.length === 0) return;
      run = [];
      const entries = rows.map(({ request: { row } }) => ({ row }));
      calls.push(
        rows[0]!.request.queue.append({ now, entries, limits }).then(
          (results) => rows.forEach(({ resolve }, index) => resolve(results[index])),
          (error: unknown) => rows.forEach(({ reject }) => reject(error)),
        ),
      );
    }

    for (const pending of batch) {
      const { request, resolve, reject } = pending;
      if (!('row' in request) || request.queue !== run[0]?.request.queue) appendRun();
      if ('row' in request) run.push(pending as Pending<Append, unknown>);
      else calls.push(request.call(now).then(resolve, reject));
    }
    appendRun();
    await Promise.all(calls);
  }

  async function writeAll(): Promise<void> {
    isWriting = true;
    await endOfTick();
    while (waiting.length > 0) await write(takeBatch());
    isWriting = false;
  }

  function add<Result>(request: Append | Other): Promise<Result> {
    const pending = new Pending<Append | Other, unknown>(request);
    waiting.push(pending);
    if (!isWriting) void writeAll();
    return pending.promise as Promise<Result>;
  }

  return {
    append: (queue, row) => add({ queue, row }),
    call: (call, chars = 0) => add({ call, chars }),
  };
}
