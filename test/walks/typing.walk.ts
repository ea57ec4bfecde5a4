import { typingChart, type TypingPorts } from '../../src/machines/typing.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<TypingPorts>({});

export default defineWalk(typingChart, {
  samples: { input: ports },
  invariants: {
    'the indicator is asked for only while it is to be shown': (graph) =>
      graph.everyStep((step) => !step.did('ask') || step.to.matches('showing')),

    'a timer runs only while it is shown': (graph) =>
      graph.everyState((state) => (state.timers.length === 1) === state.matches('showing')),
  },
});
