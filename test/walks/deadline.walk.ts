import { deadlineChart, type DeadlineWork } from '../../src/machines/deadline.ts';
import { defineWalk, inert } from './support/define.ts';

export const limited = inert<DeadlineWork>({ timeoutMs: 500 });
export const unlimited = inert<DeadlineWork>({ timeoutMs: Infinity });

export default defineWalk(deadlineChart, {
  samples: { events: { begin: [{ work: limited }, { work: unlimited }] } },
  invariants: {
    'work is told once that it is too late or abandoned, and other work never is': (graph) =>
      graph.everyStep(
        (step) =>
          step.did('expire') === step.to.matches('expired') &&
          step.did('abandon') === step.to.matches('abandoned'),
      ),

    'an unlimited deadline sets no timer': (graph) =>
      graph.everyState((state) => state.context.work !== unlimited || state.timers.length === 0),
  },
});
