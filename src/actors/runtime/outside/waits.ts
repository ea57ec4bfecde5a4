/** The callers of `dispatch` who are waiting for their events' turns. Performs the poll chart's reads. */
import { createActor, type Actor } from 'xstate';
import { describeError, HawserError } from '../../../core/errors.ts';
import type { MonotonicClock } from '../../../core/monotonic.ts';
import type { Queue } from '../../../core/queue.ts';
import { deadlineChart, type DeadlinePorts } from '../../../machines/deadline.ts';
import { FIRST_POLL_MS, pollChart } from '../../../machines/poll.ts';
import { Pending } from '../../queue/pending.ts';
import type { AnyJson } from '../../turns/events.ts';
import type { DispatchResult } from '../../turns/result.ts';
import type { RuntimeReport } from '../events.ts';

const MAX_POLL_MS = 500;
const STAYS_STORED = 'The event stays stored. To wait for it again, repeat the call with its "id".';

export interface WaitRequest {
  endpoint: string;
  inbox: Queue;
  id: string;
  lane: string;
  /** When the caller began to wait, on the monotonic clock. */
  since: number;
  waitMs: number;
}

class Wait extends Pending<WaitRequest, DispatchResult> {
  /** When the poll is next to read its row, on the monotonic clock. */
  readAt = -Infinity;
  /** Why the last read failed, if it did. */
  failure: string | undefined;
  isDuplicate = false;
}

export interface Waits {
  /** For an event that is stored. The turn of a duplicate may have ended already. */
  add(request: WaitRequest, isDuplicate: boolean): Promise<DispatchResult>;
  /** Answers at once for a turn that has ended in this process. */
  note(report: RuntimeReport): void;
  /** Reads once more, and rejects the waits that are left. */
  end(): Promise<void>;
}

export async function readState(inbox: Queue, lane: string): Promise<AnyJson> {
  const json = await inbox.laneState({ lane });
  return json === undefined ? undefined : JSON.parse(json);
}

/** Settles the wait if its turn has ended. It never rejects. */
async function read(wait: Wait): Promise<void> {
  const { inbox, id, lane } = wait.request;
  try {
    const row = await inbox.find({ id });
    wait.failure = undefined;
    if (row?.state === 'failed') {
      const problem = `runtime.dispatch: the event became a dead letter (${row.reason}):`;
      return wait.reject(new HawserError('dead_letter', problem, row.lastError ?? ''));
    }
    if (row && row.state !== 'completed') return;
    const json = await inbox.result({ id });
    if (json) return wait.resolve(JSON.parse(json));
    // A repeat may be of an event that nobody waited for, or whose result is no longer kept.
    if (wait.isDuplicate && row?.reason === undefined)
      return wait.resolve({ state: await readState(inbox, lane), replies: [] });
    const problem = 'runtime.dispatch: the event was cancelled, discarded or forgotten.';
    wait.reject(new HawserError('cancelled', problem, 'To try again, give it a new "id".'));
  } catch (error) {
    wait.failure = describeError(error);
  }
}

/** A wait is read less often as it grows older, and more often as its deadline nears. */
function nextReadAt({ since, waitMs }: WaitRequest, now: number): number {
  const ageMs = now - since;
  return now + Math.min(ageMs / 4, (waitMs - ageMs) / 2, MAX_POLL_MS);
}

function timeoutError({ request, failure }: Wait): HawserError {
  const cause = failure === undefined ? '' : ` The store could not be read: ${failure}`;
  const problem = `runtime.dispatch: the event's turn did not end within ${request.waitMs} ms.`;
  return new HawserError('timeout', problem + cause, STAYS_STORED);
}

export function createWaits(clock: MonotonicClock): Waits {
  /** By endpoint and row id. Calls that repeat an id wait for one row. */
  const byRow = new Map<string, Set<Wait>>();
  const keyOf = ({ endpoint, id }: { endpoint: string; id: string }): string => `${endpoint} ${id}`;
  const all = (): Wait[] => [...byRow.values()].flatMap((waits) => [...waits]);
  /** Made for the first wait. */
  let poll: Actor<typeof pollChart> | undefined;

  async function readDue(): Promise<number> {
    const now = clock.monotonic();
    const due = all().filter(({ readAt }) => readAt <= now);
    for (const wait of due) wait.readAt = nextReadAt(wait.request, now);
    await Promise.all(due.map(read));
    const soonest = all().reduce((least, { readAt }) => Math.min(least, readAt), Infinity);
    return Math.max(FIRST_POLL_MS, soonest - clock.monotonic());
  }

  function remove(wait: Wait): void {
    const key = keyOf(wait.request);
    byRow.get(key)!.delete(wait);
    if (byRow.get(key)!.size === 0) byRow.delete(key);
    if (byRow.size === 0) poll!.send({ type: 'emptied' });
  }

  return {
    add(request, isDuplicate) {
      const wait = new Wait(request);
      wait.isDuplicate = isDuplicate;
      const key = keyOf(request);
      byRow.set(key, (byRow.get(key) ?? new Set<Wait>()).add(wait));
      const removed = wait.promise.catch(() => {}).then(() => remove(wait));
      const ports: DeadlinePorts = {
        timeoutMs: request.since + request.waitMs - clock.monotonic(),
        run: () => removed,
        expire: () => wait.reject(timeoutError(wait)),
        abandon() {},
      };
      createActor(deadlineChart, { clock }).start().send({ type: 'begin', ports });
      poll ??= createActor(pollChart, { input: { read: readDue }, clock }).start();
      poll.send({ type: 'added' });
      if (isDuplicate) void read(wait);
      return wait.promise;
    },
    note(report) {
      if (byRow.size === 0) return;
      if (report.type !== 'ingress.completed' && report.type !== 'ingress.dead') return;
      for (const wait of byRow.get(keyOf(report)) ?? []) void read(wait);
    },
    async end() {
      const left = all();
      await Promise.all(left.map(read));
      const problem = "runtime.dispatch: the runtime was stopped before the event's turn ended.";
      for (const wait of left) wait.reject(new HawserError('not_running', problem, STAYS_STORED));
    },
  };
}
