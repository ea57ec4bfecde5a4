import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import type { Clock } from '../../core/clock.ts';
import { toNewRow, type IngressClaim, type IngressQueue } from '../../core/ingress-queue.ts';
import {
  callable,
  monotonicClockSchema,
  parseOptions,
  port,
  checkKeys,
  strictOptions,
} from '../../core/options.ts';
import type { IngressReport } from '../../core/reports.ts';
import {
  ingressChart,
  type IngressCommand,
  type AdmitRequest,
  type IngressPorts,
  type IngressTag,
} from '../../machines/ingress.ts';
import type { Composable, TagCheck } from '../composable-type.ts';
import { answer, composeQueue } from '../queue/composable.ts';
import { createEnvironment } from '../queue/environment.ts';
import { backlogSchema, replyToSchema, retentionSchema } from '../queue/settings.ts';
import type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
import { stopTimeoutSchema } from '../queue/settings.ts';
import { createInbox } from './inbox.ts';
import type { DeliveryResult, IngressLifecycle } from './lifecycle.ts';
import { drainShape, type DrainOptions } from './settings.ts';

/** The input of `ingressMachine`. */
export interface IngressInput extends DrainOptions {
  /** From `store.ingressQueue(...)`. */
  queue: IngressQueue;
  /** Handles one event. Returning completes it, and throwing is a failed attempt. */
  deliver(
    event: IngressClaim,
    lifecycle: IngressLifecycle,
  ): DeliveryResult | void | Promise<DeliveryResult | void>;
  /** Is sent every report that the actor emits. */
  replyTo?: AnyActorRef | undefined;
  /** Without it, events are stored but not delivered until a `start` event. Default true. */
  autoStart?: boolean | undefined;
  /** How long `stop` waits for signalled deliveries, in milliseconds. Default 10000. */
  stopTimeoutMs?: number | undefined;
  /** How long finished ids and dead letters are kept. Default: 30 days. */
  retention?: RetentionOptions | undefined;
  /** Bounds on unfinished work. Default: 1,000,000 rows and 1 GiB. */
  backlog?: BacklogOptions | undefined;
  /** Tells the time. Timers come from the actor system. */
  clock?: Clock | undefined;
}

const schema = strictOptions({
  ...drainShape,
  queue: port<IngressQueue>('a queue from store.ingressQueue()', 'enqueue'),
  deliver: callable<IngressInput['deliver']>(),
  replyTo: replyToSchema,
  autoStart: z.boolean().default(true),
  stopTimeoutMs: stopTimeoutSchema,
  retention: retentionSchema,
  backlog: backlogSchema,
  clock: monotonicClockSchema,
});

const ADMIT_KEYS = ['type', 'id', 'payload', 'laneKey'];

function bind(input: IngressInput): IngressPorts {
  const settings = parseOptions('ingressMachine', schema, input);
  const { queue, deliver, replyTo, stopTimeoutMs } = settings;
  const environment = createEnvironment<IngressReport>({ clock: settings.clock });
  const inbox = createInbox({
    ...settings,
    queue: queue.rows,
    environment,
    drain: settings,
    stopLimits: { graceMs: 0, deadlineMs: stopTimeoutMs },
    deliver: (delivery) => deliver(delivery.event(), delivery.lifecycle()),
  });

  async function admit(request: AdmitRequest): Promise<void> {
    const { id, payload, laneKey } = request;
    try {
      checkKeys('admit', request, ADMIT_KEYS, 'all');
      const result = await inbox.admission.offer({ row: toNewRow(id, payload, laneKey) });
      const duplicate = result !== 'accepted';
      environment.report(answer(request, { type: 'ingress.admitted', id, duplicate }));
    } catch (thrown) {
      const error = environment.toFault(thrown);
      environment.report(answer(request, { type: 'ingress.refused', id, error }));
    }
  }

  return {
    ...inbox,
    replyTo,
    observe: environment.observe,
    admit: (request) => void admit(request),
  };
}

/** The commands that bring a new ingress to each state. */
const WAY_TO: Record<string, string[]> = {
  running: ['start'],
  paused: ['start', 'pause'],
  draining: ['drain'],
  drained: ['drain'],
  stopping: ['stop'],
};

/** The type of `ingressMachine`. */
export type IngressMachine = Composable<IngressInput, IngressCommand, IngressReport, IngressTag> &
  TagCheck<IngressCommand, IngressReport, IngressTag>;

/**
 * A durable inbox to spawn or invoke in your own machine. Send it `{ type: 'admit', id, payload,
 * laneKey }`, and acknowledge your source when it answers `ingress.admitted`. It also takes `start`,
 * `pause`, `drain` and `stop`, and is done once a `stop` has finished.
 */
export const ingressMachine = composeQueue(ingressChart, bind, {
  name: 'ingressMachine',
  resume: (tags) => ({
    input: { autoStart: false },
    commands: tags.flatMap((tag) => WAY_TO[tag] ?? []),
  }),
  progressOf(type, { tags }) {
    if (type === 'admit') return 'answered';
    if (type === 'stop') return tags.has('stopped') ? {} : 'waiting';
    if (type === 'start' || type === 'pause') return tags.has('open') ? {} : undefined;
    if (type !== 'drain') return undefined;
    if (tags.has('drained')) return { report: { type: 'ingress.drained' } };
    return tags.has('draining') ? 'waiting' : undefined;
  },
}) as IngressMachine;
