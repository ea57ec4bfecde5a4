import type { ChartGraph } from '../../../charts/graph.ts';
import { fingerprint } from '../../../testing/walker/fingerprint.ts';
import type { ExploreOptions } from '../../../testing/walker/types.ts';
import type { Choices, Decision } from '../guess/builder.ts';
import type { Guesser } from '../guess/guesser.ts';
import type { Choice } from '../guess/options.ts';
import { pickEarly, pickFrom, type Random } from '../random.ts';
import type { SourceFacts } from '../source/types.ts';
import { createSlots, samplesFor, samplesKey, slotKey, type Slot } from './slots.ts';
import { isVisit, type Move, type Outcome, type Visit } from './stepper.ts';

const RANDOM_NUMBERS = [0, 0.9999, 0.6, 0.2, 0.8, 0.1, 0.3, 0.5, 0.7, 0.9];
const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const WAITS_MS = [
  0,
  60_000,
  HOUR_MS,
  7 * HOUR_MS,
  12 * HOUR_MS,
  19 * HOUR_MS,
  5 * DAY_MS,
  400 * DAY_MS,
  40_000 * DAY_MS,
];
const MAX_HINTED = 10;

/** Guesses that were of use, and may be again from another state. */
class Guesses {
  readonly #bySlot = new Map<string, Map<string, Choices>>();
  readonly #counts = new Map<string, number>();
  readonly #limit: number;

  /** `limit` is how many are kept that took the same route. */
  constructor(limit: number) {
    this.#limit = limit;
  }

  add(move: Move, route: string): void {
    const known = this.#bySlot.get(slotKey(move)) ?? new Map<string, Choices>();
    const [key, count] = [fingerprint(move.choices), this.#counts.get(route) ?? 0];
    if (known.has(key) || count >= this.#limit) return;
    this.#bySlot.set(slotKey(move), known.set(key, move.choices!));
    this.#counts.set(route, count + 1);
  }

  /** The move, with each guess that is kept for its slot. */
  for(move: Move): Move[] {
    const known = move.sample === undefined ? this.#bySlot.get(slotKey(move)) : undefined;
    return Array.from(known?.values() ?? [], (choices) => ({ ...move, choices }));
  }
}

/** Says which moves there are from a step, and how each can be varied. */
export class Moves {
  /** Whether to guess beyond the user's lists of samples, for what they leave untested. */
  goesBeyondSamples = false;
  readonly proven = new Guesses(14);
  readonly fruitful = new Guesses(40);
  readonly #slotsOf: ReturnType<typeof createSlots>;
  readonly #samples: ExploreOptions;
  readonly #guesser: Guesser;
  readonly #waits: readonly number[];

  constructor(chart: ChartGraph, samples: ExploreOptions, facts: SourceFacts, guesser: Guesser) {
    this.#slotsOf = createSlots(chart, samples, facts);
    this.#samples = samples;
    this.#guesser = guesser;
    const named = facts.values.filter(
      (value): value is number =>
        Number.isInteger(value) && Number(value) > 99 && Number(value) < DAY_MS,
    );
    this.#waits = [...WAITS_MS, ...named.slice(0, 6)];
  }

  /** Each sample, and the likeliest guess for a slot that has none. */
  from(visit: Visit | undefined): Move[] {
    const state = visit?.step.to;
    if (state?.done) return [];
    return this.#slotsOf(state).flatMap((slot) => {
      const samples = samplesFor(slot, state, this.#samples);
      if (!samples) return [slot];
      const given = samples.map((_, sample): Move => ({ ...slot, sample }));
      return this.#mayGuess(slot, visit) && given.length > 0 ? [...given, slot] : given;
    });
  }

  /** Remembers a guess that led to a new state: by getting past a guard, or by storing a new kind of value. */
  learnFrom({ move, guards, step }: Visit, isNewValue: boolean): void {
    if (!move.choices || step.transitions.length === 0) return;
    if (guards.some(({ readsEvent }) => readsEvent)) this.proven.add(move, step.transitions.join());
    if (isNewValue) this.fruitful.add(move, step.transitions.join());
  }

  /** The outcome's move, with a value replaced by one that its guards read from the context. */
  hinted(outcome: Outcome | undefined): Move[] {
    const held = isVisit(outcome)
      ? outcome.guards.flatMap((call) => (call.readsEvent ? call.held : []))
      : [];
    if (!outcome || held.length === 0) return [];
    const { parent, move } = outcome;
    const distinct = [...new Map(held.map((each) => [each[1], each])).values()];
    const decisions = this.#decisions(parent, move);
    return [0, 1]
      .flatMap((offset) =>
        distinct
          .filter(([, value]) => offset === 0 || typeof value === 'number')
          .flatMap(([path, value]) =>
            decisions.flatMap((each) =>
              each.accepts?.(value) ? [withChoice(move, each, { path, offset })] : [],
            ),
          ),
      )
      .slice(0, MAX_HINTED);
  }

  /** The moves that differ from this one in one thing, the most promising first. */
  neighbours(visit: Visit | undefined, move: Move, outcome: Outcome | undefined): Move[] {
    const lists = [
      ...this.#decisions(visit, move).map((each) =>
        each.options().map((choice) => withChoice(move, each, choice)),
      ),
      outcome?.readsChance ? RANDOM_NUMBERS.map((random) => ({ ...move, random })) : [],
      outcome?.readsTime ? this.#waits.map((waitMs) => ({ ...move, waitMs })) : [],
    ];
    const longest = Math.max(...lists.map(({ length }) => length));
    return Array.from({ length: longest }, (_, rank) =>
      lists.flatMap((list) => list[rank] ?? []),
    ).flat();
  }

  /** The move with a few things changed, or itself if it has nothing to change. */
  vary(random: Random, visit: Visit | undefined, move: Move, outcome?: Outcome): Move {
    let varied =
      (random() < 0.4 &&
        pickFrom(random, [
          ...this.proven.for(move),
          ...this.fruitful.for(move),
          ...this.hinted(outcome),
        ])) ||
      move;
    if (outcome?.readsChance) varied = { ...varied, random: Math.floor(random() * 1_000) / 1_000 };
    if (outcome?.readsTime && random() < 0.7)
      varied = { ...varied, waitMs: pickFrom(random, this.#waits)! };
    for (let isFirst = varied === move; isFirst || random() < 0.45; isFirst = false) {
      const decision = pickFrom(random, this.#decisions(visit, varied));
      if (!decision) break;
      const choice = pickEarly(random, decision.options());
      if (choice) varied = withChoice(varied, decision, choice);
    }
    return varied;
  }

  #decisions(visit: Visit | undefined, move: Move): readonly Decision[] {
    if (move.sample !== undefined) return [];
    return this.#guesser.guess(move, move.choices ?? new Map(), visit?.data).decisions;
  }

  /** Input that was given, and samples that a function chooses, are all that can happen. */
  #mayGuess(slot: Slot, visit: Visit | undefined): boolean {
    if (!this.goesBeyondSamples || !visit) return false;
    const [table, key] = samplesKey(slot, visit.step.to, this.#samples);
    return Array.isArray(Reflect.get(this.#samples[table]!, key!)) && this.#guesser.hasValue(slot);
  }
}

function withChoice(move: Move, { path }: Decision, choice: Choice): Move {
  return { ...move, choices: new Map(move.choices).set(path, choice) };
}
