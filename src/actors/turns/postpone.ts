import { codeOf } from '../../core/errors.ts';
import type { Delivery } from '../ingress/delivery.ts';

const RETRY_MS = 1000;

/**
 * For a read that only decides which event a row gives. If the store fails it, the row goes back
 * with no attempt spent, since setting the row aside would lose an answer or end a repeating timer.
 */
export function postponeIfStoreFails(delivery: Delivery): (error: unknown) => undefined {
  return (error) => {
    if (!codeOf(error)?.startsWith('store_')) throw error;
    delivery.postpone(RETRY_MS);
    return undefined;
  };
}
