import { createClockSteps, type ClockSteps } from '../../core/clock-steps.ts';
import type { QueueEnvironment } from './environment.ts';

const known = new WeakMap<QueueEnvironment, ClockSteps>();

/** A queue's admission and its pump share these, so that whichever writes first tells the store. */
export function clockStepsOf(environment: QueueEnvironment): ClockSteps {
  const steps = known.get(environment) ?? createClockSteps(environment);
  known.set(environment, steps);
  return steps;
}
