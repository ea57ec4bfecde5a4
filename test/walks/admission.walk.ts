import { admissionChart, type AdmissionPorts } from '../../src/machines/admission.ts';
import { defineWalk, inert } from './support/define.ts';

export const eager = inert<AdmissionPorts>({ delaysMs: [0, 10, 20] });
export const delayed = inert<AdmissionPorts>({ delaysMs: [5] });

export default defineWalk(admissionChart, {
  samples: { inputs: [eager, delayed] },
  invariants: {
    'one batch is in flight': (graph) =>
      graph.never('append', {
        after: 'append',
        until: ['appended', 'appendFailed'],
      }),

    'a batch is committed or refused before the next is asked for': (graph) =>
      graph.never('endBatch', { after: 'append', until: ['appended', 'refuseBatch'] }),

    'callers are refused only when the last try has failed': (graph) =>
      graph.everyStep(
        ({ name, from: { context } }) =>
          name === 'appendFailed' && context.failures + 1 === context.ports.delaysMs.length,
        { where: 'refuseBatch' },
      ),

    'failures alone end a batch, so no caller waits for ever': (graph) =>
      graph.alwaysReachable('idle', { using: ['appendFailed', 'after tryDelay'] }),
  },
});
