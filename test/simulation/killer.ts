/** Plays a few fixed seeds with a mutant in place of its chart, wherever the runtime uses that. */
import { createMachine, type AnyStateMachine } from 'xstate';
import { isMachine } from '../../src/charts/graph.ts';
import { createRuntime } from '../../src/index.ts';
import { sqliteStore } from '../../src/stores/sqlite/index.ts';
import { FAMILIES } from './seeds.ts';

const SEEDS = 20;

function machinesOfRuntime() {
  const store = sqliteStore({ path: ':memory:' });
  const { actor } = createRuntime({ store, adapters: [], onMessage() {} });
  const machines = new Set<AnyStateMachine>([actor.getSnapshot().machine]);
  for (const { implementations } of machines) {
    for (const logic of Object.values(implementations.actors)) {
      if (isMachine(logic)) machines.add(logic);
    }
  }
  return [...machines];
}

/** Rejects if a seed breaks a promise. */
export async function simulateWith(mutant: AnyStateMachine, chart: { machine: AnyStateMachine }) {
  // `provide` keeps the config, so this finds the chart under whatever leaves it was given.
  const users = machinesOfRuntime().filter(({ config }) => config === chart.machine.config);
  const originals = users.map((machine) => Object.assign({}, machine));
  // The runtime takes no chart as an option, so each machine is overwritten where it stands.
  for (const machine of users) {
    Object.assign(machine, createMachine(mutant.config as never, machine.implementations as never));
  }
  try {
    for (let seed = 1; seed <= SEEDS && users.length > 0; seed++) {
      const { violation } = await FAMILIES.messages.play(seed);
      if (violation) throw new Error(`Seed ${seed}: ${violation}`);
    }
  } finally {
    users.forEach((machine, index) => Object.assign(machine, originals[index]));
  }
}
