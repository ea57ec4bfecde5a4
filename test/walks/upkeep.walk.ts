import { upkeepChart, type UpkeepPorts } from '../../src/machines/upkeep.ts';
import { defineWalk, inert } from './support/define.ts';

export const pruned = inert<UpkeepPorts>({ leaseMs: 30, pruneIntervalMs: 100 });
export const keptForEver = inert<UpkeepPorts>({ leaseMs: 30, pruneIntervalMs: undefined });

const error = new Error('The store is down.');

export default defineWalk(upkeepChart, {
  samples: {
    inputs: [pruned, keptForEver],
    outputs: { prune: [{ more: true }, { more: false }] },
    errors: { sweep: [error], prune: [error] },
  },
  invariants: {
    'a failed sweep or prune is tried again within four seconds': (graph) => {
      graph.everyStep('arm sweepRetry', { where: 'error sweep' });
      graph.everyStep('arm pruneRetry', { where: 'error prune' });
    },

    'a renewal or a stall check is always due, so nothing ends upkeep': (graph) =>
      graph.everyState(
        ({ timers }) => timers.includes('thirdOfLease') || timers.includes('sweepRetry'),
      ),

    'pruning goes one batch at a time': (graph) =>
      graph.never('start prune', { after: 'start prune', until: ['done prune', 'error prune'] }),

    'pruning never delays a renewal': (graph) => {
      graph.everyStep('start sweep', {
        where: ({ name, from }) =>
          /^after (thirdOfLease|sweepRetry)/.test(name) && !from.matches('leases.sweeping'),
      });
      graph.everyStep(({ effects }) => effects.every(({ name }) => /prune/.test(name)), {
        where: [
          'overLimit',
          'done prune',
          'error prune',
          'after pruneInterval',
          'after pruneRetry',
        ],
      });
    },
  },
});
