/**
 * A sender is one account's outbox: admission stores intents, and a pump hands them to sends
 * whenever the platform can take them.
 *
 * Invariants:
 * - Intents are claimed only in `ready` and `draining`: never while offline or throttled.
 * - A throttle that an earlier process stored is waited out before anything is sent.
 * - Intents are stored in every state, and a stop leaves the unsent ones stored.
 */
import {
  assertEvent,
  assign,
  enqueueActions,
  fromCallback,
  fromPromise,
  sendTo,
  setup,
} from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { OutboundBatch } from '../core/outbound.ts';
import type { SenderReport } from '../core/reports.ts';
import { sendChart } from './send.ts';
import { RECOVERY_RETRY_MS } from './shared/backoff.ts';
import { portsOf } from './shared/ports-of.ts';
import { closing, queueActors, queueDelays, type QueuePorts } from './shared/queue-chart.ts';

export type SendRequest = { type: 'send' } & OutboundBatch;

export interface SenderPorts extends QueuePorts {
  /** Whether the link counts as up before any `link.up`. */
  readonly online: boolean;
  /** How long a stop goes on sending what is due, in milliseconds. */
  readonly flushMs: number;
  /** Sends the chart each throttle and, where the sender is driven by events, each report to emit. */
  attach(send: (event: OutboxEvent) => void): () => void;
  /** Only where the sender is driven by events. The answer comes as a report. */
  send?(request: SendRequest): void;
  setOnline(online: boolean): void;
  /** What is left of a stored throttle, in milliseconds. */
  storedThrottle(): Promise<number>;
  whenIdle(): Promise<void>;
}

/** What an application may ask of `senderMachine`. */
export type SenderCommand = SendRequest | { type: 'link.up' | 'link.down' | 'stop' };
export type OutboxEvent =
  { type: 'report'; report: SenderReport } | { type: 'throttle'; waitMs: number };

/** The public states of a sender. It stores what it is given in all but `stopped`. */
export type SenderTag = 'recovering' | 'offline' | 'throttled' | 'ready' | 'stopping' | 'stopped';

export interface SenderContext {
  ports: SenderPorts;
  online: boolean;
  waitMs: number;
}

export const senderChart = setup({
  types: {} as {
    context: SenderContext;
    events: SenderCommand | OutboxEvent | { type: 'xstate.done.actor.pump' };
    input: SenderPorts;
    emitted: SenderReport;
    tags: SenderTag;
  },
  actors: {
    ...queueActors(sendChart),
    outbox: fromCallback<OutboxEvent, SenderPorts>(({ input, sendBack }) => input.attach(sendBack)),
    storedThrottle: fromPromise<number, SenderPorts>(({ input }) => input.storedThrottle()),
    allSent: fromPromise<void, SenderPorts>(({ input }) => input.whenIdle()),
  },
  guards: {
    isOnline: ({ context }) => context.online,
    isOffline: ({ context }) => !context.online,
    isThrottled: (_, waitMs: number) => waitMs > 0,
  },
  actions: {
    enqueue: ({ context, event }) => {
      assertEvent(event, 'send');
      context.ports.send?.(event);
    },
    emitReport: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'report');
      enqueue.emit(event.report);
      if (context.ports.replyTo) enqueue.sendTo(context.ports.replyTo, event.report);
    }),
    noteLink: assign({ online: ({ event }) => event.type === 'link.up' }),
    setOnline: ({ context }) => context.ports.setOnline(context.online),
    noteStoredThrottle: assign({ waitMs: (_, waitMs: number) => waitMs }),
    noteThrottle: assign(({ event }) =>
      event.type === 'throttle' ? { waitMs: event.waitMs } : {},
    ),
    resumePump: sendTo('pump', { type: 'resume' }),
    pausePump: sendTo('pump', { type: 'pause' }),
    stopPump: sendTo('pump', ({ context }) => ({
      type: 'stop',
      stopLimits: context.ports.stopLimits,
    })),
  },
  delays: {
    recoveryRetry: RECOVERY_RETRY_MS,
    throttleTime: ({ context }) => clampDelay(context.waitMs),
    flushTime: ({ context }) => clampDelay(context.ports.flushMs),
    ...queueDelays,
  },
}).createMachine({
  id: 'sender',
  context: ({ input }) => ({ ports: input, online: input.online, waitMs: 0 }),
  invoke: [
    { id: 'admission', src: 'admission', input: ({ context }) => context.ports.admission },
    { id: 'outbox', src: 'outbox', input: portsOf },
  ],
  on: {
    send: { actions: 'enqueue' },
    report: { actions: 'emitReport' },
    'link.up': { actions: ['noteLink', 'setOnline'] },
    'link.down': { actions: ['noteLink', 'setOnline'] },
  },
  initial: 'sending',
  states: {
    sending: {
      invoke: { id: 'pump', src: 'pump', input: ({ context }) => context.ports.pump },
      initial: 'held',
      states: {
        held: {
          on: { stop: 'stopping' },
          initial: 'recovering',
          states: {
            recovering: {
              tags: 'recovering',
              invoke: {
                id: 'storedThrottle',
                src: 'storedThrottle',
                input: portsOf,
                onDone: [
                  {
                    guard: { type: 'isThrottled', params: ({ event }) => event.output },
                    target: 'throttled',
                    actions: { type: 'noteStoredThrottle', params: ({ event }) => event.output },
                  },
                  { target: 'waitingForLink' },
                ],
                onError: 'unavailable',
              },
            },
            unavailable: {
              tags: 'recovering',
              after: { recoveryRetry: 'recovering' },
            },
            waitingForLink: {
              tags: 'offline',
              always: { guard: 'isOnline', target: '#sender.sending.open' },
              on: { throttle: { target: 'throttled', actions: 'noteThrottle' } },
            },
            throttled: {
              tags: 'throttled',
              after: { throttleTime: 'waitingForLink' },
              on: { throttle: { target: 'throttled', reenter: true, actions: 'noteThrottle' } },
            },
          },
        },
        open: {
          entry: 'resumePump',
          exit: 'pausePump',
          initial: 'ready',
          states: {
            ready: {
              tags: 'ready',
              always: { guard: 'isOffline', target: '#sender.sending.held.waitingForLink' },
              on: {
                throttle: { target: '#sender.sending.held.throttled', actions: 'noteThrottle' },
                stop: 'draining',
              },
            },
            draining: {
              tags: 'stopping',
              invoke: {
                id: 'allSent',
                src: 'allSent',
                input: portsOf,
                onDone: '#sender.sending.stopping',
              },
              always: { guard: 'isOffline', target: '#sender.sending.stopping' },
              after: { flushTime: '#sender.sending.stopping' },
              on: { throttle: '#sender.sending.stopping' },
            },
          },
        },
        stopping: {
          tags: 'stopping',
          entry: 'stopPump',
          on: { 'xstate.done.actor.pump': '#sender.closing' },
        },
      },
    },
    closing,
    stopped: { tags: 'stopped', type: 'final' },
  },
});
