import { generationChart, type GenerationPorts } from '../../src/machines/generation.ts';
import { defineWalk, inert, timePasses } from './support/define.ts';

export const ports = inert<GenerationPorts>();

const FAILURES = ['error created', 'error connectShared', 'error connectExclusive', 'error open'];

export default defineWalk(generationChart, {
  samples: { input: ports },
  invariants: {
    'every endpoint is created before any connects, and opens only after connecting': (graph) => {
      graph.never('start connectShared', { until: 'done created' });
      graph.never('start open', { until: 'done connectExclusive' });
    },

    'rivals stop after the others have connected, and before their successors do': (graph) => {
      graph.never('start stopConflicting', { until: 'done connectShared' });
      graph.never('start connectExclusive', { until: 'done stopConflicting' });
    },

    'it ends ready only if nothing failed': (graph) => {
      graph.never(({ to }) => to.context.isReady, { after: [...FAILURES, 'timeOut'] });
      graph.never(({ to }) => to.context.isReady, { until: 'done open' });
    },

    'after a failure, endpoints close and then stop': (graph) => {
      graph.everyStep('start close', { where: [...FAILURES, 'timeOut'] });
      graph.never('start stop', { until: ['done close', 'after hookDeadline'] });
      graph.never(({ to }) => to.done, { after: 'start close', until: 'done stop' });
    },

    "it ends by deadlines, its own and its accounts'": (graph) =>
      graph.alwaysReachable((state) => state.done, {
        using: (step) =>
          ['done stopConflicting', 'done stop'].includes(step.name) || timePasses(step),
      }),
  },
});
