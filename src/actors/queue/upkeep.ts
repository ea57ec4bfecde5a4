import type { Counts, Queue, Row, SweepRequest, SweepResult } from '../../core/queue.ts';
import type { UpkeepPorts } from '../../machines/upkeep.ts';
import type { QueueEnvironment } from './environment.ts';
import type { RetentionSettings } from './settings.ts';

/** Performs the upkeep chart's actions: sweeps, prunes, and the check for stalls. */
export interface Upkeep extends UpkeepPorts {
  /** Resolves to the number of claims that went back to the queue. */
  sweep(): Promise<number>;
}

export interface UpkeepOptions {
  queue: Queue;
  environment: QueueEnvironment;
  /** When a row that keeps crashing the process is set aside. Default: never. */
  crashLimits?: SweepRequest['blame'];
  retention?: RetentionSettings;
  /** Called after each sweep, since rows may have changed. */
  onSwept?(): void;
  /** A row has been set aside because it keeps crashing the process. */
  onCrashLimit?(row: Row): void;
}

/** What upkeep needs from the pump whose claims it renews. */
interface ClaimOwner {
  leaseMs: number;
  /** Row ids by token. */
  held: ReadonlyMap<string, string>;
  /** Called before anything is reported. */
  onSweepResult(swept: SweepResult): void;
  onCounted(counts: Counts): void;
}

const PROBE_CURSOR = 'hawser.probedAt';

/** Awaits a call to the store, and records its failure so that the health status shows it. */
export async function noteIfFails<T>(
  environment: QueueEnvironment,
  call: Promise<T>,
  kind?: 'exchange',
): Promise<T> {
  try {
    return await call;
  } catch (error) {
    environment.noteWrite({ error }, kind);
    throw error;
  }
}

export function createUpkeep(options: UpkeepOptions, owner: ClaimOwner): Upkeep {
  const { queue, environment, crashLimits, retention } = options;
  const { leaseMs, held } = owner;
  const { clockSteps } = environment;
  let checkedAt: number | undefined;
  /** The ids of the rows that were running in a stall, until the next sweep passes them to the store. */
  let stalled: string[] | undefined;

  function checkForStall(): void {
    if (!queue.isShared || !crashLimits) return;
    const before = checkedAt;
    checkedAt = environment.monotonic();
    const stalledMs = checkedAt - (before ?? checkedAt);
    if (stalledMs <= leaseMs) return;
    stalled = [...held.values()];
    environment.report({ type: 'store.stalled', stalledMs, leaseMs, ids: stalled });
  }

  async function sweep(): Promise<number> {
    checkForStall();
    const request = { tokens: [...held.keys()], leaseMs, blame: crashLimits, stalled };
    stalled = undefined;
    const call = clockSteps.call((time) => queue.sweep({ ...time, ...request }));
    const swept = await noteIfFails(environment, call).finally(checkForStall);
    owner.onCounted(swept.counts);
    owner.onSweepResult(swept);
    if (swept.recovered > 0)
      environment.report({ type: 'store.recovered', count: swept.recovered });
    for (const row of swept.failed) options.onCrashLimit?.(row);
    if (environment.storeFault) await probe();
    options.onSwept?.();
    return swept.recovered;
  }

  /** Only a real write shows that the store works again, and an idle queue makes none by itself. */
  async function probe(): Promise<void> {
    const now = environment.now();
    const cursor = { key: PROBE_CURSOR, value: String(now) };
    await noteIfFails(environment, queue.append({ now, entries: [{ cursor }] }));
    environment.noteWrite();
  }

  async function prune(): Promise<{ more: boolean }> {
    const call = clockSteps.call((time) => queue.prune({ ...time, retention: retention! }));
    const { more, ...pruned } = await noteIfFails(environment, call);
    if (pruned.failed > 0) owner.onCounted(await noteIfFails(environment, queue.count({})));
    if (pruned.completed + pruned.failed > 0)
      environment.report({ type: 'store.pruned', ...pruned });
    return { more };
  }

  const pruneIntervalMs = retention?.pruneIntervalMs;
  return { leaseMs, pruneIntervalMs, checkForStall, sweep, prune };
}
