import type { AnyStateMachine } from 'xstate';
import { simulateWith } from '../simulation/killer.ts';
import type { Chart } from '../walks/support/charts.ts';

/** A check that knows nothing of the mutant. It throws, or rejects, to kill it. */
export interface Killer {
  name: string;
  check(mutant: AnyStateMachine, chart: Chart): void | Promise<void>;
}

/**
 * Checks tried last, on the mutants that the scenarios and invariants let through.
 * Each must pass on the unchanged chart.
 */
export const lastKillers: Killer[] = [{ name: 'simulation', check: simulateWith }];
