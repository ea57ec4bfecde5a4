import { isDeepStrictEqual } from 'node:util';
import type { MessageLimits } from '../../core/outbound.ts';
import { createPacing, type Pacing } from '../sender/pacing.ts';

/** A platform's pace belongs to the endpoint, so its accounts share pacers across reloads and restarts. */
export interface Pacers {
  /** Only a different pace starts afresh. */
  of(endpoint: string, limits: MessageLimits | undefined): Pacing;
  forget(endpoint: string): void;
}

export function createPacers(monotonic: () => number): Pacers {
  const kept = new Map<string, { paces: unknown; pacing: Pacing }>();
  return {
    of(endpoint, limits) {
      const paces = [limits?.pace, limits?.editPace];
      const known = kept.get(endpoint);
      if (known && isDeepStrictEqual(known.paces, paces)) return known.pacing;
      const pacing = createPacing(limits, monotonic);
      kept.set(endpoint, { paces, pacing });
      return pacing;
    },
    forget: (endpoint) => void kept.delete(endpoint),
  };
}
