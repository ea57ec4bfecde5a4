/**
 * On a store that several hosts share, a lease stands between an account and its endpoint. It bids
 * for the account, and runs the endpoint only while this host holds it.
 *
 * Invariants:
 * - An endpoint that dials out runs only while the lease is held. One that listens runs throughout.
 * - While the lease is held, a timer runs that gives it up before another host can take it.
 * - The socket is closed before the lease is released, and sends in flight may end before a handover.
 * - A host without the lease keeps bidding, whatever fails, and within four seconds of a failure.
 * - An adapter's own socket opens only once, so after losing the lease its account is restarted.
 * - `stop` reaches `stopped` from every state in one step.
 */
import { assign, fromCallback, fromPromise, raise, sendTo, setup, type AnyActorRef } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { EndpointStatus, LinkStatus } from '../core/connection/report.ts';
import type { LeaseState } from '../core/store.ts';
import type { EndpointLogic } from './account.ts';
import type { EndpointChartInput } from './endpoint.ts';
import { STORE_RETRY_MAX_MS } from './shared/backoff.ts';
import { portsOf } from './shared/ports-of.ts';

export interface Bid {
  state: LeaseState;
  /** How long the lease may be relied on without another bid, in milliseconds. */
  safeMs: number;
  /** What is left of a rate limit that the last holder stored, in milliseconds. */
  throttleMs?: number;
}

export interface LeasePorts {
  readonly leaseMs: number;
  /** The endpoint accepts connections, and so runs on every host. */
  readonly listens: boolean;
  /** The adapter opens its own socket, in `start` or `open` hooks that run only once. */
  readonly ownsSocket: boolean;
  endpointInput(replyTo: AnyActorRef): EndpointChartInput;
  /** Calls `listener` when another host releases the lease. Returns a function that unsubscribes. */
  watch(listener: () => void): () => void;
  bid(): Promise<Bid>;
  renew(): Promise<Bid>;
  /** Starts sending. `hadGap`: events may have been missed while this host was not connected. */
  takeOver(throttleMs: number, hadGap: boolean): void;
  whenSendsEnded(): Promise<void>;
  /** Closes a socket that is the adapter's own, then releases the lease. */
  release(): Promise<void>;
}

export interface LeaseInput {
  name: string;
  replyTo: AnyActorRef;
  ports: LeasePorts;
}

export interface LeaseContext extends LeaseInput {
  safeMs: number;
  /** Another host has had the lease, or this one has released it. */
  wasAway: boolean;
}

export type LeaseEvent =
  | { type: 'start' | 'stop' | 'freed' | 'won' | 'outbid' | 'yielding' | 'lost' }
  | EndpointStatus
  | { type: 'endpoint.gap' };

const BIDS_PER_LEASE = 10;
const RENEWALS_PER_LEASE = 5;

const input = portsOf<LeasePorts>;
const replyTo = ({ context }: { context: LeaseContext }): AnyActorRef => context.replyTo;

function status({ name }: LeaseContext, state: LinkStatus['state']): LinkStatus {
  return { type: 'endpoint.state', name, state, retries: 0 };
}

function bidOf(event: unknown): Bid {
  return (event as { output: Bid }).output;
}

