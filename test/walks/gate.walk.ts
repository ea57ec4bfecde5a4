import { gateChart, type GatePorts } from '../../src/machines/gate.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<GatePorts>();
export const after = new Promise<void>(() => {});

export default defineWalk(gateChart, {
  samples: { input: ports, events: { open: [{}, { after }] } },
  invariants: {
    'held events wait for those of the account that is replaced': (graph) =>
      graph.never('admitHeld', { after: 'start predecessor', until: 'done predecessor' }),

    'a gate can always be shut, and then never opens': (graph) => {
      graph.everyStep(({ to }) => to.matches('shut'), { where: 'shut' });
      graph.never('admitHeld', { after: 'refuseHeld' });
    },
  },
});
