/**
 * An account is one configured endpoint with its inbox and outbox. It routes events among the
 * three, and stops them in order. One that is new in its generation is staged until the commit.
 *
 * Invariants:
 * - A staged account claims nothing: it has no sender, and its inbox delivers nothing.
 * - While it serves, the sender is notified of every change of the link, so it sends only while the
 *   endpoint is open. A retired account's sender is never told that the link is up.
 * - A stop finishes deliveries, then flushes the sender, then waits until nothing needs the socket,
 *   closes the socket, and only then settles the last appends. Every phase ends by a deadline.
 * - The adapter's `close` and `stop` hooks run on every way out once its endpoint has been created.
 */
import { assign, enqueueActions, fromCallback, fromPromise, sendTo, setup } from 'xstate';
import type { ActorLogic, AnyActorRef, AnyEventObject, Snapshot } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { LinkStatus } from '../core/connection/report.ts';
import type { EndpointChartInput } from './endpoint.ts';
import { ingressChart, type IngressPorts } from './ingress.ts';
import { senderChart, type SenderPorts } from './sender.ts';
import { portsOf } from './shared/ports-of.ts';

/**
 * `retire` is a stop that leaves unsent messages to the next generation. `retry` connects again
 * only if the endpoint had given up.
 */
export type AccountCommand = { type: 'connect' | 'commit' | 'retry' | 'retire' | 'stop' };

export interface AccountPorts {
  readonly id: string;
  /** How long a stop waits for `whenSocketUnused`, in milliseconds. */
  readonly drainGraceMs: number;
  /** Gives its generation a function that sends it commands. */
  attach(send: (command: AccountCommand) => void): void;
  /** Asks the adapter for its endpoint. */
  create(): Promise<void>;
  /** The children's inputs, once it is created. */
  endpointInput(replyTo: AnyActorRef): EndpointChartInput;
  ingressInput(replyTo: AnyActorRef): IngressPorts;
  senderInput(): SenderPorts;
  /** Reports the state of the link, or a gap in it. */
  note(report: LinkStatus | { type: 'endpoint.gap' }): void;
  /** Refuses what waits at the gate, and aborts the adapter's signal. */
  abandon(): void;
  /** Its lookups have ended, and so has the work of the accounts that were retired with it. */
  whenSocketUnused(): Promise<void>;
  expireLookups(): void;
  /** Each runs the adapter's hook, unless it has run already. Only `open` can reject. */
  open(): Promise<void>;
  close(): Promise<void>;
  runStopHook(): Promise<void>;
}

export interface AccountInput {
  ports: AccountPorts;
  replyTo: AnyActorRef;
  /** It waits for `connect` and `commit`. One that is restarted after a crash needs neither. */
  isStaged: boolean;
}

/** `ready`: its first attempt has ended, one way or another. `broken`: the adapter cannot be used. */
export type AccountReadiness = { type: 'account.ready' | 'account.broken'; id: string };

export type AccountEvent =
  | AccountCommand
  | LinkStatus
  | { type: 'endpoint.gap' }
  | { type: 'ingress.drained' }
  | { type: 'xstate.done.actor.sender' }
  | { type: 'xstate.done.actor.ingress' };

export interface AccountContext extends AccountInput {
  linkState: LinkStatus['state'];
  /** The link ended in an error, and the endpoint will not try again by itself. */
  hasGivenUp: boolean;
  isReady: boolean;
}

export interface EndpointLogic extends ActorLogic<
  Snapshot<unknown>,
  AnyEventObject,
  EndpointChartInput
> {}

const CLOSE_DEADLINE_MS = 2000;
const HOOK_DEADLINE_MS = 5000;

const input = portsOf<AccountPorts>;

