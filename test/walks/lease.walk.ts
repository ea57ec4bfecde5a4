import { leaseChart, type LeasePorts } from '../../src/machines/lease.ts';
import { defineWalk, inert, listener } from './support/define.ts';

const inputFor = (listens: boolean, ownsSocket = false) => ({
  name: 'a',
  replyTo: listener,
  ports: inert<LeasePorts>({ leaseMs: 1000, listens, ownsSocket }),
});
export const dialing = inputFor(false);
export const listening = inputFor(true);
export const owning = inputFor(false, true);

const bids = (['held', 'surplus', 'elsewhere'] as const).map((state) => ({ state, safeMs: 900 }));
const errors = [new Error('The database is down.')];
const HOLDING = 'started.tenure.holding';

export default defineWalk(leaseChart, {
  samples: {
    inputs: [dialing, listening, owning],
    events: {
      'endpoint.state': [{ name: 'a', state: 'open', retries: 0 }],
      // The chart raises these itself.
      won: [],
      outbid: [],
      yielding: [],
      lost: [],
    },
    outputs: { bid: bids, renew: bids },
    errors: { bid: errors, renew: errors, release: errors },
  },
  invariants: {
    'an endpoint that dials out runs only under the lease, and one that listens throughout': (
      graph,
    ) =>
      graph.everyState(
        (state) =>
          state.children.includes('endpoint') ===
          (state.snapshot.context.ports.listens || state.matches(HOLDING)),
        { where: 'started' },
      ),

    'a held lease is always about to be given up, and only a renewal puts that off': (graph) => {
      graph.everyState(({ timers }) => timers.includes('leaseEnd'), { where: HOLDING });
      graph.everyStep(['done bid', 'done renew'], { where: 'arm leaseEnd' });
      graph.everyStep('start release', { where: 'after leaseEnd' });
    },

    'the socket is closed by the release, and a handover first waits for sends': (graph) => {
      graph.everyState(
        ({ children, snapshot }) =>
          snapshot.context.ports.listens || !children.includes('endpoint'),
        { where: 'started.tenure.releasing' },
      );
      graph.never('start release', {
        after: 'start sendsEnded',
        until: ['done sendsEnded', 'after leaseEnd'],
      });
    },

    'a host without the lease keeps bidding': (graph) =>
      graph.everyState(
        (state) =>
          state.matches(HOLDING) ||
          state.timers.includes('nextBid') ||
          state.timers.includes('storeRetry') ||
          state.children.some((child) => child === 'bid' || child === 'release'),
        { where: 'started' },
      ),

    "an adapter's own socket is never opened again": (graph) =>
      graph.never((step) => step.did('start bid') && step.to.snapshot.context.ports.ownsSocket, {
        after: 'start release',
      }),

    'a stop takes one step': (graph) =>
      graph.everyStep(({ to }) => to.matches('stopped'), { where: 'stop' }),
  },
});
