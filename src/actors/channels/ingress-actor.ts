/** Starts and stops the ingress actor behind a monitor or a drain, from the options that they share. */
import { createActor, waitFor, type ActorRefFrom } from 'xstate';
import { z } from 'zod';
import { systemClock, type Clock } from '../../core/clock.ts';
import { guardLogger, stderrLogger, type Logger } from '../../core/logger.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { callable, monotonicClockSchema, loggerSchema } from '../../core/options.ts';
import type { IngressReport } from '../../core/reports.ts';
import { redact } from '../../core/secrets.ts';
import { ingressChart } from '../../machines/ingress.ts';
import { createInbox, type Inbox, type InboxOptions } from '../ingress/inbox.ts';
import { createEnvironment, type Environment } from '../queue/environment.ts';
import { stopTimeoutSchema } from '../queue/settings.ts';
import { logReport } from '../report-log.ts';
import { keepTimersByActor } from '../timers.ts';

export interface IngressActorOptions {
  /** Aborting it has the same effect as stopping. */
  abortSignal?: AbortSignal | undefined;
  /** Epoch milliseconds. Default: the clock's. */
  now?: (() => number) | undefined;
  /** Called when a store call fails or a supersede check throws. Delivery continues in both cases. */
  onError?: ((error: unknown) => void) | undefined;
  /** How long a stop waits for signalled deliveries, in milliseconds. Default 10000. */
  stopTimeoutMs?: number | undefined;
  /** Default: warnings and errors on stderr. */
  logger?: Logger | undefined;
  /** The source of time and timers. Default: the system clock. */
  clock?: Clock | undefined;
}

export const ingressActorShape = {
  abortSignal: z.instanceof(AbortSignal).optional(),
  now: callable<() => number>().optional(),
  onError: callable<(error: unknown) => void>().optional(),
  stopTimeoutMs: stopTimeoutSchema,
  logger: loggerSchema.default(() => stderrLogger),
  clock: monotonicClockSchema,
};

export interface RunningIngress {
  inbox: Inbox;
  environment: Environment<IngressReport>;
  actor: ActorRefFrom<typeof ingressChart>;
  /** `stop` or `drain` has been asked for. */
  isEnding: () => boolean;
  /** It is safe to call more than once. The abort signal calls it too. */
  end: () => Promise<void>;
}

/** `endsWith`: a `drain` stops deliveries but still admits events. */
export function startIngress(
  settings: z.output<z.ZodObject<typeof ingressActorShape>>,
  options: Omit<InboxOptions, 'environment' | 'stopLimits' | 'autoStart'>,
  endsWith: 'stop' | 'drain' = 'stop',
): RunningIngress {
  const { abortSignal, clock, now, onError } = settings;
  const logger = guardLogger(settings.logger, {}, redact);
  // A test may move `now` without the timers, which must not be taken for a clock step.
  const time = now ? withMonotonic({ ...systemClock, now }) : clock;
  const environment = createEnvironment<IngressReport>({ clock: time, onError });
  environment.observe((report) => logReport(logger, report));
  const stopLimits = { graceMs: 0, deadlineMs: settings.stopTimeoutMs };
  const inbox = createInbox({ ...options, environment, stopLimits, autoStart: false });
  const actor = createActor(ingressChart, { input: inbox, clock });
  keepTimersByActor(actor);
  actor.start();

  async function end(): Promise<void> {
    abortSignal?.removeEventListener('abort', onAbort);
    if (actor.getSnapshot().status === 'active') actor.send({ type: endsWith });
    await waitFor(actor, (snapshot) => snapshot.status === 'done' || snapshot.matches('drained'));
    await inbox.whenAdmitted();
  }

  const onAbort = (): void => void end();
  if (abortSignal?.aborted) onAbort();
  else abortSignal?.addEventListener('abort', onAbort);

  return { inbox, environment, actor, end, isEnding: () => !actor.getSnapshot().hasTag('open') };
}
