/** Holds a conversation to its limit on timers or questions, at the call and mostly without a read. */
import type { TimerKind } from '../../../core/effects.ts';
import type { HawserError } from '../../../core/errors.ts';
import type { Claim } from '../../../core/queue.ts';
import type { TurnHost } from '../host.ts';
import { MAX_TIMERS, overLimit } from '../limits.ts';

export type StoredNames = Record<TimerKind, ReadonlySet<string>>;

export function tooManyError(where: string, kind: TimerKind): HawserError {
  return overLimit(
    `${where}: a conversation can have at most ${MAX_TIMERS} ${kind}s.`,
    `Cancel some first, or use one ${kind} for several things.`,
  );
}

/** Near the limit, a turn must know which of its names only replace a stored one. */
export function isNearLimit({ timers = 0, questions = 0 }: Claim): boolean {
  return Math.max(timers, questions) > MAX_TIMERS / 2;
}

export async function readNames({ inbox }: TurnHost, { lane }: Claim): Promise<StoredNames> {
  async function read(kind: TimerKind): Promise<Set<string>> {
    const stored = await inbox.timers({ kind, lane, limit: Infinity });
    return new Set(stored.map(({ name }) => name));
  }
  const [timer, question] = await Promise.all([read('timer'), read('question')]);
  return { timer, question };
}

/** The names that a conversation will have once this turn commits. */
export class NameCount {
  readonly #kind: TimerKind;
  readonly #known: Set<string>;
  /** Stored ones whose names were not read, which are taken to differ from any that the turn sets. */
  readonly #unread: number;

  constructor(kind: TimerKind, claim: Claim, names: StoredNames | undefined) {
    this.#kind = kind;
    this.#known = new Set(names?.[kind]);
    this.#unread = names ? 0 : ((kind === 'timer' ? claim.timers : claim.questions) ?? 0);
  }

  add(where: string, name: string): void {
    if (!this.#known.has(name) && this.#known.size + this.#unread >= MAX_TIMERS)
      throw tooManyError(where, this.#kind);
    this.#known.add(name);
  }

  delete(name: string): void {
    this.#known.delete(name);
  }
}