export const accountChart = setup({
  types: {} as { context: AccountContext; events: AccountEvent; input: AccountInput },
  actors: {
    /** The runtime provides the endpoint chart, or on a shared store the lease chart around it. */
    endpoint: fromCallback(() => {}) as never as EndpointLogic,
    ingress: ingressChart,
    sender: senderChart,
    create: fromPromise<void, AccountPorts>((run) => run.input.create()),
    open: fromPromise<void, AccountPorts>((run) => run.input.open()),
    socketUnused: fromPromise<void, AccountPorts>((run) => run.input.whenSocketUnused()),
    close: fromPromise<void, AccountPorts>((run) => run.input.close()),
    release: fromPromise<void, AccountPorts>((run) => run.input.runStopHook()),
  },
  guards: {
    isRestarted: ({ context }) => !context.isStaged,
    isOpen: ({ context }) => context.linkState === 'open',
    hasFailed: ({ context }) => ['reconnecting', 'closed', 'idle'].includes(context.linkState),
    hasGivenUp: ({ context }) => context.hasGivenUp,
    isOnStandby: ({ context }) => context.linkState === 'standby',
    isStopped: ({ context }) => context.linkState === 'stopped',
  },
  actions: {
    attach: ({ context, self }) => context.ports.attach((command) => self.send(command)),
    note: ({ context, event }) => context.ports.note(event as LinkStatus),
    noteLink: assign(({ event }) => {
      const { state, error } = event as LinkStatus;
      return {
        linkState: state,
        hasGivenUp: ['closed', 'idle'].includes(state) && error !== undefined,
      };
    }),
    notifySender: sendTo('sender', ({ context }) => ({
      type: context.linkState === 'open' ? 'link.up' : 'link.down',
    })),
    notifyReady: enqueueActions(({ context, enqueue }) => {
      if (context.isReady) return;
      enqueue.assign({ isReady: true });
      enqueue.sendTo(context.replyTo, { type: 'account.ready', id: context.ports.id });
    }),
    notifyBroken: sendTo(
      ({ context }) => context.replyTo,
      ({ context }) => ({ type: 'account.broken', id: context.ports.id }),
    ),
    abandon: ({ context }) => context.ports.abandon(),
    expireLookups: ({ context }) => context.ports.expireLookups(),
    startEndpoint: sendTo('endpoint', { type: 'start' }),
    startIngress: sendTo('ingress', { type: 'start' }),
    drainIngress: sendTo('ingress', { type: 'drain' }),
    pauseSender: sendTo('sender', { type: 'link.down' }),
    stopSender: sendTo('sender', { type: 'stop' }),
    stopEndpoint: sendTo('endpoint', { type: 'stop' }),
    stopIngress: sendTo('ingress', { type: 'stop' }),
  },
  delays: {
    drainGrace: ({ context }) => clampDelay(context.ports.drainGraceMs),
    closeDeadline: CLOSE_DEADLINE_MS,
    hookDeadline: HOOK_DEADLINE_MS,
  },
}).createMachine({
  id: 'account',
  context: (start) => ({
    ...start.input,
    linkState: 'connecting',
    hasGivenUp: false,
    isReady: false,
  }),
  entry: 'attach',
  initial: 'creating',
  states: {
    creating: {
      invoke: {
        id: 'create',
        src: 'create',
        input,
        onDone: 'created',
        onError: { target: 'stopped', actions: 'notifyBroken' },
      },
      on: { stop: 'stopped', retire: 'stopped' },
    },
    created: {
      invoke: [
        {
          id: 'ingress',
          src: 'ingress',
          input: ({ context, self }) => context.ports.ingressInput(self),
        },
        {
          id: 'endpoint',
          src: 'endpoint',
          input: ({ context, self }) => context.ports.endpointInput(self),
        },
      ],
      on: {
        'endpoint.state': { actions: ['noteLink', 'note'] },
        'endpoint.gap': { actions: 'note' },
      },
      initial: 'staged',
      states: {
        staged: {
          always: { guard: 'isRestarted', target: 'committed', actions: 'startEndpoint' },
          on: {
            connect: { actions: 'startEndpoint' },
            commit: 'committed',
            stop: { target: 'disconnecting', actions: 'abandon' },
          },
        },
        committed: {
          invoke: {
            id: 'sender',
            src: 'sender',
            input: ({ context }) => context.ports.senderInput(),
          },
          initial: 'sending',
          states: {
            sending: {
              on: { 'endpoint.state': { actions: ['noteLink', 'note', 'notifySender'] } },
              initial: 'serving',
              states: {
                serving: {
                  entry: 'startIngress',
                  on: {
                    connect: { actions: 'startEndpoint' },
                    retry: { guard: 'hasGivenUp', actions: 'startEndpoint' },
                    stop: 'finishing',
                    retire: '#account.created.committed.retiring',
                  },
                  initial: 'connecting',
                  states: {
                    connecting: {
                      always: [
                        { guard: 'isOpen', target: 'opening' },
                        { guard: 'hasFailed', target: 'failing', actions: 'notifyReady' },
                        { guard: 'isOnStandby', target: 'standby', actions: 'notifyReady' },
                      ],
                    },
                    failing: {
                      always: { guard: 'isOpen', target: 'opening' },
                    },
                    standby: {
                      always: { guard: 'isOpen', target: 'opening' },
                    },
                    opening: {
                      entry: 'notifySender',
                      invoke: {
                        id: 'open',
                        src: 'open',
                        input,
                        onDone: { target: 'open', actions: 'notifyReady' },
                        onError: {
                          target: '#account.created.committed.retiring',
                          actions: 'notifyBroken',
                        },
                      },
                    },
                    open: {},
                  },
                },
                finishing: {
                  entry: 'drainIngress',
                  on: { 'ingress.drained': 'flushing' },
                },
                flushing: {
                  entry: 'stopSender',
                  on: { 'xstate.done.actor.sender': '#account.created.awaitingLeases' },
                },
              },
            },
            retiring: {
              entry: ['pauseSender', 'drainIngress'],
              on: {
                'ingress.drained': { actions: 'stopSender' },
                'xstate.done.actor.sender': '#account.created.awaitingLeases',
              },
            },
          },
        },
        // Despite its name, it waits for content lookups and other retired accounts, not for the store.
        awaitingLeases: {
          exit: 'expireLookups',
          invoke: { id: 'socketUnused', src: 'socketUnused', input, onDone: 'disconnecting' },
          after: { drainGrace: 'disconnecting' },
        },
        disconnecting: {
          entry: 'stopEndpoint',
          always: { guard: 'isStopped', target: 'closing' },
          after: { closeDeadline: 'closing' },
        },
        closing: {
          invoke: { id: 'close', src: 'close', input, onDone: 'releasing' },
          after: { hookDeadline: 'releasing' },
        },
        releasing: {
          invoke: { id: 'release', src: 'release', input, onDone: 'settling' },
          after: { hookDeadline: 'settling' },
        },
        settling: {
          entry: 'stopIngress',
          on: { 'xstate.done.actor.ingress': '#account.stopped' },
        },
      },
    },
    stopped: { type: 'final' },
  },
});
