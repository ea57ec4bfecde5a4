import { presenceChart, type PresencePorts } from '../../src/machines/presence.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<PresencePorts>({ beatMs: 10_000 });

export default defineWalk(presenceChart, {
  samples: { inputs: [ports], errors: { post: [new Error('The disk is full.')] } },
  invariants: {
    'nothing is posted unless the store is held': (graph) => {
      graph.never('start post', { after: 'init', until: 'held' });
      graph.never('start post', { after: 'released', until: 'held' });
    },

    'one post is in flight, and a burst of changes shares the next': (graph) => {
      graph.never('start post', {
        after: 'start post',
        until: ['done post', 'error post', 'released'],
      });
      graph.everyStep((step) => !step.did('start post'), { where: 'changed' });
    },

    'a change is never left waiting for the beat': (graph) => {
      graph.never('arm beat', { after: 'changed', until: 'start post' });
      graph.everyStep(({ to }) => !to.timers.includes('beat'), { where: 'changed' });
    },

    'while the store is held a post is running or due': (graph) =>
      graph.everyState(
        (state) => state.matches('silent') || state.timers.length + state.children.length === 1,
      ),
  },
});
