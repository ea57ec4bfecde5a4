import type { InboundMessage } from '../../core/message.ts';
import type { Effects } from '../../core/store.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { createConditions, type Conditions } from '../queue/conditions.ts';
import { untilAborted } from './until-aborted.ts';

/**
 * A turn as control events see it. Those that reach it are kept in its event's own row until it
 * commits, so a rerun is handed them again, in the same order.
 */
export class RunningTurn {
  readonly #delivery: Delivery;
  /** The events merged into this turn, which end with it. */
  readonly #merged: string[];
  readonly #controls: InboundMessage[];
  #conditions: Conditions | undefined;
  /** How many of the controls are committed, and how many the handler has taken. */
  #stored: number;
  #taken = 0;
  #waits = 0;

  constructor(delivery: Delivery, merged: string[]) {
    this.#delivery = delivery;
    this.#merged = merged;
    const { progress } = delivery.claim;
    this.#controls = progress === undefined ? [] : (JSON.parse(progress) as InboundMessage[]);
    this.#stored = this.#controls.length;
  }

  /** A control event is only ever meant for a turn whose message came before it. */
  mayBeControlledBy({ claim }: Delivery): boolean {
    return this.#delivery.isUnsettled && this.#delivery.claim.queuedAt <= claim.queuedAt;
  }

  /** Restarts the time limit, unless that is suspended. */
  showLife(): void {
    if (this.#waits === 0) this.#delivery.keepAlive();
  }

  /** False if the turn ended first. `effects` are the control event's own. */
  async forward(control: InboundMessage, effects: Effects): Promise<boolean> {
    this.#controls.push(control);
    if (!(await this.#delivery.hold(effects, JSON.stringify(this.#controls)))) return false;
    this.#stored += 1;
    this.#conditions?.check();
    return true;
  }

  cancel(effects: Effects): Promise<boolean> {
    return this.#delivery.supersede({
      ...effects,
      completes: [...(effects.completes ?? []), ...this.#merged],
    });
  }

  /** Takes the next control event. The time limit is suspended meanwhile. */
  async next(signal: AbortSignal): Promise<InboundMessage> {
    const conditions = (this.#conditions ??= createConditions());
    const hasOne = (): boolean => this.#taken < this.#stored;
    this.#waits += 1;
    this.#delivery.wait();
    try {
      while (!hasOne()) await untilAborted(signal, () => conditions.until(hasOne));
      return this.#controls[this.#taken++]!;
    } finally {
      this.#waits -= 1;
      this.showLife();
    }
  }
}
