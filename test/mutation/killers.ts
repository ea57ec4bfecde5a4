import type { AnyStateMachine } from 'xstate';
import type { Chart } from '../walks/support/charts.ts';

/** A check that knows nothing of the mutant. It throws, or rejects, to kill it. */
export interface Killer {
  name: string;
  check(mutant: AnyStateMachine, chart: Chart): void | Promise<void>;
}

/**
 * Checks tried last, on the mutants that the scenarios and invariants let through. One that runs
 * the whole runtime on a few fixed seeds belongs here. Each must pass on the unchanged chart.
 */
export const lastKillers: Killer[] = [];
