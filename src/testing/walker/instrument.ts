import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { isMachine, markSteps, sourceName, toGraph, type ChartGraph } from '../../charts/graph.ts';
import { OptionsError, suggest } from '../../core/options.ts';
import { markAssign } from './assigns.ts';
import { remember } from './remember.ts';
import { stubFor } from './stub.ts';
import type { WalkState } from './types.ts';

/** Eventless transitions and raised events in one step, beyond which it counts as a loop. */
export const MAX_MICROSTEPS = 1_000;

export interface Timer {
  readonly event: AnyEventObject;
  readonly delayMs: number;
}

/** A state, with the timers and children behind its names. */
export interface RunState<T extends Timer = Timer> extends WalkState {
  readonly timerByName: ReadonlyMap<string, T>;
  readonly childByName: ReadonlyMap<string, AnyActorRef>;
}

/** A machine instrumented for testing, shared by the model and by real runs. */
export class Instrumented {
  readonly chart: ChartGraph;
  /** The machine, with its transitions marked and its named actors replaced. */
  readonly machine: AnyStateMachine;
  /** Undoes what earlier runs changed in place in the initial context, which all of them share. */
  readonly resetContext: () => void;
  /** The path of each state that has none inside it, by id. */
  readonly leaves: ReadonlyMap<string, string>;
  readonly #paths: ReadonlySet<string>;
  readonly #generatedIds: ReadonlySet<string>;
  readonly #delays: ReadonlyMap<string, string>;

  constructor(original: AnyStateMachine) {
    this.chart = toGraph(original);
    const { states, transitions } = this.chart;
    const invokes = states.flatMap((state) => state.invokes);
    const sources = [...Object.keys(original.implementations.actors), ...invokes.map((i) => i.src)];
    const actors = Object.fromEntries(
      sources.map((src) => [src, stubFor(original.implementations.actors[src])]),
    );
    const actions = Object.fromEntries(
      Object.entries(original.implementations.actions).map(([name, each]) => [
        name,
        markAssign(name, each),
      ]),
    );
    this.machine = markSteps(original.provide({ actors, actions }));
    this.machine.options = { ...this.machine.options, maxIterations: MAX_MICROSTEPS };
    this.resetContext = remember(original.config.context);
    this.leaves = new Map(
      states.filter(({ children }) => children.length === 0).map(({ id, path }) => [id, path]),
    );
    this.#paths = new Set(states.slice(1).map((state) => state.path));
    this.#generatedIds = new Set(
      states.flatMap((state) => state.invokes.map((_, index) => `${index}.${state.id}`)),
    );
    this.#delays = new Map(
      transitions
        .filter(({ kind }) => kind === 'after')
        .map(({ event, trigger }) => [event, trigger.slice('after '.length)]),
    );
  }

  toState<T extends Timer>(
    snapshot: AnyMachineSnapshot,
    timers: Iterable<T>,
    children: Iterable<AnyActorRef>,
  ): RunState<T> {
    const timerByName = byName(
      [...timers].sort((a, b) => compare(a.event.type, b.event.type)),
      ({ event }) => this.#delays.get(event.type) ?? event.type,
    );
    const order = (child: AnyActorRef): string =>
      child.id === child.sessionId ? '' : String(child.id);
    const childByName = byName(
      [...children].sort((a, b) => compare(order(a), order(b))),
      (child) => this.#childName(child),
    );
    return {
      snapshot,
      value: snapshot.value,
      context: snapshot.context,
      done: snapshot.status === 'done',
      timers: [...timerByName.keys()].sort(),
      children: [...childByName.keys()].sort(),
      timerByName,
      childByName,
      matches: (...wanted) => {
        const unknown = wanted.find((path) => !this.#paths.has(path));
        if (unknown === undefined) return wanted.some((path) => snapshot.matches(path));
        const advice = suggest(unknown, [...this.#paths]);
        throw new OptionsError(`"${this.chart.id}" has no state "${unknown}". ${advice}`);
      },
    };
  }

  /** Whether this is the event of an `after` transition. */
  isDelay({ type }: AnyEventObject): boolean {
    return this.#delays.has(type);
  }

  #childName(child: AnyActorRef): string {
    const source = sourceName(child.src);
    if (child.id === child.sessionId) return source;
    return this.#generatedIds.has(child.id) && source === child.src ? source : String(child.id);
  }
}

const cache = new WeakMap<AnyStateMachine, Instrumented>();

export function instrument(original: AnyStateMachine): Instrumented {
  if (!isMachine(original)) {
    throw new OptionsError('Expected an XState 5 machine. Pass what createMachine returns.');
  }
  if (!cache.has(original)) cache.set(original, new Instrumented(original));
  return cache.get(original)!;
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Items with the same name are numbered: `retry`, `retry #2`. */
function byName<T>(items: T[], nameOf: (item: T) => string): Map<string, T> {
  const named = new Map<string, T>();
  const counts = new Map<string, number>();
  for (const item of items) {
    const name = nameOf(item);
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    named.set(count === 1 ? name : `${name} #${count}`, item);
  }
  return named;
}
