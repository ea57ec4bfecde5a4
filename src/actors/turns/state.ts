/** `turn.state`: the conversation's JSON, read at the claim and written with the commit. */
import { toStateJson, type Loss } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import type { Claim } from '../../core/queue.ts';
import type { Commit } from './commit.ts';

/** Paths may contain ids, so their number needs a limit. */
const MAX_WARNED_PATHS = 1000;

/** By an account's logger. A state keeps its shape from turn to turn, so each path is named once. */
const warnedPaths = new WeakMap<Logger, Set<string>>();

function warnOfLosses(logger: Logger, losses: Loss[]): void {
  const warned = warnedPaths.get(logger) ?? new Set();
  const unwarned = losses.filter(({ path }) => !warned.has(path));
  if (unwarned.length === 0 || warned.size >= MAX_WARNED_PATHS) return;
  for (const { path } of unwarned) warned.add(path);
  warnedPaths.set(logger, warned);
  logger.warn(
    'The state holds values that JSON does not keep; use plain objects, arrays, strings, finite numbers and booleans',
    { paths: unwarned.map(({ path, kind }) => `${path} (${kind})`).join(', ') },
  );
}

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
      turn.state === undefined
        ? undefined
        : toStateJson('turn.state', turn.state, (losses) => warnOfLosses(logger, losses));
    return { laneState: after === before ? undefined : (after ?? null) };
  });
}
