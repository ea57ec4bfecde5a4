import { pollChart, type PollPorts } from '../../src/machines/poll.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<PollPorts>({});

export default defineWalk(pollChart, {
  samples: { inputs: [ports], outputs: { read: [250] } },
  invariants: {
    'one read is in flight, and a burst of new waits shares the next': (graph) => {
      graph.never('start read', { after: 'start read', until: ['done read', 'emptied'] });
      graph.everyStep((step) => !step.did('start read'), { where: 'added' });
    },

    'a new wait is never left to the longer delay of the old ones': (graph) => {
      graph.never('arm restTime', { after: 'added', until: 'start read' });
      graph.everyStep(
        ({ to }) => to.matches('polling.gathering') || to.matches('polling.reading'),
        {
          where: 'added',
        },
      );
    },

    'no timer runs while nobody is waiting': (graph) =>
      graph.everyStep(({ to }) => to.timers.length + to.children.length === 0, {
        where: 'emptied',
      }),
  },
});
