import { isDeepStrictEqual } from 'node:util';
import type { MessageLimits } from '../../core/outbound.ts';
import { createPacer, type Pacer } from '../sender/pacer.ts';

/** A platform's pace belongs to the endpoint, so its accounts share a pacer across reloads and restarts. */
export interface Pacers {
  /** Only a different pace starts afresh. */
  of(endpoint: string, pace: MessageLimits['pace']): Pacer;
  forget(endpoint: string): void;
}

export function createPacers(now: () => number): Pacers {
  const kept = new Map<string, { pace: MessageLimits['pace']; pacer: Pacer }>();
  return {
    of(endpoint, pace) {
      const known = kept.get(endpoint);
      if (known && isDeepStrictEqual(known.pace, pace)) return known.pacer;
      const pacer = createPacer(pace, now);
      kept.set(endpoint, { pace, pacer });
      return pacer;
    },
    forget: (endpoint) => void kept.delete(endpoint),
  };
}
