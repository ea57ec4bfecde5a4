import type { MessageLimits } from '../../core/outbound.ts';
import { createEditPacer, type EditPacer } from './edit-pacer.ts';
import { createPacer, type Pacer } from './pacer.ts';

/** What one account knows of its platform's limits. All of it is in monotonic time. */
export interface Pacing {
  readonly pacer: Pacer;
  /** Only where the platform counts edits apart from posts. */
  readonly editPacer: EditPacer | undefined;
  /** When a rate limit on the whole account ends. */
  throttledUntil: number;
}

export function createPacing(limits: MessageLimits | undefined, monotonic: () => number): Pacing {
  return {
    pacer: createPacer(limits?.pace, monotonic),
    editPacer: limits?.editPace && createEditPacer(limits.editPace, monotonic),
    throttledUntil: -Infinity,
  };
}
