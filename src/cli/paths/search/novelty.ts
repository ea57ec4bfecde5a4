import { hash } from 'node:crypto';
import { leavesOf, rememberedStates } from '../../../charts/graph.ts';
import { isPlainObject } from '../../../core/plain-object.ts';
import { oldestFirst } from '../../../testing/walker/changes.ts';
import type { ModelState } from '../../../testing/walker/model.ts';
import { stateIfRead } from '../../../testing/walker/stub.ts';
import { toData } from '../../../testing/walker/data.ts';
import { fingerprint } from '../../../testing/walker/fingerprint.ts';
import type { ExploreOptions } from '../../../testing/walker/types.ts';
import { MAX_TYPED } from '../guess/stock.ts';
import type { SourceFacts } from '../source/types.ts';
import type { GuardWatch } from './guards.ts';
import type { Visit } from './stepper.ts';

/**
 * How new a step is. A search that goes on from the newest first is not drowned by a counter or a
 * list, which make states without end.
 *
 * 0. It is the first in its state, a guard got further than before, or a key that a guard reads has
 *    reached a number that the source names, or the start of such a text.
 * 1. It has one of the first few values of a context key, in a state that has not had that.
 * 2. It has a later value of a key that a guard reads.
 * 3. The numbers that guards read are in a new combination.
 * 4. It is only a new combination.
 */
export type Rank = 0 | 1 | 2 | 3 | 4;

const FIRST_VALUES = 3;
const MAX_VALUES = { number: 80, other: 8 };
/** Numbers beyond this count as one for each doubling, unless the source names them. */
const EXACT_UP_TO = 24;
const MAX_DEPTH = 3;
const MAX_ENTRIES = 40;

export class Novelty {
  readonly #states = new Set<string>();
  readonly #features = new Set<string>();
  /** For each place in the context, the order in which its values were first seen. */
  readonly #values = new Map<string, Map<unknown, number>>();
  readonly #named: ReadonlySet<unknown>;
  readonly #guards: GuardWatch;
  readonly #distinguish: ExploreOptions['distinguish'];

  constructor(facts: SourceFacts, guards: GuardWatch, { distinguish }: ExploreOptions) {
    const starts = (text: string): string[] =>
      Array.from(text, (_, index) => text.slice(0, index + 1));
    this.#named = new Set(
      facts.values.flatMap((value): unknown[] => {
        if (typeof value === 'string') return value.length <= MAX_TYPED ? starts(value) : [];
        return typeof value === 'number' ? [value] : [];
      }),
    );
    this.#guards = guards;
    this.#distinguish = distinguish;
  }

  get states(): number {
    return this.#states.size;
  }

  /** Text that two visits share only if they end in the same state. */
  keyOf({ step: { to }, text }: Visit): string {
    const context = this.#distinguish ? fingerprint(this.#distinguish(to.context)) : text;
    const rest = [to.value, rememberedStates(to.snapshot), to.timers, to.children];
    return hash('sha1', JSON.stringify(rest) + context + childStates(to).join(), 'base64');
  }

  /** Undefined if nothing about it is new. `isOpen` says whether a guard has yet to go both ways. */
  rank(visit: Visit, isOpen: (transition: string) => boolean): Rank | undefined {
    const { to } = visit.step;
    const progress = visit.guards
      .filter(({ transition }) => isOpen(transition))
      .map(({ transition, passed, reads }) => `${transition} ${passed} ${coarse(reads)}`);
    const hasProgress = this.#addAll(progress);
    const key = this.keyOf(visit);
    if (this.#states.has(key)) return hasProgress ? 0 : undefined;
    this.#states.add(key);

    const leaves = leavesOf(to.value);
    if (leaves.length === 0) leaves.push('');
    const read = new Set([...this.#guards.keys.values()].flatMap((keys) => [...keys]));
    const first = [
      JSON.stringify(rememberedStates(to.snapshot)),
      `${Math.min(to.children.length, 2)} children`,
      ...childStates(to).map(
        (state) => `child ${Math.min(FIRST_VALUES, this.#orderOf('', state))}`,
      ),
      ...leaves,
    ];
    const later: string[] = [];
    const named: string[] = [];
    const numbers: string[] = [];
    const data = this.#distinguish ? toData(this.#distinguish(to.context)) : visit.data;
    for (const [key, value] of Object.entries(Object(data) as object)) {
      for (const [place, each] of this.#summarize(key, value, 0)) {
        if (read.has(key) && this.#named.has(each)) named.push(`${place} is ${String(each)}`);
        if (read.has(key) && typeof each === 'number') numbers.push(String(each));
        const order = this.#orderOf(place, each);
        if (order < FIRST_VALUES) first.push(`${place}=${order}`);
        else if (order < Infinity && read.has(key)) later.push(`${place}=${order}`);
      }
    }
    const inEachLeaf = (features: string[]): string[] =>
      leaves.flatMap((leaf) => features.map((each) => `${leaf} ${each}`));
    const found = [
      this.#addAll([...leaves, ...named]) || hasProgress,
      this.#addAll(inEachLeaf(first)),
      this.#addAll(inEachLeaf([...later, ...named])),
      this.#addAll(inEachLeaf([numbers.join()])),
      true,
    ];
    return found.indexOf(true) as Rank;
  }

  #addAll(features: readonly string[]): boolean {
    const before = this.#features.size;
    for (const each of features) this.#features.add(each);
    return this.#features.size > before;
  }

  #orderOf(place: string, value: unknown): number {
    if (!this.#values.has(place)) this.#values.set(place, new Map());
    const values = this.#values.get(place)!;
    if (
      values.size < MAX_VALUES[typeof value === 'number' ? 'number' : 'other'] &&
      !values.has(value)
    ) {
      values.set(value, values.size);
    }
    return values.get(value) ?? Infinity;
  }

  #summarize(place: string, value: unknown, depth: number): [string, unknown][] {
    if (typeof value === 'number') return [[place, this.#named.has(value) ? value : coarse(value)]];
    if (typeof value !== 'object' || value === null) return [[place, value]];
    const inner = (key: string, each: unknown): [string, unknown][] =>
      depth < MAX_DEPTH ? this.#summarize(`${place}.${key}`, each, depth + 1) : [];
    if (Array.isArray(value)) {
      return [
        ...inner('length', value.length),
        ...value.slice(0, MAX_ENTRIES).flatMap((each) => inner('', each)),
      ];
    }
    if (!isPlainObject(value)) return this.#summarize(place, Object(value).size ?? 'object', depth);
    // A key that is not a word is an id, and those have no end.
    const entries = Object.entries(value).slice(0, MAX_ENTRIES);
    return [
      [place, entries.length],
      ...entries.flatMap(([key, each]) => inner(/^[a-z]+$/i.test(key) ? key : '', each)),
    ];
  }
}

function childStates({ childByName, mail }: ModelState): string[] {
  return oldestFirst([...childByName]).flatMap(([, child]) => {
    try {
      const state = stateIfRead(child, mail);
      return state ? [fingerprint(state)] : [];
    } catch {
      // The child fails on what it was sent. That shows if the parent asks for its state.
      return [];
    }
  });
}

function coarse(value: number): number {
  const size = Math.abs(value);
  return size <= EXACT_UP_TO
    ? Math.ceil(value)
    : Math.sign(value) * 2 ** Math.ceil(Math.log2(size));
}
