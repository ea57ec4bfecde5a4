import type { TimerChange } from '../../../core/effects.ts';
import { checkName } from '../limits.ts';
import { requireOnEvent, type TurnScope } from '../scope.ts';
import { NameCount, type StoredNames } from './count.ts';
import { toTimerChange, type When } from './when.ts';

/** `turn.schedule` and `turn.unschedule`. */
export class Timers {
  readonly #scope: TurnScope;
  readonly #count: NameCount;
  /** By name, in the order of each one's last call. */
  readonly #changes = new Map<string, TimerChange>();

  constructor(scope: TurnScope, names: StoredNames | undefined) {
    this.#scope = scope;
    this.#count = new NameCount('timer', scope.claim, names);
    scope.commit.add(() => ({ timers: [...this.#changes.values()] }));
  }

  schedule(name: string, when: When): void {
    const where = 'turn.schedule';
    const { host, origin, commit, output } = this.#scope;
    if (!output.accepts('schedule')) return;
    requireOnEvent(where, host.handlers);
    const owner = { conversation: output.place.conversation!, isQuiet: origin.isQuiet };
    const change = toTimerChange(where, host, owner, name, when);
    commit.count(where, Buffer.byteLength(change.timer!.payload));
    this.#count.add(where, name);
    this.#changes.delete(name);
    this.#changes.set(name, change);
  }

  unschedule(name: string): void {
    if (!this.#scope.output.accepts('unschedule')) return;
    this.#count.delete(checkName('turn.unschedule', name));
    this.#changes.set(name, { kind: 'timer', name });
  }
}