export const leaseChart = setup({
  types: {} as { context: LeaseContext; events: LeaseEvent; input: LeaseInput },
  actors: {
    /** The runtime provides the endpoint chart, bound to its ports. */
    endpoint: fromCallback(() => {}) as never as EndpointLogic,
    rivals: fromCallback<LeaseEvent, LeasePorts>((run) =>
      run.input.watch(() => run.sendBack({ type: 'freed' })),
    ),
    bid: fromPromise<Bid, LeasePorts>((run) => run.input.bid()),
    renew: fromPromise<Bid, LeasePorts>((run) => run.input.renew()),
    sendsEnded: fromPromise<void, LeasePorts>((run) => run.input.whenSendsEnded()),
    release: fromPromise<void, LeasePorts>((run) => run.input.release()),
  },
  guards: {
    listens: ({ context }) => context.ports.listens,
    dialsOut: ({ context }) => !context.ports.listens,
    ownsSocket: ({ context }) => context.ports.ownsSocket,
    isElsewhere: ({ event }) => bidOf(event).state === 'elsewhere',
    isSurplus: ({ event }) => bidOf(event).state === 'surplus',
  },
  actions: {
    noteBid: assign({ safeMs: ({ event }) => bidOf(event).safeMs }),
    noteAway: assign({ wasAway: true }),
    takeOver: ({ context: { ports, wasAway }, event }) =>
      ports.takeOver(bidOf(event).throttleMs ?? 0, wasAway && !ports.listens),
    retireAccount: sendTo(replyTo, { type: 'retire' }),
    raiseWon: raise({ type: 'won' }),
    raiseOutbid: raise({ type: 'outbid' }),
    raiseYielding: raise({ type: 'yielding' }),
    raiseLost: raise({ type: 'lost' }),
    relay: sendTo(replyTo, ({ event }) => event),
    announceStandby: sendTo(replyTo, ({ context }) => status(context, 'standby')),
    announceStopped: sendTo(replyTo, ({ context }) => status(context, 'stopped')),
  },
  delays: {
    nextBid: ({ context }) => clampDelay(context.ports.leaseMs / BIDS_PER_LEASE),
    renewal: ({ context }) => clampDelay(context.ports.leaseMs / RENEWALS_PER_LEASE),
    storeRetry: ({ context }) =>
      Math.min(context.ports.leaseMs / BIDS_PER_LEASE, STORE_RETRY_MAX_MS),
    leaseEnd: ({ context }) => clampDelay(context.safeMs),
  },
}).createMachine({
  id: 'lease',
  context: (start) => ({ ...start.input, safeMs: 0, wasAway: false }),
  initial: 'idle',
  states: {
    idle: { on: { start: 'started', stop: 'stopped' } },
    started: {
      invoke: { id: 'rivals', src: 'rivals', input },
      on: { stop: 'stopped' },
      type: 'parallel',
      states: {
        tenure: {
          initial: 'bidding',
          states: {
            bidding: {
              invoke: {
                id: 'bid',
                src: 'bid',
                input,
                onDone: [
                  { guard: 'isElsewhere', target: 'waiting', actions: ['noteAway', 'raiseOutbid'] },
                  { target: 'holding', actions: ['noteBid', 'takeOver', 'raiseWon'] },
                ],
                onError: { target: 'unreachable', actions: 'raiseOutbid' },
              },
            },
            waiting: {
              after: { nextBid: 'bidding' },
              on: { freed: 'bidding' },
            },
            unreachable: {
              after: { storeRetry: 'bidding' },
            },
            holding: {
              id: 'holding',
              after: { leaseEnd: 'releasing' },
              initial: 'fresh',
              states: {
                fresh: { after: { renewal: 'renewing' } },
                renewing: {
                  invoke: {
                    id: 'renew',
                    src: 'renew',
                    input,
                    onDone: [
                      { guard: 'isElsewhere', target: '#releasing' },
                      { guard: 'isSurplus', target: 'handingOver' },
                      { target: '#holding', reenter: true, actions: 'noteBid' },
                    ],
                    onError: 'unrenewed',
                  },
                },
                unrenewed: { after: { storeRetry: 'renewing' } },
                handingOver: {
                  entry: 'raiseYielding',
                  invoke: { id: 'sendsEnded', src: 'sendsEnded', input, onDone: '#releasing' },
                },
              },
            },
            releasing: {
              id: 'releasing',
              entry: ['noteAway', 'raiseLost'],
              invoke: {
                id: 'release',
                src: 'release',
                input,
                onDone: [{ guard: 'ownsSocket', target: 'retiring' }, { target: 'waiting' }],
                onError: [{ guard: 'ownsSocket', target: 'retiring' }, { target: 'unreachable' }],
              },
            },
            // An account ignores `retire` while it is staged, so the request is repeated.
            retiring: {
              after: { nextBid: { target: 'retiring', reenter: true, actions: 'retireAccount' } },
            },
          },
        },
        link: {
          initial: 'undecided',
          states: {
            undecided: {
              always: { guard: 'listens', target: 'running' },
              on: { won: 'running', outbid: { target: 'standby', actions: 'announceStandby' } },
            },
            standby: { on: { won: 'running' } },
            running: {
              invoke: {
                id: 'endpoint',
                src: 'endpoint',
                input: ({ context, self }) => context.ports.endpointInput(self),
              },
              on: { lost: { guard: 'dialsOut', target: 'standby', actions: 'announceStandby' } },
              initial: 'serving',
              states: {
                serving: {
                  on: {
                    'endpoint.state': { actions: 'relay' },
                    'endpoint.gap': { actions: 'relay' },
                    // The sender takes this as a link that is down, and starts nothing more.
                    yielding: {
                      guard: 'dialsOut',
                      target: 'lingering',
                      actions: 'announceStandby',
                    },
                  },
                },
                lingering: {},
              },
            },
          },
        },
      },
    },
    stopped: { entry: 'announceStopped' },
  },
});
