import { deliveryChart, type DeliveryJob } from '../../src/machines/delivery.ts';
import { defineWalk, inert } from './support/define.ts';

const job = inert<DeliveryJob>();
const pool = { offer() {}, jobOf: () => job };
const policy = { stallLimitMs: 100, maxAttempts: 2, baseMs: 1, maxMs: 9, deadLetterMinAgeMs: 50 };
export const limited = { pool, policy };
export const unlimited = { pool, policy: { ...policy, stallLimitMs: Infinity } };

const WRITES = ['complete', 'dismiss', 'retryLater', 'deadLetter', 'giveBack', 'giveBackUntilDue'];
const SIGNALS = ['signalStop', 'signalStall', 'signalSupersede', 'signalLoss'];

export default defineWalk(deliveryChart, {
  samples: {
    inputs: [limited, unlimited],
    events: {
      job: [{ attempts: 1 }],
      postpone: [{ waitMs: 20 }],
      failed: [
        { permanent: false, attempts: 1, ageMs: 99 },
        { permanent: false, attempts: 2, ageMs: 0 },
        { permanent: false, attempts: 2, ageMs: 99 },
        { permanent: true, attempts: 1, ageMs: 0 },
      ],
      // A stall's `failed` follows in the same turn of the event loop, before the store can answer.
      // A completion that is under way is answered with `committed` if its claim was lost.
      lost: (state) => (state.matches('stalled') || state.matches('committing') ? [] : [{}]),
    },
  },
  invariants: {
    'a job is settled at most once': (graph) => {
      graph.never(WRITES, { after: WRITES, until: 'run' });
      graph.everyStep(
        ({ effects }) => effects.filter(({ name }) => WRITES.includes(name)).length <= 1,
      );
    },

    'a job is settled, or its claim lost, before the next is taken': (graph) =>
      graph.never(['offerSelf', 'run'], {
        after: 'run',
        until: [...WRITES, 'tryToComplete', 'lost'],
      }),

    'a completion that may be refused is tried once, and only its failure settles the job again': (
      graph,
    ) => {
      graph.everyStep('returnedWithSql', { where: 'tryToComplete' });
      graph.never(
        (step) =>
          step.did('tryToComplete', ...SIGNALS) || (step.did(...WRITES) && step.name !== 'failed'),
        { after: 'tryToComplete', until: 'run' },
      );
    },

    'a job whose claim was lost writes nothing': (graph) => {
      graph.everyStep((step) => !step.did(...WRITES), { where: 'lost' });
      graph.never(WRITES, { after: 'lost', until: 'run' });
    },

    'an event is completed only when its handler returns or adopts it': (graph) =>
      graph.everyStep(['returned', 'adopt'], { where: 'complete' }),

    'the signal never fires after adoption': (graph) =>
      graph.never(SIGNALS, { after: 'complete', until: 'run' }),

    "after a stop's signal only adoption completes, and no attempt is charged": (graph) =>
      graph.never(
        (step) =>
          step.did('retryLater', 'deadLetter') || (step.did('complete') && step.name !== 'adopt'),
        {
          after: 'signalStop',
          until: 'run',
        },
      ),

    'a stalled handler can no longer complete its event': (graph) => {
      graph.everyStep('signalStall', { where: 'after stallLimit' });
      graph.never(['complete', 'dismiss'], { after: 'after stallLimit', until: 'run' });
    },

    'a stop frees the delivery without help from its handler': (graph) =>
      graph.alwaysReachable(['idle', 'stalled'], { using: ['abort', 'revoke'] }),
  },
});
