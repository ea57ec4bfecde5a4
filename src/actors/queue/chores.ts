import type { Counts, Queue, Retention, Row, SweepRequest, Swept } from '../../core/queue.ts';
import type { UpkeepPorts } from '../../machines/upkeep.ts';
import type { QueueEnvironment } from './environment.ts';

/** Performs the upkeep chart's actions: sweeps, prunes, and the watch for stalls. */
export interface Chores extends UpkeepPorts {
  /** Sweeps, and resolves to the number of claims that went back to the queue. */
  recover(): Promise<number>;
}

export interface ChoresOptions {
  queue: Queue;
  environment: QueueEnvironment;
  leaseMs: number;
  blame?: SweepRequest['blame'];
  retention?: Retention & { pruneIntervalMs: number };
  /** The claims to renew: each row's id, by its token. */
  held: ReadonlyMap<string, string>;
  /** Hears what a sweep found, before anything is reported. */
  onFound(swept: Swept): void;
  onCounted(counts: Counts): void;
  /** A sweep has ended, so what was known of the queue may be out of date. */
  onSwept?(): void;
  /** A row has been set aside because it keeps killing the process. */
  onBlamed?(row: Row): void;
}

const PROBE_CURSOR = 'hawser.probedAt';

/** Makes a failed call show in health. */
export async function watched<T>(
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

export function createChores(options: ChoresOptions): Chores {
  const { queue, environment, leaseMs, blame, retention, held } = options;
  const { clockSteps } = environment;
  let pulseAt: number | undefined;
  /** The ids of the rows that were running in a stall, until the next sweep tells the store. */
  let stalled: string[] | undefined;

  function pulse(): void {
    if (!queue.isShared || !blame) return;
    const before = pulseAt;
    pulseAt = environment.monotonic();
    const stalledMs = pulseAt - (before ?? pulseAt);
    if (stalledMs <= leaseMs) return;
    stalled = [...held.values()];
    environment.report({ type: 'store.stalled', stalledMs, leaseMs, ids: stalled });
  }

  async function recover(): Promise<number> {
    pulse();
    const request = { tokens: [...held.keys()], leaseMs, blame, stalled };
    stalled = undefined;
    const call = clockSteps.call((time) => queue.sweep({ ...time, ...request }));
    const swept = await watched(environment, call).finally(pulse);
    options.onCounted(swept.counts);
    options.onFound(swept);
    if (swept.recovered > 0)
      environment.report({ type: 'store.recovered', count: swept.recovered });
    for (const row of swept.failed) options.onBlamed?.(row);
    if (environment.storeFault) await probe();
    options.onSwept?.();
    return swept.recovered;
  }

  /** Only a real write shows that the store works again, and an idle queue makes none by itself. */
  async function probe(): Promise<void> {
    const now = environment.now();
    const cursor = { key: PROBE_CURSOR, value: String(now) };
    await watched(environment, queue.append({ now, entries: [{ cursor }] }));
    environment.noteWrite();
  }

  async function prune(): Promise<{ more: boolean }> {
    const call = clockSteps.call((time) => queue.prune({ ...time, retention: retention! }));
    const { more, ...pruned } = await watched(environment, call);
    if (pruned.failed > 0) options.onCounted(await watched(environment, queue.count({})));
    if (pruned.completed + pruned.failed > 0)
      environment.report({ type: 'store.pruned', ...pruned });
    return { more };
  }

  return {
    leaseMs,
    pruneIntervalMs: retention?.pruneIntervalMs,
    pulse,
    recover,
    prune,
    async sweep() {
      await recover();
    },
  };
}
