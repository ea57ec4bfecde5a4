import { senderChart, type SenderPorts } from '../../src/machines/sender.ts';
import { defineWalk, inert, listener, timePasses } from './support/define.ts';

const common = { flushMs: 60, stopLimits: { graceMs: 0, deadlineMs: 70 } };
export const online = inert<SenderPorts>({ ...common, online: true, replyTo: undefined });
export const offline = inert<SenderPorts>({ ...common, online: false, replyTo: listener });

export default defineWalk(senderChart, {
  samples: {
    inputs: [online, offline],
    events: { report: [{ report: { type: 'news' } as never }], throttle: [{ waitMs: 30 }] },
    outputs: { storedThrottle: [0, 30] },
  },
  invariants: {
    'each state has one tag': (graph) =>
      graph.everyState(({ snapshot }) => snapshot.tags.size === 1),

    'the pump runs only in ready and draining': (graph) => {
      graph.everyStep(({ to }) => to.matches('sending.open'), { where: 'send resume' });
      graph.everyStep('send pause', {
        where: ({ from, to }) => from.matches('sending.open') && !to.matches('sending.open'),
      });
    },

    'nothing is claimed while offline': (graph) => {
      graph.everyState(({ context }) => context.online, { where: 'sending.open' });
      graph.never(({ to }) => to.matches('sending.open'), { after: 'link.down', until: 'link.up' });
    },

    'a throttle is waited out': (graph) => {
      graph.everyStep(({ to }) => !to.matches('sending.open'), { where: 'throttle' });
      graph.never('send resume', { after: 'arm throttleTime', until: 'after throttleTime' });
    },

    'a throttle that an earlier process stored is read, and waited out, before anything is sent': (
      graph,
    ) => {
      graph.never('send resume', { until: 'done storedThrottle' });
      graph.everyStep('arm throttleTime', { where: ({ event }) => event.output > 0 });
    },

    'intents are stored in every state': (graph) => {
      graph.everyState(({ done, children }) => done || children.includes('admission'));
      graph.everyStep('enqueue', { where: 'send' });
    },

    'a stop never resumes the pump': (graph) => graph.never('send resume', { after: 'stop' }),

    'a stop can finish from every state, once the pump has': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => ['stop', 'done pump'].includes(step.name) || timePasses(step),
      }),
  },
});
