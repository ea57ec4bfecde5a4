import { toIngressClaim, toRecord } from '../../core/ingress-queue.ts';
import type { Queue } from '../../core/store.ts';
import type { Delivery, DeliveryHost } from './delivery.ts';
import type { DrainSettings } from './settings.ts';

const PAGE = 100;

/** Returns a function that puts each waiting event to the predicate, once for each claim ahead of it. */
export function createSuperseding(
  queue: Queue,
  host: DeliveryHost,
  approves: NonNullable<DrainSettings['shouldSupersedePending']>,
): (deliveries?: Iterable<Delivery>) => Promise<void> {
  const { environment } = host;
  /** The last event considered for a delivery, the scan that is running, and whether another follows. */
  const scans = new WeakMap<Delivery, { after: string; done: Promise<void>; isQueued: boolean }>();

  async function scan(delivery: Delivery): Promise<void> {
    const state = scans.get(delivery)!;
    const { claim } = delivery;
    state.isQueued = false;
    while (delivery.isUnsettled) {
      const page = await queue.list({
        state: 'unfinished',
        lane: claim.lane,
        after: state.after,
        limit: PAGE,
      });
      for (const row of page) {
        if (!delivery.isUnsettled) return;
        state.after = row.id;
        if (await approves(toRecord(row), toIngressClaim(claim, environment.now())))
          await delivery.supersede();
      }
      if (page.length < PAGE) return;
    }
  }

  function rescan(delivery: Delivery): Promise<void> {
    const state = scans.get(delivery) ?? {
      after: delivery.claim.id,
      done: Promise.resolve(),
      isQueued: false,
    };
    scans.set(delivery, state);
    if (state.isQueued) return state.done;
    state.isQueued = true;
    host.countCall(1);
    return (state.done = state.done
      .then(() => scan(delivery))
      .catch((error: unknown) => environment.complain(error))
      .finally(() => host.countCall(-1)));
  }

  return async (deliveries = host.unsettled()) => {
    await Promise.all([...deliveries].filter(({ claim }) => claim.lane !== undefined).map(rescan));
  };
}
