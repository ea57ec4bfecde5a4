import { previewChart, type PreviewPorts } from '../../src/machines/preview.ts';
import { defineWalk, inert } from './support/define.ts';

export const ports = inert<PreviewPorts>({ throttleMs: 10, timeoutMs: 100 });

export default defineWalk(previewChart, {
  samples: {
    inputs: [ports],
    events: {
      booked: [
        { waitMs: 20, isReserved: true },
        { waitMs: 20, isReserved: false },
        { waitMs: 0, isReserved: true },
      ],
    },
    outputs: { update: ['done', 'failed', 'refused'] },
    errors: { openDraft: [new Error('The draft was refused.')] },
    distinguish: ({ booking }) => booking,
  },
  invariants: {
    'one update is in flight at a time, after a pause and at a firm booking': (graph) => {
      graph.never('start update', { after: 'start update', until: ['done update', 'abortUpdate'] });
      graph.never('book', { after: 'start update', until: ['after throttle', 'flush'] });
      graph.everyStep(
        ({ name, from, event }) =>
          name === 'after pace'
            ? from.context.booking!.isReserved
            : event.isReserved && event.waitMs === 0,
        {
          where: 'start update',
        },
      );
    },

    'no update starts after a seal or a cancel': (graph) =>
      graph.never(['start update', 'start openDraft'], { after: ['seal', 'cancel'] }),

    'no update starts after one was refused for good': (graph) =>
      graph.never('start update', {
        after: ({ name, event }) => name === 'done update' && event.output === 'refused',
      }),

    'it is sealed only once its last update has ended or is past its deadline': (graph) =>
      graph.everyStep((step) => step.name === 'done lastUpdate' || step.did('abortUpdate'), {
        where: ({ from, to }) =>
          to.matches('finalizing.sealed') &&
          !from.matches('finalizing.sealed') &&
          !from.matches('idle'),
      }),
  },
});
