import { onNextLoopIteration } from '../../core/event-loop.ts';
import { HawserError } from '../../core/errors.ts';
import { READ_BUDGET_BYTES } from '../../core/memory-budget.ts';
import { createFileBudget, type StoredFile } from '../../core/new-row.ts';
import type {
  Claim,
  ClaimRequest,
  Counts,
  Retention,
  Settlement,
  Write,
} from '../../core/queue.ts';
import type { ExchangeOutcome, PumpPorts, RunningPump } from '../../machines/pump.ts';
import { createConditions, endOfTick } from '../conditions.ts';
import { LowShare } from './low-share.ts';
import { Pending } from './pending.ts';
import { createUpkeep, noteIfFails, type Upkeep, type UpkeepOptions } from './upkeep.ts';
import { createWorkerPool, type Job, type Slot } from './worker-pool.ts';

/** Performs the pump chart's actions, and holds its data: the pending writes and the held claims. */
export interface Pump extends Omit<PumpPorts, 'sweep'>, Upkeep {
  /** The queue's counts, as the store last gave them. */
  readonly counts: Counts | undefined;
  /** Nothing is unwritten, and the last exchange found nothing more to start. */
  isIdle(): boolean;
  /** The jobs that have not ended. */
  jobs(): Job[];
  whenIdle(): Promise<void>;
  /** Resolves when the pump is idle and every worker is free. */
  whenDrained(): Promise<void>;
  /** Asks for one round of claims, and resolves to the number of jobs that it started. */
  claimOnce(): Promise<number>;
}

export interface PumpOptions extends UpkeepOptions {
  worker: { name: string; policy: unknown };
  claim: ClaimRequest;
  /** The longest time between two exchanges, in milliseconds. Default: no limit. */
  pollIntervalMs?: number;
  /** Claims only when `claimOnce` asks. */
  onDemand?: boolean;
  /** Called after each round of claims, even an empty one, since the queue may have new rows. */
  onClaimed?(): void;
  createJob: (claim: Claim, slot: Slot) => Job;
}

interface Batch {
  writes: Pending<Write, boolean>[];
  claimCalls: Pending<undefined, number>[];
}

const emptyBatch = (): Batch => ({ writes: [], claimCalls: [] });

/** Below this many claims, an extra commit costs more than filling the pool in halves saves. */
const MIN_HALF_POOL = 32;

