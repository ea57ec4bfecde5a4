/**
 * An ingress is one account's inbox: admission stores events, and a pump hands them to deliveries.
 *
 * Invariants:
 * - Admission runs from the first state to the last, so events are stored even while none is delivered.
 * - Nothing is delivered after `drain` or `stop`.
 * - It ends only once the pump has ended and the last appends have settled, or at their deadlines.
 */
import { assertEvent, enqueueActions, fromCallback, sendTo, setup } from 'xstate';
import type { IngressReport } from '../core/reports.ts';
import { deliveryChart } from './delivery.ts';
import { portsOf } from './shared/ports-of.ts';
import { closing, queueActors, queueDelays, type QueuePorts } from './shared/queue-chart.ts';

export type AdmitRequest = {
  type: 'admit';
  id: string;
  payload: unknown;
  laneKey?: string | undefined;
};

export interface IngressPorts extends QueuePorts {
  readonly autoStart: boolean;
  /** Only where the ingress is driven by events: passes reports to the chart, which emits them. */
  observe?(observer: (report: IngressReport) => void): () => void;
  /** Only where the ingress is driven by events. The answer comes as a report. */
  admit?(request: AdmitRequest): void;
}

/** `drain` ends deliveries and goes on storing events; `stop` ends both. */
export type IngressCommand = AdmitRequest | { type: 'start' | 'pause' | 'drain' | 'stop' };

/** The public states of an ingress. `open` comes with the first three: neither `drain` nor `stop` has been asked for. */
export type IngressTag =
  'idle' | 'running' | 'paused' | 'draining' | 'drained' | 'stopping' | 'stopped' | 'open';

type InnerEvent = { type: 'report'; report: IngressReport } | { type: 'xstate.done.actor.pump' };

export const ingressChart = setup({
  types: {} as {
    context: { ports: IngressPorts };
    events: IngressCommand | InnerEvent;
    input: IngressPorts;
    emitted: IngressReport;
    tags: IngressTag;
  },
  actors: {
    ...queueActors(deliveryChart),
    reports: fromCallback<InnerEvent, IngressPorts>(({ input, sendBack }) =>
      input.observe?.((report) => sendBack({ type: 'report', report })),
    ),
  },
  guards: {
    startsAutomatically: ({ context }) => context.ports.autoStart,
  },
  actions: {
    admit: ({ context, event }) => {
      assertEvent(event, 'admit');
      context.ports.admit?.(event);
    },
    emitReport: enqueueActions(({ context, event, enqueue }) => {
      const report: IngressReport =
        event.type === 'report' ? event.report : { type: 'ingress.drained' };
      enqueue.emit(report);
      if (context.ports.replyTo) enqueue.sendTo(context.ports.replyTo, report);
    }),
    resumePump: sendTo('pump', { type: 'resume' }),
    pausePump: sendTo('pump', { type: 'pause' }),
    stopPump: sendTo('pump', ({ context }) => ({
      type: 'stop',
      stopLimits: context.ports.stopLimits,
    })),
  },
  delays: queueDelays,
}).createMachine({
  id: 'ingress',
  context: ({ input }) => ({ ports: input }),
  invoke: [
    { id: 'admission', src: 'admission', input: ({ context }) => context.ports.admission },
    { id: 'reports', src: 'reports', input: portsOf },
  ],
  on: {
    admit: { actions: 'admit' },
    report: { actions: 'emitReport' },
  },
  initial: 'idle',
  states: {
    idle: {
      tags: ['open', 'idle'],
      always: { guard: 'startsAutomatically', target: 'delivering' },
      on: { start: 'delivering', drain: 'drained', stop: 'closing' },
    },
    delivering: {
      invoke: { id: 'pump', src: 'pump', input: ({ context }) => context.ports.pump },
      initial: 'serving',
      states: {
        serving: {
          tags: 'open',
          exit: 'stopPump',
          on: { drain: 'draining', stop: 'stopping' },
          initial: 'running',
          states: {
            running: { tags: 'running', entry: 'resumePump', on: { pause: 'paused' } },
            paused: { tags: 'paused', entry: 'pausePump', on: { start: 'running' } },
          },
        },
        draining: {
          tags: 'draining',
          on: { stop: 'stopping', 'xstate.done.actor.pump': '#ingress.drained' },
        },
        stopping: {
          tags: 'stopping',
          on: { 'xstate.done.actor.pump': '#ingress.closing' },
        },
      },
    },
    drained: {
      tags: 'drained',
      entry: 'emitReport',
      on: { stop: 'closing' },
    },
    closing,
    stopped: { tags: 'stopped', type: 'final' },
  },
});
