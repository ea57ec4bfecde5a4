import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { toOwnRow, type StoredEvents } from '../stored-event.ts';
import { toCronChange } from './when.ts';

/**
 * A repeating timer has come due. It is set again in the commit that stores this occurrence, so it
 * goes on whatever becomes of the occurrence's turn.
 */
export async function handleCron(
  host: TurnHost,
  delivery: Delivery,
  event: StoredEvents['cron'],
): Promise<void> {
  const { id, lane } = delivery.claim;
  const { conversation, name, data } = event;
  // Its time is not in its payload, since it may have kept that of the timer that it replaced.
  const [stored] = await host.inbox.timers({ kind: 'timer', lane, names: [name], limit: 1 });
  if (stored && stored.id !== id) return;
  const dueAt = stored?.dueAt ?? host.now();
  const again = { ...event, key: host.nextKey() };
  const occurrence = toOwnRow({ kind: 'timer', key: event.key, conversation, name, data, dueAt });
  delivery.commitWith(
    { timers: [toCronChange('The timer', again, Math.max(dueAt, host.now()))] },
    { ...occurrence, low: true },
  );
}
