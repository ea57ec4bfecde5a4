import type { AnyStateMachine } from 'xstate';
import { codeOf, messageOf } from '../../src/core/errors.ts';
import { toExploration } from '../../src/testing/walker/explore.ts';
import { buildSpace } from '../../src/testing/walker/space.ts';
import type { Chart } from '../walks/support/charts.ts';
import type { ChartWalk } from '../walks/support/define.ts';
import type { Killer } from './killers.ts';
import { mutantsOf, type Mutant } from './mutants.ts';

export interface MutationSetup {
  /** Why a mutant cannot be told from the chart, by the mutant's id. */
  equivalents?: Record<string, string>;
  /** Faults made by hand, for invariants that only an added transition or action can break. */
  faults?: Mutant[];
  lastKillers?: Killer[];
}

export interface MutationResult {
  mutants: number;
  killed: number;
  equivalent: string[];
  survivors: string[];
  /** Recorded as equivalent, but killed or no longer made. */
  stale: string[];
  /** For each invariant, the first mutant or fault that broke it, if any did. */
  brokenBy: Map<string, string | undefined>;
}

/** A walk is never a killer: it is planned from the mutant, which always agrees with itself. */
export async function mutateChart(
  chart: Chart,
  setup: MutationSetup = {},
): Promise<MutationResult> {
  const { machine, scenarios, walk } = chart;
  const { equivalents = {}, faults = [], lastKillers = [] } = setup;
  if (!walk) throw new Error(`"${chart.name}" has no walk.`);
  const titles = Object.keys(walk.invariants);

  const original = toExploration(buildSpace(machine, walk.samples));
  for (const scenario of scenarios) scenario.check(machine);
  for (const check of Object.values(walk.invariants)) check(original);
  for (const killer of lastKillers) await killer.check(machine, chart);

  const limit = 4 * original.states.length + 100;
  const violations = (mutant: AnyStateMachine, among: string[]) =>
    brokenInvariants(walk, mutant, among, limit);

  async function isKilled(mutant: AnyStateMachine) {
    try {
      for (const scenario of scenarios) scenario.check(mutant);
    } catch {
      return true;
    }
    if (!violations(mutant, titles).next().done) return true;
    try {
      for (const killer of lastKillers) await killer.check(mutant, chart);
    } catch {
      return true;
    }
    return false;
  }

  const mutants = mutantsOf(machine);
  const alive: string[] = [];
  for (const mutant of mutants) if (!(await isKilled(build(mutant)))) alive.push(mutant.id);

  const brokenBy = new Map<string, string | undefined>(titles.map((title) => [title, undefined]));
  for (const mutant of [...faults, ...mutants]) {
    const unproven = titles.filter((title) => !brokenBy.get(title));
    if (unproven.length === 0) break;
    for (const title of violations(build(mutant), unproven)) brokenBy.set(title, mutant.id);
  }

  return {
    mutants: mutants.length,
    killed: mutants.length - alive.length,
    equivalent: alive.filter((id) => id in equivalents),
    survivors: alive.filter((id) => !(id in equivalents)),
    stale: Object.keys(equivalents).filter((id) => !alive.includes(id)),
    brokenBy,
  };
}

/** Only a violation counts: not a mutant that is too large, or that leaves a rule with no case. */
export function* brokenInvariants(
  walk: ChartWalk,
  mutant: AnyStateMachine,
  among: string[],
  limit: number,
) {
  let graph;
  try {
    graph = toExploration({ ...buildSpace(mutant, { ...walk.samples, limit }), failures: [] });
  } catch (error) {
    if (codeOf(error) === 'too_many_states') return;
    throw error;
  }
  for (const title of among) {
    try {
      walk.invariants[title]!(graph);
    } catch (error) {
      if (codeOf(error) === 'invariant_violated') yield title;
    }
  }
}

/** A mutant that cannot be built is a fault of this tool, and must not pass for a kill. */
function build(mutant: Mutant) {
  try {
    return mutant.create();
  } catch (cause) {
    throw new Error(`Could not build "${mutant.id}": ${messageOf(cause)}`, { cause });
  }
}
