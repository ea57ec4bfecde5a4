import type { AnyStateMachine } from 'xstate';
import { activeStates, type ChartTransition } from '../../../charts/graph.ts';
import { Editor } from '../../../testing/mutation/editor.ts';
import { accepts } from '../../../testing/walker/causes.ts';
import { Instrumented } from '../../../testing/walker/instrument.ts';
import { createModel, type ModelState } from '../../../testing/walker/model.ts';
import { withPins } from '../../../testing/walker/pins.ts';
import type { Cause, ExploreOptions } from '../../../testing/walker/types.ts';
import { isPastDeadline, withDeadline } from '../deadline.ts';
import { createRandom, pickFrom } from '../random.ts';
import { causeOf, createSlots, slotKey, type Slot } from '../search/slots.ts';
import type { SourceFacts } from '../source/types.ts';
import { START_PINS } from '../start.ts';
import { Places } from './places.ts';
import { Probes, Shape } from './probe.ts';

export interface Learned {
  /** By `slotKey`. */
  readonly shapes: ReadonlyMap<string, Shape>;
  /** A value that the machine itself has put in each place of its context. */
  readonly examples: ReadonlyMap<string, unknown>;
}

const ROUND_MS = 10_000;
/** How often each slot is tried in each state, and the bounds on all those steps. */
const MIN_TRIES = 40;
const MIN_STEPS = 300;
const MAX_STEPS = 20_000;

/**
 * Finds which fields the machine reads from its input, events and children, and what it does with
 * them. It takes each step many times with probes for values, and lets guards pass or fail by chance.
 */
export function learn(
  machine: AnyStateMachine,
  samples: ExploreOptions,
  facts: SourceFacts,
): Learned {
  const instrumented = new Instrumented(machine);
  const predict = createModel(instrumented);
  const { chart } = instrumented;
  const slotsOf = createSlots(chart, samples, facts);
  const transitionsFrom = new Map<string, ChartTransition[]>(
    chart.states.map(({ id }) => [id, []]),
  );
  for (const transition of chart.transitions)
    transitionsFrom.get(transition.source)!.push(transition);
  const random = createRandom();
  const shapes = new Map<string, Shape>();
  const probes: Probes = new Probes({
    random,
    valueFor({ names }) {
      const compared = [...names].flatMap((name) => facts.valuesFor(name));
      const value = pickFrom(random, [...compared, 1, 'a', true, false, undefined]);
      places.noteGiven(value);
      return value;
    },
  });
  const places = new Places(probes);

  new Editor(instrumented).interceptGuards((_, args, evaluate) => {
    let passes = false;
    try {
      passes = evaluate(args);
    } catch {
      // It has shown what it reads, which is all that is wanted of it.
    }
    return random() < 0.5 ? passes : random() < 0.6;
  });

  // A value that is only compared leaves no trace on its probe, so the reading itself is noted.
  let current: Shape | undefined;
  function noting<T extends object>(holder: T, key: string): T {
    if (!Object.hasOwn(holder, key)) return holder;
    const get = (): unknown => ((current!.isRead = true), Reflect.get(holder, key));
    return Object.defineProperty({ ...holder }, key, { get });
  }
  const { machine: probedMachine } = instrumented;
  const { context } = probedMachine.config;
  const transition = probedMachine.transition.bind(probedMachine);
  probedMachine.transition = (snapshot, event, scope) =>
    transition(snapshot, probes.shapeOf(event) ? event : noting(event, 'output'), scope);
  if (typeof context === 'function') {
    probedMachine.config = {
      ...probedMachine.config,
      context: (args: object) => context(noting(args, 'input')),
    };
  }

  function probed(slot: Slot, state: ModelState | undefined): Cause {
    const key = slotKey(slot);
    if (!shapes.has(key)) shapes.set(key, new Shape(undefined));
    const shape = (current = shapes.get(key)!);
    if (slot.kind === 'event')
      return { kind: 'event', event: probes.object(shape, { type: slot.name }) as never };
    if (slot.kind === 'error')
      return causeOf(slot, state, probes.object(shape, {}, Error.prototype))!;
    const given = slot.kind === 'init' ? (samples.inputs ?? [samples.input]) : [];
    const value =
      pickFrom(random, given) ?? (random() < 0.5 ? probes.object(shape) : probes.sample(shape));
    return causeOf(slot, state, value)!;
  }

  function take(slot: Slot, from: ModelState | undefined): ModelState | undefined {
    try {
      const cause = probed(slot, from);
      const step = withPins(START_PINS, () => predict(cause, from)).result;
      places.noteStep(step);
      return step.to;
    } catch {
      return undefined;
    }
  }

  // Each slot gets the same attention, however deep in the chart it lies.
  const spots = new Map<string, { slot: Slot; from: ModelState | undefined; tries: number }>();
  function offer(from: ModelState | undefined): void {
    const active = from
      ? activeStates(from.snapshot).flatMap((id) => transitionsFrom.get(id) ?? [])
      : [];
    for (const slot of from?.done ? [] : slotsOf(from)) {
      const own = active.filter(
        ({ kind, event }) => kind === slot.kind && (kind !== 'event' || accepts(event, slot.name)),
      );
      const key = `${slotKey(slot)} ${own.map(({ source }) => source).join()}`;
      const known = spots.get(key);
      // A later state holds more probes, but may be one that only forced guards lead to.
      if (!known) spots.set(key, { slot, from, tries: 0 });
      else if (random() < 0.2) Object.assign(known, { slot, from });
    }
  }

  const tries = Math.max(MIN_TRIES, MIN_STEPS / Math.max(1, chart.transitions.length));
  let steps = 0;
  let latest: { tries: number } | undefined;
  /** Returns whether there was anything left to try. */
  function round(): boolean {
    const before = steps;
    for (const spot of spots.values()) {
      if (spot.tries++ >= tries || steps >= MAX_STEPS) continue;
      steps++;
      latest = spot;
      const next = take(spot.slot, spot.from);
      if (next) offer(next);
    }
    return steps > before;
  }

  offer(undefined);
  const { parse } = JSON;
  JSON.parse = (text, reviver) => probes.parsed(text) ?? parse(text, reviver);
  for (let isOver = false; !isOver;) {
    try {
      // A deadline skips the inner pins' clean-up, so these put the real globals back.
      isOver = !withPins(START_PINS, () => withDeadline(ROUND_MS, round)).result;
    } catch (error) {
      // A probe or a forced guard can lead anywhere, even into an endless loop.
      if (!isPastDeadline(error) || !latest) throw error;
      latest.tries = Infinity;
    }
  }
  JSON.parse = parse;
  places.restorePrototypes();
  return { shapes, examples: places.examples };
}