export function createPump(options: PumpOptions): Pump {
  const { queue, environment, retention, onDemand = false, pollIntervalMs = Infinity } = options;
  const request = { ...options.claim, maxBytes: READ_BUDGET_BYTES };
  const maxClaims = onDemand ? Infinity : Math.max(MIN_HALF_POOL, Math.ceil(request.limit / 2));
  const { clockSteps } = environment;
  const conditions = createConditions();
  const pool = createWorkerPool({ createJob: options.createJob, write, onFreed: wake });
  const lowShare = new LowShare(request.limit);
  /** Row ids by token, from the claim until its last write has committed. */
  const held = new Map<string, string>();
  /** The writes and the `claimOnce` calls for the next exchange, and those in the current one. */
  let [next, current] = [emptyBatch(), emptyBatch()];
  /** Claims that the last exchange made, and claims that start once the next one has been sent. */
  const [claimed, deferred]: [Claim[], Claim[]] = [[], []];
  let chart: RunningPump | undefined;
  let counts: Counts | undefined;
  let onWritten: (() => void) | undefined;
  /** An exchange is coming that will see any new work. So the chart gets one `wake` a batch, not one a row. */
  let isWakePending = false;
  let areCountsStale = false;

  const upkeep = createUpkeep(options, {
    leaseMs: request.leaseMs,
    held,
    onCounted: (counted) => (counts = counted),
    onSweepResult({ lost, recovered, failed }) {
      for (const token of lost) held.delete(token);
      pool.notify('lost', new Set(lost));
      if (recovered + failed.length > 0) wake();
    },
  });

  const hasTimers = (): boolean => Boolean(counts?.timers ?? counts?.questions);

  function wake(): void {
    if (!isWakePending) {
      isWakePending = true;
      chart?.send({ type: 'wake' });
    }
    conditions.check();
  }

  function write(token: string, settlement: Settlement): Promise<boolean> {
    if (!chart) return Promise.resolve(false);
    // A clock step shifts the dates of pending writes. This date is already by the new clock, so
    // any step must be detected before the write joins them.
    if (dateOf(settlement)) clockSteps.check();
    const pending = new Pending<Write, boolean>({ token, settlement });
    next.writes.push(pending);
    wake();
    return pending.promise;
  }

  /** Waits keep their length. Timers keep their dates, so the next one is now nearer or further. */
  function onClockStep(ms: number): void {
    if (hasTimers()) queueMicrotask(wake);
    for (const pending of [...current.writes, ...next.writes])
      pending.request = shifted(pending.request, ms);
  }

  function claimForFreeSlots(): ClaimRequest | undefined {
    const deferredControls = deferred.filter(({ control }) => control).length;
    const free = request.limit - pool.running(false) - (deferred.length - deferredControls);
    const limit = Math.min(free, maxClaims);
    const controlLimit = (request.controlLimit ?? 0) - pool.running(true) - deferredControls;
    if (limit <= 0 && controlLimit <= 0) return undefined;
    const low = pool.runningLow + deferred.filter((claim) => claim.low).length;
    return { ...request, limit, controlLimit, ...lowShare.ask(limit, low) };
  }

  function start(claims: Claim[]): void {
    for (const claim of claims) pool.assign(claim);
    options.onClaimed?.();
    conditions.check();
  }

  function giveClaimsBack(): void {
    for (const { token } of [...deferred.splice(0), ...claimed.splice(0)])
      void write(token, { kind: 'release', refund: true });
  }

  /** On a shared store every host is woken by every change, so there the sweeps do the counting. */
  function recount(): void {
    if (!chart || queue.isShared) return;
    // The next write reports a store that is failing.
    queue.count({}).then(
      (counted) => (counts = counted),
      () => {},
    );
  }

  async function exchange(isClaiming: boolean): Promise<ExchangeOutcome> {
    // Whatever arrives in this tick joins the batch. If this exchange cannot claim, a wake must
    // still reach the chart, since claiming may have resumed meanwhile.
    isWakePending = isClaiming;
    await endOfTick();
    if (isClaiming) isWakePending = false;
    [current, next] = [next, emptyBatch()];
    next.writes = takeOverflow(current.writes);
    if (next.writes.length > 0) wake();
    const mayClaim = isClaiming && (!onDemand || current.claimCalls.length > 0);
    const claim = mayClaim ? claimForFreeSlots() : undefined;
    const hasWrites = current.writes.length > 0;
    // After a failure the store is called even with no work to do, so that its fault clears.
    const isNeeded = chart && (claim || hasWrites || environment.storeFault);
    let sentAt = { wall: 0, monotonic: 0 };
    const call =
      isNeeded &&
      clockSteps.call((time) => {
        sentAt = { wall: time.now, monotonic: environment.monotonic() };
        return queue.exchange({
          ...time,
          writes: current.writes.map((each) => each.request),
          claim,
        });
      });
    if (areCountsStale && !call) recount();
    areCountsStale = false;
    if (deferred.length > 0) onNextLoopIteration(() => start(deferred.splice(0)));
    if (!call)
      return { workersNeeded: 0, waitMs: undefined, triedToClaim: false, filledHalf: false };

    const result = await noteIfFails(environment, call, 'exchange');
    for (const [index, { request: sent, resolve, reject }] of current.writes.splice(0).entries()) {
      const sqlError = result.sqlErrors?.[index];
      if (sqlError) reject(HawserError.from(sqlError));
      else resolve(result.written[index]!);
      if (!sqlError && sent.settlement.kind !== 'hold') held.delete(sent.token);
    }
    ({ counts } = result);
    claimed.push(...result.claims);
    lowShare.note(result.claims);
    for (const { token, id } of claimed) held.set(token, id);
    if (hasWrites || claimed.length > 0) environment.noteWrite();
    environment.noteWrite(undefined, 'exchange');
    if (retention && isOverLimit(counts, retention)) chart?.send({ type: 'overLimit' });

    // Measured from when the call was sent, so that a clock step since then does not count.
    const dueInMs =
      (result.nextDueAt ?? Infinity) - sentAt.wall - (environment.monotonic() - sentAt.monotonic);
    // A wait that differed at each exchange would keep a busy pump's transitions from being memoized.
    const waitMs = claimed.length > 0 && hasTimers() ? roundDown(dueInMs) : dueInMs;
    return {
      workersNeeded: Math.max(0, claimed.length + deferred.length - pool.free),
      waitMs: claim && dueInMs < pollIntervalMs ? waitMs : undefined,
      triedToClaim: claim !== undefined,
      filledHalf: claimed.length >= maxClaims && maxClaims < request.limit,
    };
  }

  function onExchanged(outcome: ExchangeOutcome): void {
    chart?.send({ type: 'exchanged', ...outcome });
    conditions.check();
  }

  /** The writes stay pending, and the chart's retry needs no wake. */
  function onExchangeFailed(error: unknown): void {
    next.writes = [...current.writes.splice(0), ...next.writes];
    for (const { reject } of current.claimCalls.splice(0)) reject(error);
    isWakePending = true;
    checkWritten();
    chart?.send({ type: 'exchangeFailed' });
  }

  /** Only for use between exchanges. */
  function checkWritten(): void {
    if (next.writes.length === 0) onWritten?.();
  }

  /** Also reached without a stop, when the pump's parent goes away, so it saves what it can. */
  function close(): void {
    pool.abandonAll();
    giveClaimsBack();
    clockSteps.check();
    const last = next.writes.splice(0);
    chart = undefined;
    for (const { resolve } of current.writes.splice(0)) resolve(false);
    for (const { resolve } of [...current.claimCalls, ...next.claimCalls]) resolve(0);
    conditions.check();
    if (last.length === 0) return;
    clockSteps
      .call((time) => queue.exchange({ ...time, writes: last.map((each) => each.request) }))
      .then(
        ({ written }) => last.forEach(({ resolve }, index) => resolve(written[index]!)),
        () => last.forEach(({ resolve }) => resolve(false)),
      );
  }

  const isIdle = (): boolean =>
    !chart ||
    (!isWakePending && next.writes.length + deferred.length === 0 && !chart.isExchanging());

  return {
    ...upkeep,
    worker: { name: options.worker.name, input: { pool, policy: options.worker.policy } },
    onDemand,
    pollIntervalMs,
    wake,
    claimOnce() {
      if (!chart) return Promise.resolve(0);
      const pending = new Pending<undefined, number>(undefined);
      next.claimCalls.push(pending);
      wake();
      return pending.promise;
    },
    exchange: (isClaiming) => void exchange(isClaiming).then(onExchanged, onExchangeFailed),
    attach(running) {
      chart = running;
      if (isWakePending) chart.send({ type: 'wake' });
      const unwatch = queue.watch(() => {
        areCountsStale = true;
        wake();
      });
      const stopShifting = clockSteps.onStep(onClockStep);
      return () => {
        unwatch();
        close();
        stopShifting();
      };
    },
    answerWaiters() {
      for (const { resolve } of current.claimCalls.splice(0)) resolve(0);
      checkWritten();
    },
    startJobs() {
      current.claimCalls.shift()?.resolve(claimed.length);
      start([...deferred.splice(0), ...claimed.splice(0)]);
    },
    deferJobs: () => void deferred.push(...claimed.splice(0)),
    giveClaimsBack,
    jobs: () => pool.jobs(),
    notifyWorkers: (type) => pool.notify(type),
    whenWorkersFree: () => conditions.until(() => pool.isEmpty),
    whenWritten: () =>
      new Promise((resolve) => {
        onWritten = resolve;
        if (!chart?.isExchanging()) checkWritten();
      }),
    whenIdle: () => conditions.until(isIdle),
    whenDrained: () => conditions.until(() => pool.isEmpty && isIdle()),
    isIdle,
    get counts() {
      return counts;
    },
  };
}

