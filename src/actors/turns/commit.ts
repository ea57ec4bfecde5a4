/** The one place that builds what commits with an event's completion. */
import type { Effects } from '../../core/effects.ts';

function concat<T>(first: T[] | undefined, second: T[] | undefined): T[] | undefined {
  return first && second ? [...first, ...second] : (first ?? second);
}

/** Both, in order. A new member of `Effects` does not compile until it is listed here. */
export function combine(first: Effects, second: Effects): Effects {
  return {
    laneState: second.laneState === undefined ? first.laneState : second.laneState,
    outbound: concat(first.outbound, second.outbound),
    completes: concat(first.completes, second.completes),
  } satisfies Record<keyof Effects, unknown>;
}

/** Collects the writes of one run of a handler. They take effect together, or not at all. */
export class Commit {
  readonly #sources: (() => Effects | Promise<Effects>)[] = [];

  /** `source` is called once the handler has returned, after those added before it. It may throw. */
  add(source: () => Effects | Promise<Effects>): void {
    this.#sources.push(source);
  }

  async build(): Promise<Effects> {
    let effects: Effects = {};
    for (const source of this.#sources) effects = combine(effects, await source());
    return effects;
  }
}
