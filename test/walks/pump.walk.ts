import { pumpChart, type PumpPorts } from '../../src/machines/pump.ts';
import { defineWalk, inert, timePasses } from './support/define.ts';

const worker = { name: 'worker', input: inert<PumpPorts['worker']['input']>() };
export const ports = inert<PumpPorts>({ worker, onDemand: false, pollIntervalMs: Infinity });
export const polled = inert<PumpPorts>({ worker, onDemand: false, pollIntervalMs: 90 });
export const onDemand = inert<PumpPorts>({ worker, onDemand: true, pollIntervalMs: Infinity });

const STARTS = ['startJobs', 'deferJobs'];

const answer = (name) => (step) =>
  step.name === name && step.from.matches('running.store.exchanging');

export default defineWalk(pumpChart, {
  samples: {
    input: polled,
    events: {
      stop: [
        { stopLimits: { graceMs: 0, deadlineMs: 70 } },
        { stopLimits: { graceMs: 30, deadlineMs: 70 } },
      ],
      exchanged: ({ context }) => [
        { workersNeeded: 0, waitMs: undefined, triedToClaim: false, filledHalf: false },
        { workersNeeded: 0, waitMs: undefined, triedToClaim: true, filledHalf: false },
        { workersNeeded: 0, waitMs: undefined, triedToClaim: true, filledHalf: true },
        { workersNeeded: 1 - context.workers, waitMs: 40, triedToClaim: true, filledHalf: false },
      ],
    },
    distinguish: ({ isClaiming, isWoken, workers }) => ({ isClaiming, isWoken, workers }),
  },
  invariants: {
    "nothing is claimed before a dead owner's claims are recovered": (graph) =>
      graph.never('exchange', { until: 'done recover' }),

    'a job starts only while the gate is open': (graph) =>
      graph.everyStep(({ from }) => from.matches('running.gate.serving.open'), {
        where: STARTS,
      }),

    "an exchange's claims are started or given back before any more are made": (graph) =>
      graph.everyStep((step) => step.did(...STARTS) !== step.did('giveClaimsBack'), {
        where: answer('exchanged'),
      }),

    'a wake is never lost': (graph) =>
      graph.never(({ to }) => to.matches('running.store.resting'), {
        after: (step) => step.name === 'wake' && !step.did('exchange'),
        until: 'exchange',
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
      graph.never((step) => step.did(...STARTS) || step.to.context.isClaiming, { after: 'stop' }),

    'a stop ends by its deadlines alone': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => step.name === 'stop' || timePasses(step),
      }),
  },
});
