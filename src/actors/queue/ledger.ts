import { nextTurn } from '../../core/clock.ts';
import { READ_BUDGET_BYTES } from '../../core/memory-budget.ts';
import type { Claim, ClaimRequest, Counts, Exchanged } from '../../core/queue.ts';
import type { Retention, Settlement, Write } from '../../core/queue.ts';
import type { ExchangeOutcome, PumpEvent, PumpPorts } from '../../machines/pump.ts';
import { createChores, watched, type Chores, type ChoresOptions } from './chores.ts';
import { createConditions, endOfTick } from '../conditions.ts';
import { Pending } from './pending.ts';
import { createWorkerPool, type Job, type Slot } from './worker-pool.ts';

/** The books behind the pump chart: which claims are held, and which writes are waiting. */
export interface Ledger extends PumpPorts, Chores {
  /** The queue's counts as of the last look. */
  readonly counts: Counts | undefined;
  /** Nothing is unwritten, and the last look found nothing more to start. */
  readonly isIdle: boolean;
  /** Those that have not ended. */
  jobs(): Job[];
  whenIdle(): Promise<void>;
  /** The same, with every worker free as well. */
  whenDrained(): Promise<void>;
  /** Asks for one round of claims, and resolves to the number of jobs that it started. */
  claimOnce(): Promise<number>;
}

export interface LedgerOptions extends Omit<
  ChoresOptions,
  'leaseMs' | 'held' | 'onFound' | 'onCounted'
> {
  worker: { name: string; policy: unknown };
  claim: ClaimRequest;
  /** The longest time between two looks at the queue, in milliseconds. Default: only when woken. */
  pollIntervalMs?: number;
  /** Claims only when `claimOnce` asks. */
  onDemand?: boolean;
  /** The queue has been looked at, so what was known of it may be out of date. */
  onLooked?(): void;
  createJob: (claim: Claim, slot: Slot) => Job;
}

type PendingWrite = Pending<Write, boolean>;

interface Demand {
  resolve: (started: number) => void;
  reject: (error: unknown) => void;
}

/** Below this, a commit costs more than splitting its claims in two could win. */
const LEAST_STRIDE = 32;

