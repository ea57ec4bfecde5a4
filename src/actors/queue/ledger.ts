import { nextTurn } from '../../core/clock.ts';
import type { Claim, ClaimRequest, Counts, Queue, Row, Settlement } from '../../core/store.ts';
import type { Retention, SweepRequest, Write } from '../../core/store.ts';
import type { ExchangeOutcome, PumpEvent, PumpWork } from '../../machines/pump.ts';
import { createConditions, endOfTick } from './conditions.ts';
import type { QueueEnvironment } from './environment.ts';
import { Pending } from './pending.ts';
import { createWorkerPool, type Job, type Slot } from './worker-pool.ts';

/** The books behind the pump chart: which claims are held, and which writes are waiting. */
export interface Ledger extends PumpWork {
  /** The queue's counts at the last exchange. */
  readonly counts: Counts | undefined;
  /** Nothing is unwritten, and the last look found nothing more to start. */
  readonly isIdle: boolean;
  /** Those that have not ended. */
  jobs(): Job[];
  whenIdle(): Promise<void>;
  /** The same, with every worker free as well. */
  whenDrained(): Promise<void>;
  /** Resolves to the number of claims that went back to the queue. */
  recover(): Promise<number>;
  /** Asks for one round of claims, and resolves to the number of jobs that it started. */
  claimOnce(): Promise<number>;
}

export interface LedgerOptions {
  queue: Queue;
  environment: QueueEnvironment;
  worker: { name: string; policy: unknown };
  claim: ClaimRequest;
  blame?: SweepRequest['blame'];
  retention?: Retention & { pruneIntervalMs: number };
  /** The longest time between two looks at the queue, in milliseconds. Default: only when woken. */
  pollIntervalMs?: number;
  /** Claims only when `claimOnce` asks. */
  onDemand?: boolean;
  /** The queue has been looked at, or swept, so what was known of it may be out of date. */
  onLooked?(): void;
  onSwept?(): void;
  createJob: (claim: Claim, slot: Slot) => Job;
  /** A row has been set aside because it keeps killing the process. */
  onBlamed?(row: Row): void;
}

type PendingWrite = Pending<Write, boolean>;

interface Demand {
  resolve: (started: number) => void;
  reject: (error: unknown) => void;
}

const PROBE_CURSOR = 'hawser.probedAt';
/** Below this, a commit costs more than splitting its claims in two could win. */
const LEAST_STRIDE = 32;

export function createLedger(options: LedgerOptions): Ledger {
  const { queue, environment, claim: request, retention } = options;
  const conditions = createConditions();
  const pool = createWorkerPool({ createJob: options.createJob, write, onFreed: wake });
  /** Tokens to renew: from the claim until its last write has committed. */
  const held = new Set<string>();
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
  let isWoken = false;
  let isExchanging = false;

  function wake(): void {
    if (!isWoken) {
      isWoken = true;
      tell?.({ type: 'wake' });
    }
    conditions.check();
  }

  function write(token: string, settlement: Settlement): Promise<boolean> {
    if (!tell) return Promise.resolve(false);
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
    const batch = writing.map((pending) => pending.request);
    // Only an exchange clears the fault of one that failed, even if nothing is left to ask.
    const isNeeded = tell && (claim || batch.length > 0 || environment.storeFault);
    const call = isNeeded && queue.exchange({ now: environment.now(), writes: batch, claim });
    if (parked.length > 0) nextTurn(() => start(parked.splice(0)));
    if (!call) return { shortfall: 0, waitMs: undefined };

    const result = await watched(call, 'exchange');
    for (const [index, { request: made, resolve }] of writing.splice(0).entries()) {
      if (made.settlement.kind !== 'hold') held.delete(made.token);
      resolve(result.written[index]!);
    }
    ({ claims: claimed, counts } = result);
    for (const { token } of claimed) held.add(token);
    if (batch.length + claimed.length > 0) environment.wrote();
    environment.wrote(undefined, 'exchange');
    if (retention && isOverLimit(counts, retention)) tell?.({ type: 'overLimit' });

    const dueInMs = (result.nextDueAt ?? Infinity) - environment.now();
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

  /** A failed call shows in health. */
  async function watched<T>(call: Promise<T>, kind?: 'exchange'): Promise<T> {
    try {
      return await call;
    } catch (error) {
      environment.wrote({ error }, kind);
      throw error;
    }
  }

  async function recover(): Promise<number> {
    const { leaseMs } = request;
    const swept = await watched(
      queue.sweep({ now: environment.now(), tokens: [...held], leaseMs, blame: options.blame }),
    );
    for (const token of swept.lost) held.delete(token);
    pool.tell('lost', new Set(swept.lost));
    if (swept.recovered > 0)
      environment.report({ type: 'store.recovered', count: swept.recovered });
    for (const row of swept.failed) options.onBlamed?.(row);
    if (swept.recovered + swept.failed.length > 0) wake();
    if (environment.storeFault) await probe();
    options.onSwept?.();
    return swept.recovered;
  }

  /** Only a real write shows that the store works again, and an idle queue makes none by itself. */
  async function probe(): Promise<void> {
    const now = environment.now();
    const cursor = { key: PROBE_CURSOR, value: String(now) };
    await watched(queue.append({ now, entries: [{ cursor }] }));
    environment.wrote();
  }

  async function prune(): Promise<{ more: boolean }> {
    const { more, ...pruned } = await watched(
      queue.prune({ now: environment.now(), retention: retention! }),
    );
    if (pruned.completed + pruned.failed > 0)
      environment.report({ type: 'store.pruned', ...pruned });
    return { more };
  }

  /** Reached without a stop when the pump's parent goes away, so it saves what it can on the way out. */
  function close(): void {
    pool.abandonAll();
    giveClaimsBack();
    const last = writes.splice(0);
    tell = undefined;
    isWoken = isExchanging = false;
    for (const { resolve } of writing.splice(0)) resolve(false);
    for (const { resolve } of [...serving.splice(0), ...demands.splice(0)]) resolve(0);
    conditions.check();
    if (last.length === 0) return;
    const batch = last.map((pending) => pending.request);
    queue.exchange({ now: environment.now(), writes: batch }).then(
      ({ written }) => last.forEach(({ resolve }, index) => resolve(written[index]!)),
      () => last.forEach(({ resolve }) => resolve(false)),
    );
  }

  const isWritten = (): boolean => !isExchanging && writes.length === 0;
  const isIdle = (): boolean => !tell || (isWritten() && !isWoken && parked.length === 0);

  return {
    leaseMs: request.leaseMs,
    pruneIntervalMs: retention?.pruneIntervalMs,
    worker: { name: options.worker.name, input: { pool, policy: options.worker.policy } },
    wake,
    recover,
    async sweep() {
      await recover();
    },
    claimOnce() {
      if (!tell) return Promise.resolve(0);
      const started = new Promise<number>((resolve, reject) => demands.push({ resolve, reject }));
      wake();
      return started;
    },
    prune,
    exchange: (claiming) =>
      void exchange(claiming).then(
        (outcome) => tell?.({ type: 'exchanged', ...outcome }),
        keepWrites,
      ),
    attach(listener) {
      tell = listener;
      const unwatch = queue.watch(wake);
      return () => {
        unwatch();
        close();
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

function isOverLimit({ completed, failed }: Counts, retention: Retention): boolean {
  return completed > retention.completedMaxEntries || failed > retention.failedMaxEntries;
}
