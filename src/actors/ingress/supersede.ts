import { toRecord } from '../../core/ingress-queue.ts';
import type { Queue, Row } from '../../core/queue.ts';
import type { Delivery, InboxContext } from './delivery.ts';
import type { DrainSettings } from './settings.ts';

const PAGE = 100;
/** Every running delivery scans its lane, so larger payloads are read one at a time across all scans. */
const PAGE_BYTES = 256 * 1024;

/** Returns a function that asks `shouldSupersede` about each waiting event, once for each claim ahead of it. */
export function createSupersedeScan(
  queue: Queue,
  inbox: InboxContext,
  shouldSupersede: NonNullable<DrainSettings['shouldSupersedePending']>,
): (deliveries: Delivery[]) => Promise<void> {
  /** The last event considered for a delivery, the scan that is running, and whether another follows. */
  const scans = new WeakMap<Delivery, { after: string; done: Promise<void>; isQueued: boolean }>();
  let lastLargeRead: Promise<unknown> = Promise.resolve();

  async function consider(delivery: Delivery, row: Row | undefined): Promise<void> {
    if (row?.payload === undefined || !delivery.isUnsettled) return;
    if (await shouldSupersede(toRecord(row), delivery.event())) await delivery.supersede();
  }

  function considerLarge(delivery: Delivery, { id }: Row): Promise<void> {
    const done = lastLargeRead.then(async () => consider(delivery, await queue.find({ id })));
    // The scan that asked reports the error.
    lastLargeRead = done.catch(() => {});
    return done;
  }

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
        maxBytes: PAGE_BYTES,
      });
      for (const row of page) {
        if (!delivery.isUnsettled) return;
        state.after = row.id;
        await (row.payload === undefined ? considerLarge : consider)(delivery, row);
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
    inbox.countCall(1);
    return (state.done = state.done
      .then(() => scan(delivery))
      .catch((error: unknown) => inbox.environment.notifyError(error))
      .finally(() => inbox.countCall(-1)));
  }

  return async (deliveries) => {
    await Promise.all(deliveries.filter(({ claim }) => claim.lane !== undefined).map(rescan));
  };
}
