import type { Claim, ClaimRequest } from '../../core/queue.ts';

/** While low rows wait, one is claimed for this many others. */
const OTHERS_PER_LOW = 9;

/**
 * Shares a pump's workers between low rows and the rest. Low rows leave a quarter of the workers
 * free, so that another row need not wait for one, and get at least one claim in ten.
 */
export class LowShare {
  readonly #workers: number;
  /** Other rows claimed and not yet made up for. */
  #others = 0;

  constructor(workers: number) {
    this.#workers = workers;
  }

  /** The low rows' part in a request for `limit` claims, while `running` low ones have workers. */
  ask(limit: number, running: number): Pick<ClaimRequest, 'lowLimit' | 'lowFirst'> {
    const most = Math.max(1, Math.floor((this.#workers * 3) / 4));
    const lowLimit = Math.max(0, Math.min(limit, most - running));
    return { lowLimit, lowFirst: Math.min(lowLimit, Math.floor(this.#others / OTHERS_PER_LOW)) };
  }

  note(claims: Claim[]): void {
    let others = this.#others;
    for (const { low, control } of claims) if (!control) others += low ? -OTHERS_PER_LOW : 1;
    // Bounded, or a long time without low rows would let the next ones take over.
    this.#others = Math.max(0, Math.min(others, this.#workers + OTHERS_PER_LOW));
  }
}
