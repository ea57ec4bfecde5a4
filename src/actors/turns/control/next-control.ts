import { parseOptions } from '../../../core/options.ts';
import type { TurnMessage } from '../events.ts';
import type { TurnHost } from '../host.ts';
import { toMessage } from '../message.ts';
import { nextControlOptions } from '../options.ts';
import type { Output } from '../output.ts';
import type { RunningTurn } from './running-turn.ts';

/** `turn.nextControl`. */
export function nextControl(
  host: TurnHost,
  running: RunningTurn,
  output: Output,
  options: unknown = {},
): Promise<TurnMessage | undefined> {
  async function wait(): Promise<TurnMessage | undefined> {
    if (running.isOver) output.logLate('nextControl');
    const { timeoutMs } = parseOptions('turn.nextControl', nextControlOptions, options);
    const next = await running.next(timeoutMs, (withFinals) => output.whenSent(withFinals));
    if (!next) return undefined;
    const { message, key = `${running.id}/${message.id}` } = next;
    return toMessage({ key, message }, host.endpoint, host.now());
  }
  const answer = wait();
  // If the handler does not await it, its rejection must not end the process.
  answer.catch(() => {});
  return answer;
}
