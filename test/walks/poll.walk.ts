import { pollChart, type PollPorts } from '../../src/machines/poll.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<PollPorts>({});

export default defineWalk(pollChart, {
  samples: { inputs: [ports], outputs: { read: [250, undefined] } },
  invariants: {
    'one read is in flight, and a burst of new waits shares the next': (graph) => {
      graph.never('start read', { after: 'start read', until: 'done read' });
      graph.everyStep((step) => !step.did('start read'), { where: 'added' });
    },

    'a new wait is never left to the longer delay of the old ones': (graph) => {
      graph.never('arm restTime', { after: 'added', until: 'start read' });
      graph.everyStep(({ to }) => to.matches('gathering') || to.matches('reading'), {
        where: 'added',
      });
    },

    'no timer runs once a read has found that nobody is waiting': (graph) =>
      graph.everyStep(({ to }) => to.timers.length === 0, {
        where: ({ name, event, from }) =>
          name.startsWith('done read') && event.output === undefined && !from.context.hasNew,
      }),
  },
});
