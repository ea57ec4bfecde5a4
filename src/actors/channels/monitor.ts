import { z } from 'zod';
import { toEnqueueResult, toNewRow } from '../../core/ingress-queue.ts';
import type { EnqueueResult, IngressClaim } from '../../core/ingress-queue.ts';
import { callable, parseOptions, positive, checkKeys, strictOptions } from '../../core/options.ts';
import { refusePromise } from '../../core/thenable.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { ingressStoppedError } from '../ingress/inbox.ts';
import type { DeliveryResult, IngressLifecycle } from '../ingress/lifecycle.ts';
import { drainShape, type DrainOptions } from '../ingress/settings.ts';
import { backlogSchema, retentionSchema } from '../queue/settings.ts';
import type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
import { ingressActorShape, startIngress, type IngressActorOptions } from './ingress-actor.ts';
import { isQueueSource, lazyQueue, type QueueSource } from './lazy-queue.ts';
import { codecSchema, decodePayload, encodePayload } from './payload-codec.ts';
import type { IngressFacts, PayloadCodec, RawEventPayload } from './payload-codec.ts';

/** The options of `createChannelIngressMonitor`. */
export interface IngressMonitorOptions<
  Raw,
  Body = string,
  Stored = RawEventPayload,
> extends IngressActorOptions {
  /** From `store.ingressQueue(...)`, or a function that opens it on first use. */
  queue: QueueSource<Stored>;
  /** Names an event and its lane, or returns `null` to ignore it. It must return the same in both phases. */
  inspect(raw: Raw, context: { phase: 'admission' | 'claim' }): IngressFacts | null;
  payload: PayloadCodec<Raw, Body, Stored>;
  deliver(
    raw: Raw,
    lifecycle: IngressLifecycle,
    claim: IngressClaim<Stored>,
  ): DeliveryResult | void | Promise<DeliveryResult | void>;
  /** Milliseconds between polls of the queue when nothing has woken the monitor. */
  pollIntervalMs: number;
  /** `{}` takes the defaults. */
  retention: RetentionOptions;
  /** The wait before each try of an append, in milliseconds. Default `[0, 100, 300]`. */
  appendRetryDelaysMs?: readonly number[] | undefined;
  /** How stored events are delivered. Default: 32 at once, in the order of admission. */
  drain?: DrainOptions<Stored> | undefined;
  /** Limits on unfinished work. Default: 1,000,000 rows and 1 GiB. */
  backlog?: BacklogOptions | undefined;
  /** The error with which `admit` refuses when the mode forbids it. */
  createStoppedError?: (() => Error) | undefined;
  /** When `admit` accepts: until the stop (default), only while running, or even after the stop. */
  admissionMode?: 'until-stopped' | 'while-running' | 'durable-after-stop' | undefined;
}

/** What became of an event offered to a monitor. A duplicate is `durable` too. */
export type AdmitResult<Stored = unknown> =
  { kind: 'ignored' } | { kind: 'durable'; queueResult: EnqueueResult<Stored> };

/** A durable inbox that admits events and delivers them by itself. */
export interface IngressMonitor<Raw, Stored = unknown> {
  /** Resolves at the commit. Acknowledge the source then, and only then. */
  admit: (raw: Raw) => Promise<AdmitResult<Stored>>;
  /** Begins or resumes delivering. Throws if the queue cannot be opened; rejects, if its opener does. */
  start: () => void | Promise<void>;
  /** Halts claiming. Running deliveries go on. */
  pause: () => Promise<void>;
  /** Final. Signals the deliveries, and resolves when they have returned or lost their claims. */
  stop: () => Promise<void>;
  /** Resolves when no admission, sweep or `deliver` call is outstanding. */
  waitForIdle: () => Promise<void>;
  isRunning: () => boolean;
  isStopped: () => boolean;
}

/** Checked strictly, because a misspelt `laneKey` would silently lose the ordering. */
const INSPECT_KEYS = ['eventId', 'laneKey'];

type AnyOptions = IngressMonitorOptions<unknown, unknown, unknown>;

const schema = strictOptions({
  ...ingressActorShape,
  queue: z.custom<AnyOptions['queue']>(
    isQueueSource,
    'must be a queue from store.ingressQueue(), or a function that opens one',
  ),
  inspect: callable<AnyOptions['inspect']>(),
  payload: codecSchema,
  deliver: callable<AnyOptions['deliver']>(),
  pollIntervalMs: positive,
  retention: retentionSchema.unwrap(),
  appendRetryDelaysMs: z.array(z.number().nonnegative()).min(1).optional(),
  drain: strictOptions(drainShape).prefault({}),
  backlog: backlogSchema,
  createStoppedError: callable<() => Error>().default(() => ingressStoppedError),
  admissionMode: z
    .enum(['until-stopped', 'while-running', 'durable-after-stop'])
    .default('until-stopped'),
});

/** A durable inbox around a transport of your own: it stores, deduplicates, orders and retries. */
export function createChannelIngressMonitor<Raw, Body = string, Stored = RawEventPayload>(
  options: IngressMonitorOptions<Raw, Body, Stored>,
): IngressMonitor<Raw, Stored> {
  const settings = parseOptions('createChannelIngressMonitor', schema, options);
  const { inspect, admissionMode, createStoppedError } = settings;
  const codec = options.payload as AnyOptions['payload'];
  const queue = lazyQueue(settings.queue);

  function deliver(delivery: Delivery): ReturnType<AnyOptions['deliver']> {
    const claim = delivery.event();
    const raw = decodePayload(codec, claim);
    const facts = inspect(raw, { phase: 'claim' });
    if (facts?.eventId !== claim.id || facts.laneKey !== claim.laneKey)
      throw codec.createClaimError('identity-mismatch', claim);
    return settings.deliver(raw, delivery.lifecycle(), claim);
  }

  const ingress = startIngress(
    settings,
    { ...settings, queue: queue.rows, deliver, stoppedError: createStoppedError },
    admissionMode === 'durable-after-stop' ? 'drain' : 'stop',
  );
  const { inbox, environment, actor, isEnding: isStopped } = ingress;
  const isRunning = (): boolean =>
    actor.getSnapshot().matches({ delivering: { serving: 'running' } });

  function pause(): void {
    if (isRunning()) actor.send({ type: 'pause' });
  }

  return {
    async stop() {
      await ingress.end();
      await queue.whenOpened();
    },
    isRunning,
    isStopped,
    waitForIdle: () => inbox.whenIdle(),
    pause: async () => pause(),
    start() {
      if (isRunning() || isStopped()) return undefined;
      const opened = queue.open();
      actor.send({ type: 'start' });
      if (!(opened instanceof Promise)) return undefined;
      const started = opened.then(() => {});
      started.catch(pause);
      return started;
    },
    async admit(raw) {
      const isRefused =
        admissionMode === 'while-running'
          ? !isRunning()
          : admissionMode === 'until-stopped' && isStopped();
      if (isRefused) throw createStoppedError();
      const facts = refusePromise('inspect', inspect(raw, { phase: 'admission' }));
      if (facts === null) return { kind: 'ignored' };
      checkKeys('inspect', facts, INSPECT_KEYS, 'all');
      const receivedAt = environment.now();
      const payload = encodePayload(codec, raw, facts, receivedAt) as Stored;
      const row = toNewRow(facts?.eventId, payload, facts?.laneKey);
      const result = await inbox.admission.offer({ row });
      return { kind: 'durable', queueResult: toEnqueueResult(result, row, payload, receivedAt) };
    },
  };
}
