import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { postponeIfStoreFails } from '../postpone.ts';
import { readTurnProgress } from '../progress.ts';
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
  const found = await host.inbox
    .timers({ kind: 'timer', lane, names: [name], limit: 1 })
    .catch(postponeIfStoreFails(delivery));
  if (!found) return;
  // If an operator has retried this row, its timer has ended, and the name may be another's.
  const own = found.find((stored) => stored.id === id);
  const dueAt = own?.dueAt ?? host.now();
  const again = { ...event, key: host.nextKey() };
  const timers = own && [toCronChange('The timer', again, Math.max(dueAt, host.now()))];
  const named = { key: event.key, conversation, name, data };
  const occurrence = toOwnRow({ kind: 'timer', ...named, dueAt, rule: own?.rule });
  delivery.commitWith({ timers }, { ...occurrence, low: true });
}

/**
 * Whether an occurrence is to run. Its row is not its timer's, so the store leaves it in place when
 * that timer is cancelled or replaced from outside a turn.
 */
export async function isStillWanted(
  host: TurnHost,
  delivery: Delivery,
  { name, rule }: StoredEvents['timer'],
): Promise<boolean> {
  const { lane, progress } = delivery.claim;
  if (readTurnProgress(progress).wasSetAside) return true;
  const found = await host.inbox
    .timers({ kind: 'timer', lane, names: [name], limit: 1 })
    .catch(postponeIfStoreFails(delivery));
  return found?.[0]?.rule === rule;
}
