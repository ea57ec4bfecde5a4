/** What a turn leaves for a caller of `runtime.dispatch` who is waiting for it, perhaps on another host. */
import type { Effects } from '../../core/effects.ts';
import type { SentContent } from '../../messages/content.ts';
import type { AnyJson } from './events.ts';
import type { TurnScope } from './scope.ts';

/** What an event's turn committed. */
export interface DispatchResult<State = AnyJson> {
  state: State | undefined;
  /** What it said in its own conversation, in order. */
  replies: SentContent[];
}

/** Long enough for a caller to repeat its request. */
const KEPT_MS = 3_600_000;

export function withResult({ host, claim, output }: TurnScope, effects: Effects): Effects {
  const { laneState = claim.laneState, forget } = effects;
  const state: unknown = laneState && !forget ? JSON.parse(laneState) : undefined;
  const result: DispatchResult = { state, replies: output.said! };
  return {
    ...effects,
    results: [{ value: JSON.stringify(result), keepUntil: host.now() + KEPT_MS }],
  };
}
