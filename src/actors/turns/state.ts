/** `turn.state`: the conversation's JSON, read at the claim and written with the commit. */
import type { Logger } from '../../core/logger.ts';
import type { Claim } from '../../core/queue.ts';
import { toCheckedJson } from './checked-json.ts';
import type { Commit } from './commit.ts';

/** Loads the state into `turn`, and has `commit` store it if the handler changes it. */
export function trackState(
  turn: { state: unknown },
  { laneState: before }: Claim,
  commit: Commit,
  logger: Logger,
): void {
  turn.state = before === undefined ? undefined : JSON.parse(before);
  commit.add(() => {
    const after =
      turn.state === undefined ? undefined : toCheckedJson('turn.state', turn.state, logger);
    return { laneState: after === before ? undefined : (after ?? null) };
  });
}
