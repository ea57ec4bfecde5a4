/**
 * An account is one configured endpoint with its inbox and outbox. It routes events among the
 * three, and stops them in order.
 *
 * Invariants:
 * - The sender hears of every change of the link, so it sends only while the endpoint is open.
 * - A stop finishes deliveries, then flushes the sender, then closes the socket, and only then
 *   settles the last appends. Every phase ends by a deadline.
 * - The adapter's `stop` hook runs on every way out once its endpoint has been created.
 */
import { enqueueActions, fromCallback, fromPromise, sendTo, setup } from 'xstate';
import type { ActorLogic, AnyActorRef, AnyEventObject, Snapshot } from 'xstate';
import type { EndpointStatus } from '../core/connection-report.ts';
import type { EndpointChartInput } from './endpoint.ts';
import { ingressChart, type IngressWork } from './ingress.ts';
import { senderChart, type SenderWork } from './sender.ts';

export interface AccountWork {
  readonly id: string;
  /** Asks the adapter for its endpoint. */
  create(): Promise<void>;
  /** The children's inputs, once it is created. */
  endpointInput(replyTo: AnyActorRef): EndpointChartInput;
  ingressInput(replyTo: AnyActorRef): IngressWork;
  senderInput(): SenderWork;
  /** Shows the state of the link, or a gap in it, to observers. */
  note(report: EndpointStatus | { type: 'endpoint.gap' }): void;
  /** Runs the adapter's `open` hook. */
  open(): Promise<void>;
  /** Runs its `close` and `stop` hooks. It never rejects. */
  release(): Promise<void>;
}

export interface AccountInput {
  work: AccountWork;
  replyTo: AnyActorRef;
}

/** `ready`: its first attempt has ended, one way or another. `broken`: the adapter cannot be used. */
export type AccountNews = { type: 'account.ready' | 'account.broken'; id: string };

export type AccountEvent =
  | { type: 'stop' }
  | EndpointStatus
  | { type: 'endpoint.gap' }
  | { type: 'ingress.drained' }
  | { type: 'xstate.done.actor.sender' }
  | { type: 'xstate.done.actor.ingress' };

export interface AccountContext extends AccountInput {
  isReady: boolean;
}

export interface EndpointLogic extends ActorLogic<
  Snapshot<unknown>,
  AnyEventObject,
  EndpointChartInput
> {}

const CLOSE_DEADLINE_MS = 2000;
const HOOK_DEADLINE_MS = 5000;

function linkIs(event: AccountEvent, ...states: EndpointStatus['state'][]): boolean {
  return event.type === 'endpoint.state' && states.includes(event.state);
}

export const accountChart = setup({
  types: {} as { context: AccountContext; events: AccountEvent; input: AccountInput },
  actors: {
    /** The runtime provides the endpoint chart, bound to its ports. */
    endpoint: fromCallback(() => {}) as never as EndpointLogic,
    ingress: ingressChart,
    sender: senderChart,
    create: fromPromise<void, AccountWork>(({ input }) => input.create()),
    open: fromPromise<void, AccountWork>(({ input }) => input.open()),
    release: fromPromise<void, AccountWork>(({ input }) => input.release()),
  },
  guards: {
    isOpen: ({ event }) => linkIs(event, 'open'),
    hasFailed: ({ event }) => linkIs(event, 'reconnecting', 'closed', 'idle'),
    isStopped: ({ event }) => linkIs(event, 'stopped'),
  },
  actions: {
    note: ({ context, event }) => context.work.note(event as EndpointStatus),
    tellSender: sendTo('sender', ({ event }) => ({
      type: linkIs(event, 'open') ? 'link.up' : 'link.down',
    })),
    reportReady: enqueueActions(({ context, enqueue }) => {
      if (context.isReady) return;
      enqueue.assign({ isReady: true });
      enqueue.sendTo(context.replyTo, { type: 'account.ready', id: context.work.id });
    }),
    reportBroken: sendTo(
      ({ context }) => context.replyTo,
      ({ context }) => ({ type: 'account.broken', id: context.work.id }),
    ),
    startIngress: sendTo('ingress', { type: 'start' }),
    drainIngress: sendTo('ingress', { type: 'drain' }),
    stopSender: sendTo('sender', { type: 'stop' }),
    stopEndpoint: sendTo('endpoint', { type: 'stop' }),
    stopIngress: sendTo('ingress', { type: 'stop' }),
  },
  delays: { closeDeadline: CLOSE_DEADLINE_MS, hookDeadline: HOOK_DEADLINE_MS },
}).createMachine({
  id: 'account',
  context: ({ input }) => ({ ...input, isReady: false }),
  initial: 'creating',
  states: {
    creating: {
      invoke: {
        id: 'create',
        src: 'create',
        input: ({ context }) => context.work,
        onDone: 'created',
        onError: { target: 'stopped', actions: 'reportBroken' },
      },
      on: { stop: 'stopped' },
    },
    created: {
      invoke: [
        {
          id: 'ingress',
          src: 'ingress',
          input: ({ context, self }) => context.work.ingressInput(self),
        },
        { id: 'sender', src: 'sender', input: ({ context }) => context.work.senderInput() },
        {
          id: 'endpoint',
          src: 'endpoint',
          input: ({ context, self }) => context.work.endpointInput(self),
        },
      ],
      on: {
        'endpoint.state': { actions: 'note' },
        'endpoint.gap': { actions: 'note' },
      },
      initial: 'sending',
      states: {
        sending: {
          on: { 'endpoint.state': { actions: ['note', 'tellSender'] } },
          initial: 'serving',
          states: {
            serving: {
              entry: 'startIngress',
              on: { stop: 'finishing' },
              initial: 'connecting',
              states: {
                connecting: {
                  on: {
                    'endpoint.state': [
                      { guard: 'isOpen', target: 'opening', actions: ['note', 'tellSender'] },
                      { guard: 'hasFailed', actions: ['note', 'reportReady'] },
                    ],
                  },
                },
                opening: {
                  invoke: {
                    id: 'open',
                    src: 'open',
                    input: ({ context }) => context.work,
                    onDone: { target: 'open', actions: 'reportReady' },
                    onError: {
                      target: '#account.created.sending.finishing',
                      actions: 'reportBroken',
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
              on: { 'xstate.done.actor.sender': '#account.created.disconnecting' },
            },
          },
        },
        disconnecting: {
          entry: 'stopEndpoint',
          on: { 'endpoint.state': { guard: 'isStopped', target: 'releasing', actions: 'note' } },
          after: { closeDeadline: 'releasing' },
        },
        releasing: {
          invoke: {
            id: 'release',
            src: 'release',
            input: ({ context }) => context.work,
            onDone: 'settling',
          },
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
