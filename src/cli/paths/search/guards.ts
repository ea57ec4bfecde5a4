import { isPlainObject } from '../../../core/plain-object.ts';
import type { GuardArgs, GuardHook } from '../../../testing/mutation/editor.ts';
import { reads } from '../../../testing/walker/pins.ts';
import type { ContextPath } from '../guess/options.ts';

export interface GuardCall {
  readonly transition: string;
  readonly passed: boolean;
  /** How many values it read. A guard that gets further through its conditions reads more. */
  readonly reads: number;
  readonly readsEvent: boolean;
  /** The last few texts and numbers that it read from the context, which it may compare the event with. */
  readonly held: readonly (readonly [ContextPath, unknown])[];
}

type Reads = Pick<GuardCall, 'reads' | 'readsEvent' | 'held'>;

const NO_READS: Reads = { reads: 0, readsEvent: false, held: [] };
const MAX_HELD = 6;

/** A guard's first calls are repeated this often, to catch one that seldom changes its answer. */
const FIRST_CALLS = 5;
const REPEATS = 100;

/** Watches a machine's guards, by the id of their transition. */
export class GuardWatch {
  /** Those that gave two answers to one question. */
  readonly unrepeatable = new Set<string>();
  /** Those that read what the tests pin. */
  readonly pinned = new Map<string, 'the time' | 'a random number'>();
  /** The context keys that each has read. */
  readonly keys = new Map<string, Set<string>>();
  readonly #counts = new Map<string, number>();
  #calls: GuardCall[] | undefined;

  /** Runs `work`, and adds the guards that it evaluated to `calls`. */
  during<T>(calls: GuardCall[], work: () => T): T {
    this.#calls = calls;
    try {
      return work();
    } finally {
      this.#calls = undefined;
    }
  }

  readonly hook: GuardHook = (transition, args, evaluate) => {
    if (!this.#calls) return evaluate(args);
    const { time, chance } = reads;
    const passed = Boolean(evaluate(args));
    if (reads.time > time) this.pinned.set(transition, 'the time');
    if (reads.chance > chance) this.pinned.set(transition, 'a random number');

    // Asking again would use up random numbers that the real run leaves for what follows.
    const mayRepeat = reads.chance === chance;
    const count = (this.#counts.get(transition) ?? 0) + 1;
    this.#counts.set(transition, count);
    for (let left = count > FIRST_CALLS ? 1 : REPEATS; mayRepeat && left > 0; left--) {
      if (Boolean(evaluate(args)) !== passed) this.unrepeatable.add(transition);
    }
    const seen = mayRepeat ? this.#watchReads(transition, args, evaluate) : NO_READS;
    this.#calls.push({ transition, passed, ...seen });
    return passed;
  };

  #watchReads(
    transition: string,
    { context, event }: GuardArgs,
    evaluate: (args: GuardArgs) => boolean,
  ): Reads {
    if (!this.keys.has(transition)) this.keys.set(transition, new Set());
    const keys = this.keys.get(transition)!;
    const held: [ContextPath, unknown][] = [];
    let [count, readsEvent] = [0, false];
    /** `path` is undefined within the event. */
    const watched = (value: unknown, path: ContextPath | undefined): unknown => {
      if (path && (typeof value === 'string' || typeof value === 'number'))
        held.push([path, value]);
      if ((!Array.isArray(value) && !isPlainObject(value)) || Object.isFrozen(value)) return value;
      return new Proxy(value, {
        get(target, key) {
          if (typeof key === 'symbol') return Reflect.get(target, key);
          count++;
          if (target === context) keys.add(key);
          readsEvent ||= target === event && key !== 'type';
          const step = Array.isArray(target) && /^\d+$/.test(key) ? Number(key) : key;
          return watched(Reflect.get(target, key), path && [...path, step]);
        },
      });
    };
    try {
      evaluate({ context: watched(context, []), event: watched(event, undefined) });
    } catch {
      // Only the reads are wanted, and a proxy can upset code that works on the real values.
    }
    return { reads: count, readsEvent, held: held.slice(-MAX_HELD).reverse() };
  }
}
