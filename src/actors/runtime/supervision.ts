import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import type { EndpointPlan } from '../../core/adapter.ts';
import { guardLogger } from '../../core/logger.ts';
import { OptionsError } from '../../core/options.ts';
import { createSecrets } from '../../core/secrets.ts';
import { FLUSH_DEADLINE_MS } from '../../machines/pump.ts';
import type { RuntimeWork } from '../../machines/runtime.ts';
import { HawserError, messageOf, toFault } from '../../core/errors.ts';
import { createEchoTable, type EchoTable } from '../../messages/echo.ts';
import { createKeys } from '../../messages/keys.ts';
import { createAccount, type Account, type Commons } from './account.ts';
import type { RuntimeEvent } from './events.ts';
import type { RuntimeSettings } from './options.ts';

/** The runtime chart's ports, and what its face reads. */
export interface Supervision extends RuntimeWork {
  readonly accounts: ReadonlyMap<string, Account>;
  readonly echo: EchoTable;
  /** Why the last start failed, if it did. */
  startError(): Error | undefined;
  isWaitingForStore(): boolean;
  observerFailed: (error: unknown) => void;
}

/** XState leaves the children of a failed machine running, and lets only a parent call `stop`. */
function stopOrphans(actor: AnyActorRef): void {
  const { children = {} } = actor.getSnapshot() as Partial<AnyMachineSnapshot>;
  for (const child of Object.values<AnyActorRef | undefined>(children)) {
    if (!child) continue;
    stopOrphans(child);
    if (child.getSnapshot().status === 'active') child.send({ type: 'xstate.stop' });
  }
}

export function createSupervision(
  settings: RuntimeSettings,
  publish: (event: RuntimeEvent) => void,
): Supervision {
  const { store, clock, shutdownTimeoutMs } = settings;
  const secrets = createSecrets();
  for (const [value, shownAs] of Object.entries(settings.secrets)) secrets.add(value, shownAs);
  const logger = guardLogger(settings.logger, {}, secrets.redact);
  const plans = new Map<string, EndpointPlan>();
  const accounts = new Map<string, Account>();
  let startError: Error | undefined;
  let isWaiting = false;

  /** The error itself, unless that would show a credential. */
  function safe(error: unknown): Error {
    const { code, message } = toFault(error, secrets.redact);
    if (error instanceof Error && error.cause === undefined && message === error.message)
      return error;
    return Object.assign(new HawserError(code, message, ''), { message });
  }

  async function orStartError<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      throw (startError = safe(error));
    }
  }

  async function plan(): Promise<string[]> {
    plans.clear();
    accounts.clear();
    for (const instance of settings.adapters) {
      for (const made of await instance.plan(logger)) {
        if (plans.has(made.id)) {
          throw new OptionsError(
            `Two adapters yield the endpoint "${made.id}". Give one of them another "name".`,
          );
        }
        secrets.learn(made.config);
        plans.set(made.id, made);
      }
    }
    return [...plans.keys()];
  }

  const commons: Commons = {
    settings,
    echo: createEchoTable(() => clock.now()),
    nextKey: createKeys(),
    redact: secrets.redact,
    publish,
    onBroken: (error) => (startError ??= safe(error)),
  };

  return {
    accounts,
    echo: commons.echo,
    startError: () => startError,
    isWaitingForStore: () => isWaiting,
    observerFailed: (error) => logger.error('An observer threw', { error: messageOf(error) }),
    // Turns and sends each get the timeout. The rest of the phases share what is added.
    stopDeadlineMs: 2 * shutdownTimeoutMs + 4 * FLUSH_DEADLINE_MS,
    plan() {
      startError = undefined;
      isWaiting = false;
      return orStartError(plan());
    },
    async acquireStore() {
      startError = undefined;
      await orStartError(store.acquire());
      isWaiting = false;
    },
    sayWaiting() {
      if (!isWaiting) logger.warn('Waiting for the store', { reason: startError?.message });
      isWaiting = true;
      startError = undefined;
    },
    account(id) {
      const account = createAccount(plans.get(id)!, commons);
      accounts.set(id, account);
      return account;
    },
    bury(id, actor, crash) {
      if (actor && crash) stopOrphans(actor);
      accounts.get(id)!.end(crash);
    },
    closeStore: () => store.close(),
  };
}
