/// <reference lib="esnext.disposable" preserve="true" />
import { createActor, waitFor, type ActorRefFrom } from 'xstate';
import { z } from 'zod';
import { guardLogger, stderrLogger, type Logger } from '../../core/logger.ts';
import { loggerSchema, parseOptions, strictOptions } from '../../core/options.ts';
import type { SenderReport } from '../../core/reports.ts';
import { createSecrets } from '../../core/secrets.ts';
import { senderChart } from '../../machines/sender.ts';
import { checkMessageAdapter } from '../../messages/message-adapter.ts';
import { createEnvironment } from '../queue/environment.ts';
import { logReport } from '../report-log.ts';
import { senderShape, type SenderInput } from '../sender/machine.ts';
import { createSendServices, SEND_SERVICES, type SendServices } from '../sender/outbox.ts';
import { createOutboxPorts } from '../sender/ports.ts';
import { keepTimersByActor } from '../timers.ts';
import type { ChannelRuntime } from './accounts.ts';

/** The options of `createSender`. */
export interface SenderOptions extends Omit<SenderInput, 'replyTo' | 'online'> {
  /** Passed to the adapter as `cfg`. The credentials in it are hidden from logs and stored errors. */
  cfg?: unknown;
  /** Default: warnings and errors on stderr. */
  logger?: Logger | undefined;
}

/** A durable outbox around one adapter. It keeps the process alive until it is stopped. */
export interface Sender extends ChannelRuntime, AsyncDisposable {
  /** Sends what is due, and leaves the rest stored for the next sender. The store stays open. */
  stop(): Promise<void>;
}

const schema = strictOptions({
  ...senderShape,
  cfg: z.unknown().optional(),
  logger: loggerSchema.default(() => stderrLogger),
});

/** Starts at once, and resumes what an earlier process left stored for any of the channel's accounts. */
export function createSender(options: SenderOptions): Sender {
  const { store, cfg, ...settings } = parseOptions('createSender', schema, options);
  const { adapter, clock } = settings;
  checkMessageAdapter('createSender: adapter', adapter);
  const channel = adapter.id;
  const secrets = createSecrets();
  secrets.learn(cfg);
  const actors = new Map<string, ActorRefFrom<typeof senderChart>>();
  let stopped: Promise<void> | undefined;

  function open(accountId: string): void {
    if (stopped || actors.has(accountId)) return;
    const logger = guardLogger(settings.logger, { channel, accountId }, secrets.redact);
    const environment = createEnvironment<SenderReport>({ clock, redact: secrets.redact });
    environment.observe((report) => logReport(logger, report));
    const queue = store.queue({ channel, accountId, direction: 'out' });
    const input = createOutboxPorts({
      ...settings,
      queue,
      environment,
      sendServices,
      cfg,
      online: true,
    });
    const actor = createActor(senderChart, { input, clock });
    keepTimersByActor(actor);
    actors.set(accountId, actor.start());
  }

  const sendServices: SendServices = {
    ...createSendServices(store, clock),
    ownAccountId: settings.accountId,
    open(wanted, accountId) {
      if (wanted === channel.toLowerCase()) open(accountId);
    },
  };

  async function resume(): Promise<void> {
    for (const account of await store.accounts()) {
      if (account.channel === channel && account.outbox.backlog > 0) open(account.accountId);
    }
  }

  open(settings.accountId);
  // A store that does not exist yet has nothing to resume, and the first sender reports any other error.
  const resumed = options.accountId === undefined ? resume().catch(() => {}) : undefined;

  async function stopAll(): Promise<void> {
    for (const actor of actors.values()) actor.send({ type: 'stop' });
    await Promise.all(
      [...actors.values()].map((actor) => waitFor(actor, ({ status }) => status === 'done')),
    );
    await resumed;
  }
  const stop = (): Promise<void> => (stopped ??= stopAll());

  return {
    hooks: sendServices.hooks,
    [SEND_SERVICES]: () => sendServices,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
