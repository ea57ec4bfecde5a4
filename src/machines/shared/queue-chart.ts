/** What the ingress and sender charts have in common: each runs an admission and a pump for one queue. */
import {
  fromPromise,
  type AnyActorRef,
  type AnyStateMachine,
  type PromiseActorLogic,
} from 'xstate';
import { admissionChart, type AdmissionPorts } from '../admission.ts';
import { FLUSH_DEADLINE_MS, pumpChart, type PumpPorts, type StopLimits } from '../pump.ts';
import { memoize } from './memoize.ts';
import { portsOf } from './ports-of.ts';

export interface QueuePorts {
  readonly stopLimits: StopLimits;
  readonly admission: AdmissionPorts;
  readonly pump: PumpPorts;
  /** Is sent every report that the chart emits. */
  readonly replyTo?: AnyActorRef;
  whenAdmitted(): Promise<void>;
}

interface QueueActors {
  admission: typeof admissionChart;
  pump: typeof pumpChart;
  lastAppends: PromiseActorLogic<void, QueuePorts>;
}

/** `worker` is the chart that the pump runs for each claimed row. */
export function queueActors(worker: AnyStateMachine): QueueActors {
  return {
    admission: memoize(admissionChart),
    pump: memoize(pumpChart.provide({ actors: { worker: memoize(worker) as never } })),
    lastAppends: fromPromise(({ input }) => input.whenAdmitted()),
  };
}

export const queueDelays = { flushDeadline: FLUSH_DEADLINE_MS };

/** Waits for the last appends to commit, up to a deadline, and then goes to `stopped`. */
export const closing = {
  tags: 'stopping',
  invoke: { id: 'lastAppends', src: 'lastAppends', input: portsOf<QueuePorts>, onDone: 'stopped' },
  after: { flushDeadline: 'stopped' },
} as const;
