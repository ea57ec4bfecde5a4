import { upkeepChart, type UpkeepWork } from '../../src/machines/upkeep.ts';
import { defineWalk, inert } from './support/define.ts';

export const pruned = inert<UpkeepWork>({ leaseMs: 30, pruneIntervalMs: 100 });
export const keptForEver = inert<UpkeepWork>({ leaseMs: 30, pruneIntervalMs: undefined });

const error = new Error('The store is down.');

export default defineWalk(upkeepChart, {
  samples: {
    inputs: [pruned, keptForEver],
    outputs: { prune: [{ more: true }, { more: false }] },
    errors: { sweep: [error], prune: [error] },
  },
  invariants: {
    'a failed chore is tried again at its next turn': (graph) => {
      graph.everyStep('arm thirdOfLease', { where: 'error sweep' });
      graph.everyStep('arm pruneInterval', { where: 'error prune' });
    },

    'a renewal is always running or due, so nothing ends upkeep': (graph) =>
      graph.everyState(
        ({ timers, children }) => timers.includes('thirdOfLease') || children.includes('sweep'),
      ),

    'pruning goes one batch at a time': (graph) =>
      graph.never('start prune', { after: 'start prune', until: ['done prune', 'error prune'] }),

    'pruning never delays a renewal': (graph) => {
      graph.everyStep('start sweep', { where: 'after thirdOfLease' });
      graph.everyStep(({ effects }) => effects.every(({ name }) => /prune/.test(name)), {
        where: ['overLimit', 'done prune', 'error prune', 'after pruneInterval'],
      });
    },
  },
});
