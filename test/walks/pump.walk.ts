import { pumpChart, type PumpPorts } from '../../src/machines/pump.ts';
import { defineWalk, inert, timePasses } from './support/define.ts';

export const ports = inert<PumpPorts>({ worker: { name: 'worker', input: inert() } });

const answer = (name) => (step) =>
  step.name === name && step.from.matches('running.store.exchanging');

export default defineWalk(pumpChart, {
  samples: {
    input: ports,
    events: {
      stop: [
        { stopLimits: { graceMs: 0, deadlineMs: 70 } },
        { stopLimits: { graceMs: 30, deadlineMs: 70 } },
      ],
      exchanged: ({ context }) => [
        { shortfall: 0, waitMs: undefined },
        { shortfall: 1 - context.workers, waitMs: 40 },
      ],
    },
    distinguish: ({ claiming, workers }) => ({ claiming, workers }),
  },
  invariants: {
    "nothing is claimed before a dead owner's claims are recovered": (graph) =>
      graph.never('exchange', { until: 'done recover' }),

    'a job starts only while the gate is open': (graph) =>
      graph.everyStep(({ from }) => from.matches('running.gate.serving.open'), {
        where: 'startJobs',
      }),

    "an exchange's claims are started or given back before any more are made": (graph) =>
      graph.everyStep((step) => step.did('startJobs') !== step.did('giveClaimsBack'), {
        where: answer('exchanged'),
      }),

    'one exchange is in flight, so no lane is claimed twice at once': (graph) =>
      graph.never('exchange', {
        after: 'exchange',
        until: ['exchanged', 'exchangeFailed'],
      }),

    'a failed exchange is tried until the store is back': (graph) => {
      graph.everyStep('arm exchangeRetry', { where: answer('exchangeFailed') });
      graph.everyStep('exchange', { where: 'after exchangeRetry' });
    },

    'a stop never reopens the gate': (graph) =>
      graph.never((step) => step.did('startJobs') || step.to.context.claiming, { after: 'stop' }),

    'a stop ends by its deadlines alone': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => step.name === 'stop' || timePasses(step),
      }),
  },
});