export function createLedger(options: LedgerOptions): Ledger {
  const { queue, environment, retention } = options;
  const request = { ...options.claim, maxBytes: READ_BUDGET_BYTES };
  const { clockSteps } = environment;
  const conditions = createConditions();
  const pool = createWorkerPool({ createJob: options.createJob, write, onFreed: wake });
  /** Ids by token, from the claim until its last write has committed. */
  const held = new Map<string, string>();
  let tell: ((event: PumpEvent) => void) | undefined;
  let writes: PendingWrite[] = [];
  let writing: PendingWrite[] = [];
  let claimed: Claim[] = [];
  /**
   * A large pool is filled half at a time, and a full half is parked until the next exchange has
   * left. The store then works on one half while the workers run the other.
   */
  const stride = options.onDemand ? Infinity : Math.max(LEAST_STRIDE, Math.ceil(request.limit / 2));
  const parked: Claim[] = [];
  let demands: Demand[] = [];
  let serving: Demand[] = [];
  let counts: Counts | undefined;
  /** When the last exchange left. Its due time is measured from there, whatever the wall clock does. */
  let sentAt = { wall: 0, monotonic: 0 };
  let isWoken = false;
  let isExchanging = false;
  /** The queue has changed since it was last counted. */
  let isChanged = false;

  const chores = createChores({
    ...options,
    leaseMs: request.leaseMs,
    held,
    onCounted: (counted) => (counts = counted),
    onFound({ lost, recovered, failed }) {
      for (const token of lost) held.delete(token);
      pool.tell('lost', new Set(lost));
      if (recovered + failed.length > 0) wake();
    },
  });

  function shiftWrites(ms: number): void {
    for (const pending of [...writing, ...writes]) pending.request = shifted(pending.request, ms);
  }

  function wake(): void {
    if (!isWoken) {
      isWoken = true;
      tell?.({ type: 'wake' });
    }
    conditions.check();
  }

  function write(token: string, settlement: Settlement): Promise<boolean> {
    if (!tell) return Promise.resolve(false);
    // Its date is already the stepped clock's, so a step must be found before it joins the others.
    if (dateOf(settlement)) clockSteps.check();
    const pending: PendingWrite = new Pending({ token, settlement });
    writes.push(pending);
    wake();
    return pending.answer;
  }

  function giveBack({ token }: Claim): void {
    void write(token, { kind: 'release', refund: true });
  }

  function freeSlots(): ClaimRequest | undefined {
    const parkedControls = parked.filter(({ control }) => control).length;
    const free = request.limit - pool.running(false) - (parked.length - parkedControls);
    const limit = Math.min(free, stride);
    const controlLimit = (request.controlLimit ?? 0) - pool.running(true) - parkedControls;
    return limit > 0 || controlLimit > 0 ? { ...request, limit, controlLimit } : undefined;
  }

  function start(claims: Claim[]): void {
    for (const claim of claims) pool.assign(claim);
    options.onLooked?.();
    conditions.check();
  }

  function giveClaimsBack(): void {
    for (const claim of [...parked.splice(0), ...claimed.splice(0)]) giveBack(claim);
  }

  function send(pendings: PendingWrite[], claim?: ClaimRequest): Promise<Exchanged> {
    return clockSteps.call((time) => {
      sentAt = { wall: time.now, monotonic: environment.monotonic() };
      return queue.exchange({ ...time, writes: pendings.map(({ request: made }) => made), claim });
    });
  }

  /** On a shared store every host is woken by every change, so there the sweeps do the counting. */
  function recount(): void {
    if (!tell || queue.isShared) return;
    // The next write reports a store that is failing.
    queue.count({}).then(
      (counted) => (counts = counted),
      () => {},
    );
  }

  async function exchange(claiming: boolean): Promise<ExchangeOutcome> {
    isExchanging = true;
    // An exchange that does not claim cannot answer a wake that comes while it gathers.
    if (!claiming) isWoken = false;
    await endOfTick();
    if (claiming) isWoken = false;
    writing = writes;
    writes = [];
    [serving, demands] = [demands, []];
    const isWanted = claiming && (!options.onDemand || serving.length > 0);
    const claim = isWanted ? freeSlots() : undefined;
    const hasWrites = writing.length > 0;
    // Only an exchange clears the fault of one that failed, even if nothing is left to ask.
    const isNeeded = tell && (claim || hasWrites || environment.storeFault);
    const call = isNeeded && send(writing, claim);
    if (isChanged && !call) recount();
    isChanged = false;
    if (parked.length > 0) nextTurn(() => start(parked.splice(0)));
    if (!call) return { shortfall: 0, waitMs: undefined };

    const result = await watched(environment, call, 'exchange');
    for (const [index, { request: made, resolve }] of writing.splice(0).entries()) {
      if (made.settlement.kind !== 'hold') held.delete(made.token);
      resolve(result.written[index]!);
    }
    ({ claims: claimed, counts } = result);
    for (const { token, id } of claimed) held.set(token, id);
    if (hasWrites || claimed.length > 0) environment.noteWrite();
    environment.noteWrite(undefined, 'exchange');
    if (retention && isOverLimit(counts, retention)) tell?.({ type: 'overLimit' });

    const dueInMs =
      (result.nextDueAt ?? Infinity) - sentAt.wall - (environment.monotonic() - sentAt.monotonic);
    const waitMs = Math.min(dueInMs, options.pollIntervalMs ?? Infinity);
    return {
      shortfall: Math.max(0, claimed.length + parked.length - pool.free),
      waitMs: claim && !options.onDemand && waitMs !== Infinity ? waitMs : undefined,
    };
  }

  function keepWrites(error: unknown): void {
    writes = [...writing.splice(0), ...writes];
    for (const { reject } of serving.splice(0)) reject(error);
    isExchanging = false;
    isWoken = true;
    conditions.check();
    tell?.({ type: 'exchangeFailed' });
  }

  /** Reached without a stop when the pump's parent goes away, so it saves what it can on the way out. */
  function close(): void {
    pool.abandonAll();
    giveClaimsBack();
    clockSteps.check();
    const last = writes.splice(0);
    tell = undefined;
    isWoken = isExchanging = false;
    for (const { resolve } of writing.splice(0)) resolve(false);
    for (const { resolve } of [...serving.splice(0), ...demands.splice(0)]) resolve(0);
    conditions.check();
    if (last.length === 0) return;
    send(last).then(
      ({ written }) => last.forEach(({ resolve }, index) => resolve(written[index]!)),
      () => last.forEach(({ resolve }) => resolve(false)),
    );
  }

  const isWritten = (): boolean => !isExchanging && writes.length === 0;
  const isIdle = (): boolean => !tell || (isWritten() && !isWoken && parked.length === 0);

  return {
    ...chores,
    worker: { name: options.worker.name, input: { pool, policy: options.worker.policy } },
    wake,
    claimOnce() {
      if (!tell) return Promise.resolve(0);
      const started = new Promise<number>((resolve, reject) => demands.push({ resolve, reject }));
      wake();
      return started;
    },
    exchange: (claiming) =>
      void exchange(claiming).then(
        (outcome) => tell?.({ type: 'exchanged', ...outcome }),
        keepWrites,
      ),
    attach(listener) {
      tell = listener;
      const unwatch = queue.watch(() => {
        isChanged = true;
        wake();
      });
      const stopShifting = clockSteps.onStep(shiftWrites);
      return () => {
        unwatch();
        close();
        stopShifting();
      };
    },
    rest() {
      for (const { resolve } of serving.splice(0)) resolve(0);
      isExchanging = false;
      if (isWoken) tell?.({ type: 'wake' });
      conditions.check();
    },
    startJobs() {
      serving.shift()?.resolve(claimed.length);
      if (claimed.length < stride || stride >= request.limit)
        return start([...parked.splice(0), ...claimed.splice(0)]);
      parked.push(...claimed.splice(0));
      wake();
    },
    giveClaimsBack,
    jobs: () => pool.jobs(),
    tellWorkers: (order) => pool.tell(order),
    whenWorkersFree: () => conditions.until(() => pool.isQuiet),
    whenWritten: () => conditions.until(isWritten),
    whenIdle: () => conditions.until(isIdle),
    whenDrained: () => conditions.until(() => isIdle() && pool.isQuiet),
    get isIdle() {
      return isIdle();
    },
    get counts() {
      return counts;
    },
  };
}

/** When the wait that a settlement asks for ends. */
function dateOf(settlement: Settlement): number | undefined {
  if (settlement.kind === 'release') return settlement.dueAt;
  return settlement.kind === 'complete' ? settlement.restUntil : undefined;
}

function shifted(write: Write, ms: number): Write {
  const { token, settlement } = write;
  const date = dateOf(settlement);
  if (!date) return write;
  const field = settlement.kind === 'release' ? 'dueAt' : 'restUntil';
  return { token, settlement: { ...settlement, [field]: date + ms } };
}

function isOverLimit({ completed, failed }: Counts, retention: Retention): boolean {
  return completed > retention.completedMaxEntries || failed > retention.failedMaxEntries;
}
