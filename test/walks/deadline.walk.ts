import { deadlineChart, type DeadlinePorts } from '../../src/machines/deadline.ts';
import { defineWalk, inert } from './support/define.ts';

export const limited = inert<DeadlinePorts>({ timeoutMs: 500 });
export const unlimited = inert<DeadlinePorts>({ timeoutMs: Infinity });

export default defineWalk(deadlineChart, {
  samples: { events: { begin: [{ ports: limited }, { ports: unlimited }] } },
  invariants: {
    'work is told once that it is too late or abandoned, and other work never is': (graph) =>
      graph.everyStep(
        (step) =>
          step.did('expire') === step.to.matches('expired') &&
          step.did('abandon') === step.to.matches('abandoned'),
      ),

    'an unlimited deadline sets no timer': (graph) =>
      graph.everyState((state) => state.context.ports !== unlimited || state.timers.length === 0),
  },
});
