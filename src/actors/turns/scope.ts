import { OptionsError } from '../../core/options.ts';
import type { Claim } from '../../core/queue.ts';
import type { Commit } from './commit.ts';
import type { RunningTurn } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import type { Origin } from './origin.ts';
import type { Output } from './output.ts';
import type { Handlers } from './types.ts';

/** What the abilities of one turn share. */
export interface TurnScope {
  readonly host: TurnHost;
  readonly claim: Claim;
  readonly origin: Origin;
  readonly commit: Commit;
  readonly output: Output;
  readonly running: RunningTurn;
}

export function requireOnEvent(where: string, { onEvent }: Pick<Handlers, 'onEvent'>): void {
  if (onEvent) return;
  throw new OptionsError(
    `${where} gives an event, and there is no onEvent to take it. Pass one to createRuntime, or export one from the handler file.`,
  );
}
