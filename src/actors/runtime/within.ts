import { createActor, waitFor } from 'xstate';
import type { AdapterContext } from '../../core/adapter.ts';
import type { Clock } from '../../core/clock.ts';
import { HawserError } from '../../core/errors.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { deadlineChart, type DeadlinePorts } from '../../machines/deadline.ts';
import { containListeners } from '../contain-listeners.ts';

/** The members of an adapter's context that read the clock or wait. `ended` aborts every wait. */
export function createAdapterTime(
  given: Clock,
  ended: AbortSignal,
  onListenerError: (error: unknown) => void = () => {},
): Pick<AdapterContext, 'now' | 'monotonic' | 'within'> {
  const clock = withMonotonic(given);

  async function within<T>(
    timeoutMs: number,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    ended.throwIfAborted();
    const controller = new AbortController();
    containListeners(controller.signal, onListenerError);
    let outcome: Promise<T> | undefined;
    const ports: DeadlinePorts = {
      timeoutMs,
      async run() {
        outcome = (async () => work(controller.signal))();
        await outcome.catch(() => {});
      },
      expire() {
        const problem = `There was no answer within ${timeoutMs} ms.`;
        controller.abort(new HawserError('timeout', problem, 'Check the network and the server.'));
      },
      abandon: () => controller.abort(ended.reason),
    };
    const actor = createActor(deadlineChart, { clock }).start();
    const abandon = (): void => actor.send({ type: 'abandon' });
    ended.addEventListener('abort', abandon);
    actor.send({ type: 'begin', ports });
    await waitFor(actor, ({ status }) => status === 'done');
    ended.removeEventListener('abort', abandon);
    controller.signal.throwIfAborted();
    return outcome!;
  }

  return { now: () => clock.now(), monotonic: () => clock.monotonic(), within };
}
