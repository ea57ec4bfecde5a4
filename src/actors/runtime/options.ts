import type { InspectionEvent } from 'xstate';
import { z } from 'zod';
import type { AdapterInstance } from '../../core/adapter.ts';
import type { Clock } from '../../core/clock.ts';
import { stderrLogger, type Logger } from '../../core/logger.ts';
import type { Message } from '../../core/message.ts';
import {
  callable,
  monotonicClockSchema,
  loggerSchema,
  port,
  positive,
  strictOptions,
} from '../../core/options.ts';
import type { UnknownPolicy } from '../../core/outbound.ts';
import type { Store } from '../../core/store.ts';
import { unknownPolicySchema } from '../../messages/message-adapter.ts';
import { retryPolicySchema, stallLimitSchema, type RetryPolicy } from '../ingress/settings.ts';
import { stopTimeoutSchema } from '../queue/settings.ts';
import { backlogSchema, poolSizeSchema, retentionSchema } from '../queue/settings.ts';
import type { BacklogOptions, RetentionOptions } from '../queue/settings.ts';
import { sendingSchema, type SendingOptions } from '../sender/settings.ts';
import type { AnyJson } from '../turns/events.ts';
import { mergeSchema, type MergeOptions } from '../turns/options.ts';
import type {
  ControlHandler,
  EventHandler,
  Handlers,
  MessageHandler,
  TurnHandler,
} from '../turns/types.ts';

/** The options of `createRuntime`, for a bot with an `onMessage`. `State` is inferred from a handler's `turn`. */
export interface RuntimeOptions<State = AnyJson> {
  /** From `sqliteStore` or `postgresStore`. A stop closes it. */
  store: Store;
  /** Each an adapter called with its config, such as `ntfy({ url, topics })`. */
  adapters: readonly AdapterInstance[];
  /**
   * Runs at least once for each message, in order within a conversation. When it returns, its
   * state and replies commit together. When it throws, they are dropped and it is retried.
   */
  onMessage: MessageHandler<State>;
  /** Runs in the same way, and in the same order, for reactions, joins, timers, answers, dispatched events and failures. */
  onEvent?: EventHandler<State> | undefined;
  /**
   * Takes control events: button presses, and messages that `isControl` picks. They wait neither for
   * their conversation's running turn nor for the concurrency limit. Without it, they are ordinary messages.
   */
  onControl?: ControlHandler | undefined;
  /** Picks the messages, such as "stop", that go to `onControl`. It is asked at admission. */
  isControl?: ((message: Message<AnyJson>) => boolean) | undefined;
  /** With `turn`, a button press is an ordinary message, unless `isControl` picks it. Default `control`. */
  presses?: 'control' | 'turn' | undefined;
  /** Makes one turn of a burst of messages. Default: off. */
  merge?: MergeOptions | undefined;
  /** A message that has waited longer, in milliseconds, becomes a dead letter unanswered. Default: off. */
  maxBacklogAgeMs?: number | undefined;
  /** Turns running at once on each endpoint, up to 10,000. Default 32. */
  concurrency?: number | undefined;
  /** How a turn that throws is retried before its message is set aside. Default: 8 attempts. */
  retryPolicy?: RetryPolicy | undefined;
  /** Milliseconds that a turn may show no life before it is signalled and fails. Default 5 minutes. */
  turnTimeoutMs?: number | undefined;
  /** How stored messages are sent. Default: 8 attempts, waiting from 1 second to 10 minutes. */
  sending?: SendingOptions | undefined;
  /** Overrides each adapter's policy for a send that may or may not have arrived. */
  onUnknown?: UnknownPolicy | undefined;
  /** Bounds on each endpoint's unfinished work. Default: 1,000,000 rows and 1 GiB. */
  backlog?: BacklogOptions | undefined;
  /** How long finished ids and dead letters are kept. Default: 30 days. */
  retention?: RetentionOptions | undefined;
  /** Milliseconds that a stop gives running turns, and then again their replies. Default 10000. */
  stopTimeoutMs?: number | undefined;
  /** Default: warnings and errors on stderr. */
  logger?: Logger | undefined;
  /** More values to hide from logs, status and stored errors, each with the text to show instead. */
  secrets?: Readonly<Record<string, string>> | undefined;
  /** The source of time and timers. Default: the system clock. */
  clock?: Clock | undefined;
  /** XState's inspection callback, for the whole actor tree. */
  inspect?: ((event: InspectionEvent) => void) | undefined;
}

/** Handlers of which at least one takes turns. */
export type SomeHandlers<State> = Handlers<State> &
  ({ onMessage: TurnHandler<State> } | { onEvent: EventHandler<State> });

/** The options that are plain data, and so can also stand in a config file. */
export const runtimeTuningShape = {
  concurrency: poolSizeSchema,
  retryPolicy: retryPolicySchema,
  merge: mergeSchema.optional(),
  maxBacklogAgeMs: positive.optional(),
  turnTimeoutMs: stallLimitSchema,
  sending: sendingSchema,
  onUnknown: unknownPolicySchema.optional(),
  backlog: backlogSchema,
  retention: retentionSchema,
  stopTimeoutMs: stopTimeoutSchema,
};

export const runtimeSchema = strictOptions({
  store: port<Store>('a store, such as sqliteStore({ path })', 'queue', 'acquire', 'close'),
  adapters: z.array(
    port<AdapterInstance>(
      'an adapter called with its config, such as ntfy({ url, topics })',
      'plan',
    ),
  ),
  onMessage: callable<Handlers<unknown>['onMessage']>().optional(),
  onEvent: callable<Handlers<unknown>['onEvent']>().optional(),
  onControl: callable<Handlers['onControl']>().optional(),
  isControl: callable<Handlers['isControl']>().optional(),
  presses: z.enum(['control', 'turn']).optional(),
  ...runtimeTuningShape,
  logger: loggerSchema.default(() => stderrLogger),
  secrets: z.record(z.string(), z.string()).default({}),
  clock: monotonicClockSchema,
  inspect: callable<NonNullable<RuntimeOptions['inspect']>>().optional(),
})
  .refine(({ onMessage, onEvent }) => onMessage !== undefined || onEvent !== undefined, {
    path: ['onMessage'],
    message: 'must be a function, unless there is an onEvent',
  })
  .refine(({ isControl, onControl }) => !isControl || onControl !== undefined, {
    path: ['isControl'],
    message: 'needs onControl, to take the messages that it picks',
  });

/** The options of `runtime.reload`. */
export interface ReloadOptions {
  /** Every adapter that is to run from now on. */
  adapters: readonly AdapterInstance[];
  /** More values to hide, as in `createRuntime`. Those given earlier stay hidden. */
  secrets?: Readonly<Record<string, string>> | undefined;
}

export const reloadSchema = strictOptions({
  adapters: runtimeSchema.shape.adapters,
  secrets: runtimeSchema.shape.secrets,
});

export type RuntimeSettings = z.output<typeof runtimeSchema>;
