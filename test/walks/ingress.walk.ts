import { ingressChart, type IngressPorts } from '../../src/machines/ingress.ts';
import { defineWalk, inert, listener, timePasses } from './support/define.ts';

const stopLimits = { graceMs: 0, deadlineMs: 70 };
export const automatic = inert<IngressPorts>({ autoStart: true, stopLimits, replyTo: undefined });
export const manual = inert<IngressPorts>({ autoStart: false, stopLimits, replyTo: listener });

export default defineWalk(ingressChart, {
  samples: {
    inputs: [automatic, manual],
    events: {
      admit: [{ id: 'a', payload: 1 }],
      report: [{ report: { type: 'ingress.drained' } }],
    },
  },
  invariants: {
    'each state has one tag beside open, from which it is restored': (graph) =>
      graph.everyState(({ snapshot }) => snapshot.tags.size === (snapshot.hasTag('open') ? 2 : 1)),

    'admission runs from the first state to the last': (graph) => {
      graph.everyState(({ done, children }) => done || children.includes('admission'));
      graph.everyStep(({ effects }) => effects[0]?.name === 'admit', { where: 'admit' });
    },

    'nothing is delivered after drain or stop': (graph) => {
      graph.never(['send resume', 'start pump'], { after: ['drain', 'stop'] });
      graph.everyStep('send stop', {
        where: ({ name, from }) =>
          ['drain', 'stop'].includes(name) && from.matches('delivering.serving'),
      });
    },

    'it ends only once the pump has ended': (graph) =>
      graph.never(({ to }) => to.matches('drained', 'closing', 'stopped'), {
        after: 'start pump',
        until: 'done pump',
      }),

    'it ends only once the last appends have settled, or at their deadline': (graph) =>
      graph.everyStep(['done lastAppends', 'after flushDeadline'], { where: ({ to }) => to.done }),

    'a stop can finish from every state, once the pump has': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => ['stop', 'done pump'].includes(step.name) || timePasses(step),
      }),
  },
});
