import { isDeepStrictEqual } from 'node:util';
import type { AnyStateMachine } from 'xstate';
import type { ChartGraph } from '../../../charts/graph.ts';
import { Editor } from '../../../testing/mutation/editor.ts';
import type { Mutation } from '../../../testing/mutation/mutations.ts';
import { ASSIGN_MARK } from '../../../testing/walker/assigns.ts';
import { changesOf, type Changes } from '../../../testing/walker/changes.ts';
import { toData } from '../../../testing/walker/data.ts';
import { fingerprint } from '../../../testing/walker/fingerprint.ts';
import { Instrumented } from '../../../testing/walker/instrument.ts';
import { createModel, type ModelState, type ModelStep } from '../../../testing/walker/model.ts';
import { advance, pin, reads, withPins, type PinState } from '../../../testing/walker/pins.ts';
import { missing } from '../../../testing/walker/step.ts';
import type { Cause, ExploreOptions } from '../../../testing/walker/types.ts';
import { isPastDeadline, withDeadline } from '../deadline.ts';
import type { Choices } from '../guess/builder.ts';
import type { Guesser } from '../guess/guesser.ts';
import { START_PINS } from '../start.ts';
import { GuardWatch, type GuardCall } from './guards.ts';
import { causeOf, samplesFor, slotKey, type Slot } from './slots.ts';

/** A slot and how to fill it. It can be taken again from another state. */
export interface Move extends Slot {
  /** The index of one of the user's samples. Without it the value is guessed. */
  readonly sample?: number;
  readonly choices?: Choices;
  /** The time since the step before, and the first random number, in place of the usual ones. */
  readonly waitMs?: number | undefined;
  readonly random?: number | undefined;
}

interface Attempt {
  readonly parent: Visit | undefined;
  readonly move: Move;
  readonly cause: Cause;
  /** How many steps come before it. */
  readonly depth: number;
  /** The time and chance that it was taken with. */
  readonly pins: PinState;
  readonly readsTime: boolean;
  readonly readsChance: boolean;
}

/** A step that was taken, and the way to it. */
export interface Visit extends Attempt {
  readonly step: ModelStep;
  /** A copy of the context after it, and that copy's text. */
  readonly data: unknown;
  readonly text: string;
  readonly guards: readonly GuardCall[];
  readonly nextPins: PinState;
}

/** A step that made the machine throw. */
export interface Failure extends Attempt {
  readonly error: unknown;
}

type Begun = Pick<Attempt, 'parent' | 'move' | 'cause'>;

export type Outcome = Visit | Failure;

/** A context this long costs as much to handle as one more step. */
const CHARACTERS_PER_STEP = 500;

export function isVisit(outcome: Outcome | undefined): outcome is Visit {
  return outcome !== undefined && 'step' in outcome;
}

/** The steps that lead to this one, and itself. */
export function pathTo<T extends Outcome>(last: T): [...Visit[], T] {
  const path: Visit[] = [];
  for (let each = last.parent; each; each = each.parent) path.push(each);
  return [...path.reverse(), last];
}

/** Takes moves on the model of a machine, from any step taken before. */
export class Stepper {
  readonly chart: ChartGraph;
  readonly editor: Editor;
  readonly guards = new GuardWatch();
  /** The effort so far, in steps. Unlike time, it is the same in every run. */
  work = 0;
  /** The steps that never ended. */
  readonly hangs: Begun[] = [];
  #latest: Begun | undefined;
  /** What those steps had in common with others that are no longer tried: a mutation, or one of `keysOf`. */
  readonly #avoided = new Set<string | Mutation>();
  readonly #instrumented: Instrumented;
  readonly #predict: ReturnType<typeof createModel>;
  readonly #samples: ExploreOptions;
  readonly #guesser: Guesser;
  readonly #changes = new WeakMap<Visit, Changes>();
  /** Once the machine is seen to change its context in place, a state serves only one step. */
  #changesInPlace = false;
  #unused: Visit | undefined;