function filesOf({ settlement: { effects } }: Write): StoredFile[] | undefined {
  let files: StoredFile[] | undefined;
  for (const row of effects?.outbound ?? []) if (row.files) (files ??= []).push(...row.files);
  for (const { row } of effects?.rows ?? []) if (row.files) (files ??= []).push(...row.files);
  return files;
}

/** Removes and returns the writes from the first whose files do not fit in the same commit. */
function takeOverflow(writes: Batch['writes']): Batch['writes'] {
  const fitsBatch = createFileBudget();
  const index = writes.findIndex(({ request }) => !fitsBatch(filesOf(request)));
  return index < 0 ? [] : writes.splice(index);
}

function roundDown(ms: number): number {
  return ms > 1 ? 2 ** Math.floor(Math.log2(ms)) : ms;
}

/** When the wait that a settlement asks for ends. */
function dateOf(settlement: Settlement): number | undefined {
  if (settlement.kind === 'release') return settlement.dueAt;
  return settlement.kind === 'complete' ? settlement.pauseUntil : undefined;
}

function shifted(write: Write, ms: number): Write {
  const { token, settlement } = write;
  const date = dateOf(settlement);
  if (!date) return write;
  const field = settlement.kind === 'release' ? 'dueAt' : 'pauseUntil';
  return { token, settlement: { ...settlement, [field]: date + ms } };
}

function isOverLimit({ completed, failed }: Counts, retention: Retention): boolean {
  return completed > retention.completedMaxEntries || failed > retention.failedMaxEntries;
}