  constructor(machine: AnyStateMachine, samples: ExploreOptions, guesser: Guesser) {
    this.#instrumented = new Instrumented(machine);
    this.#predict = createModel(this.#instrumented);
    this.#samples = samples;
    this.#guesser = guesser;
    this.chart = this.#instrumented.chart;
    this.editor = new Editor(this.#instrumented);
    this.editor.interceptGuards(this.guards.hook);
  }

  /** Undefined if the move cannot happen there, or depends on a guard that is not repeatable. */
  take(parent: Visit | undefined, move: Move): Outcome | undefined {
    if (parent?.step.to.done) return undefined;
    if (
      this.#avoided.size > 0 &&
      [slotKey(move), ...keysOf(move)].some((key) => this.#avoided.has(key))
    )
      return undefined;
    const from = this.#stateOf(parent);
    const cause = this.#causeOf(move, from);
    if (!cause) return undefined;
    this.#latest = { parent, move, cause };
    const pins = pinsFor(parent, move, cause, from);
    const guards: GuardCall[] = [];
    const { time, chance } = reads;
    const attempt = (): Attempt => ({
      parent,
      move,
      cause,
      depth: parent ? parent.depth + 1 : 0,
      pins,
      readsTime: reads.time > time,
      readsChance: reads.chance > chance,
    });
    try {
      const run = (): ModelStep => this.#step(cause, from, parent);
      const { result: step, pins: nextPins } = withPins(pins, () =>
        this.guards.during(guards, run),
      );
      if (guards.some(({ transition }) => this.guards.unrepeatable.has(transition)))
        return undefined;
      refuseLostChildren(step);
      const isSame = parent && step.transitions.length === 0;
      const data = isSame ? parent.data : toData(step.to.context);
      const text = isSame ? parent.text : fingerprint(data);
      return (this.#unused = { ...attempt(), step, data, text, guards, nextPins });
    } catch (error) {
      return { ...attempt(), error };
    }
  }

  changes(visit: Visit): Changes {
    if (!this.#changes.has(visit)) {
      this.#changes.set(visit, this.#changesOf(visit.step, visit.parent, visit.data));
    }
    return this.#changes.get(visit)!;
  }

  /** Whether this step would go otherwise on a machine broken in this way. */
  shows(visit: Visit, mutation: Mutation): boolean {
    if (this.#avoided.has(mutation)) return false;
    const expected = this.changes(visit);
    const { parent, move, pins } = visit;
    const from = this.#stateOf(parent);
    const cause = this.#changesInPlace ? this.#causeOf(move, from)! : visit.cause;
    try {
      const run = (): ModelStep =>
        this.editor.mutate(mutation, () => this.#step(cause, from, parent));
      const step = withPins(pins, run).result;
      return !isDeepStrictEqual(this.#changesOf(step, parent, toData(step.to.context)), expected);
    } catch {
      return true;
    }
  }

  /** Runs `work`. If a step in it never ends, gives up there, and avoids the likes of that step from then on. */
  unlessHung<T>(ms: number, work: () => T): T | undefined {
    try {
      // A deadline skips the inner pins' clean-up, so these put the real globals back.
      return withPins(START_PINS, () => withDeadline(ms, work)).result;
    } catch (error) {
      if (!isPastDeadline(error) || !this.#latest) throw error;
      const { move } = this.#latest;
      const mutation = this.editor.undo();
      if (!mutation) this.hangs.push(this.#latest);
      for (const key of mutation ? [mutation] : move.choices?.size ? keysOf(move) : [slotKey(move)])
        this.#avoided.add(key);
      return undefined;
    }
  }

  /** Without the names of assigns, so that the search looks for a step in which each has an effect. */
  #changesOf(step: ModelStep, parent: Visit | undefined, data: unknown): Changes {
    const actions = step.actions.filter(({ type }) => type !== ASSIGN_MARK);
    return changesOf(this.#instrumented, { ...step, actions }, parent?.data ?? {}, data);
  }

  #step(cause: Cause, from: ModelState | undefined, parent: Visit | undefined): ModelStep {
    this.work += 1 + (parent?.text.length ?? 0) / CHARACTERS_PER_STEP;
    let isIgnored = false;
    try {
      const step = this.#predict(cause, from);
      isIgnored = step.transitions.length === 0;
      return step;
    } finally {
      if (parent && !isIgnored && !this.#changesInPlace) {
        this.#changesInPlace = !isDeepStrictEqual(toData(from!.context), parent.data);
      }
    }
  }

  #stateOf(visit: Visit | undefined): ModelState | undefined {
    const isUnused = visit === this.#unused;
    this.#unused = undefined;
    if (!visit || !this.#changesInPlace || isUnused) return visit?.step.to;
    let state: ModelState | undefined;
    try {
      for (const { move, pins, parent } of pathTo(visit)) {
        const cause = this.#causeOf(move, state)!;
        state = withPins(pins, () => this.#step(cause, state, parent)).result.to;
      }
    } catch {
      // The way here was not repeatable. Running the tests for real will show that.
    }
    return state ?? visit.step.to;
  }

  #causeOf(move: Move, from: ModelState | undefined): Cause | undefined {
    if (move.sample === undefined) {
      return causeOf(
        move,
        from,
        this.#guesser.guess(move, move.choices ?? new Map(), from?.context).value,
      );
    }
    const samples = samplesFor(move, from, this.#samples) ?? [];
    return move.sample < samples.length ? causeOf(move, from, samples[move.sample]) : undefined;
  }
}

/** The parts of a move's value that depart from the likeliest guess. */
function keysOf(move: Move): string[] {
  return Array.from(move.choices?.keys() ?? [], (path) => `${slotKey(move)} ${path}`);
}

function pinsFor(
  parent: Visit | undefined,
  move: Move,
  cause: Cause,
  from: ModelState | undefined,
): PinState {
  const before = parent?.nextPins ?? START_PINS;
  const now =
    move.waitMs === undefined ? undefined : new Date(before.now! + move.waitMs).toISOString();
  return advance(pin(before, { now, random: move.random }), cause, from);
}

/** XState lets a new child take a running one's id, and then nothing can stop the first. */
function refuseLostChildren({ cause, from, to, actions }: ModelStep): void {
  if (cause.kind === 'init' || to.done) return;
  const stopped = new Set<unknown>(
    actions.map(({ type, params }) => type === 'xstate.stopChild' && params),
  );
  for (const [name, child] of missing(from.childByName, to.childByName)) {
    if (stopped.has(child) || ('child' in cause && cause.child === name)) continue;
    throw new Error(
      `A new child takes the id of "${name}", which is still running and can never be stopped.`,
    );
  }
}
