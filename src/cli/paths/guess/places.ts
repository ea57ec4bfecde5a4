import { isPlainObject } from '../../../core/plain-object.ts';
import type { ModelStep } from '../../../testing/walker/model.ts';
import { PLACE_SEPARATOR, type Probes, type Shape } from './probe.ts';
import { singular } from './stock.ts';

/** The place of a list's items. */
export const ITEM = '[]';

/** How much of the context is looked through after each step. */
const MAX_DEPTH = 5;
const MAX_ENTRIES = 60;

/** Notes where a machine puts the probes that it is given, and what it keeps there itself. */
export class Places {
  /** A value that the machine itself has put in each place of its context. */
  readonly examples = new Map<string, unknown>();
  readonly #probes: Probes;
  readonly #ownPlaces = new Set<string>();
  /** The real values given in place of probes in this step, which are no examples of anything. */
  readonly #given = new Set<unknown>();
  /** Keys that the context may have only because such a value was given. */
  readonly #strayKeys = new Set<string>();
  /** The objects that now inherit from a probe, with their own prototypes. */
  readonly #heirs = new Map<object, object | null>();

  constructor(probes: Probes) {
    this.#probes = probes;
  }

  noteGiven(value: unknown): void {
    this.#given.add(value);
    this.#strayKeys.add(String(value));
  }

  noteStep({ cause, to, effects, actions }: ModelStep): void {
    // Only the first context is sure to hold the machine's own values.
    this.#scan(to.context, [], cause.kind === 'init');
    for (const { detail } of effects) this.#notePassedOn(detail, 0);
    for (const { type, params } of actions) {
      if (type === 'xstate.sendTo') this.#probes.shapeOf(Object(params).to)?.uses.add('actor');
    }
    this.#given.clear();
  }

  /** The machine's module may share some of those objects. */
  restorePrototypes(): void {
    for (const [object, prototype] of this.#heirs) Reflect.setPrototypeOf(object, prototype);
  }

  #scan(value: unknown, path: readonly string[], isOwn: boolean): void {
    const place = path.join(PLACE_SEPARATOR);
    const shape = this.#probes.shapeOf(value);
    if (isOwn) this.#ownPlaces.add(place);
    if (shape) return store(shape, path);
    const example =
      isOwn && path.length > 0 && !this.examples.has(place)
        ? this.#withoutProbes(value)
        : undefined;
    if (example !== undefined && example !== null) this.examples.set(place, example);
    if (path.length >= MAX_DEPTH) return;
    if (Array.isArray(value)) {
      for (const item of value.slice(-2)) this.#scan(item, [...path, ITEM], isOwn);
    } else if (isPlainObject(value) || this.#heirs.has(value as object)) {
      this.#scanObject(value as Record<string, unknown>, path, isOwn);
    }
  }

  #scanObject(object: Record<string, unknown>, path: readonly string[], isOwn: boolean): void {
    const probes = this.#probes;
    const placeOf = (key: string): string => [...path, key].join(PLACE_SEPARATOR);
    const isStray = (key: string): boolean =>
      !isOwn && this.#strayKeys.has(key) && !this.#ownPlaces.has(placeOf(key));
    const keys = Object.keys(object).slice(0, MAX_ENTRIES);
    const plain = keys.filter((key) => !probes.shapeOf(key) && !isStray(key));
    for (const key of plain) this.#scan(object[key], [...path, key], isOwn);
    for (const key of keys) {
      const spread = probes.spreadOf(key);
      if (!spread) {
        for (const each of plain) probes.shapeOf(key)?.keys.add(each);
        continue;
      }
      if (path.length > 0) store(spread, path);
      spread.isRead = true;
      for (const each of plain) {
        if (!spread.fields.has(each)) spread.overwrites.add(each);
        spread.field(each).places.add(placeOf(each));
      }
      // A field that the copy lacks would have come from what was spread into it.
      if (!this.#heirs.has(object)) this.#heirs.set(object, Reflect.getPrototypeOf(object));
      Reflect.setPrototypeOf(object, probes.object(spread));
    }
  }

  #withoutProbes(value: unknown): unknown {
    if (this.#probes.shapeOf(value) || this.#given.has(value)) return undefined;
    if (Array.isArray(value)) return value.slice(0, 1).map((item) => this.#withoutProbes(item));
    if (!isPlainObject(value)) return value;
    const keys = Object.keys(value).filter((key) => !this.#probes.shapeOf(key));
    return Object.fromEntries(
      keys.map((key) => [key, isPlainObject(value[key]) ? {} : this.#withoutProbes(value[key])]),
    );
  }

  /** A value that is only passed on, to an action or a child, is read too. */
  #notePassedOn(value: unknown, depth: number): void {
    const shape = this.#probes.shapeOf(value);
    if (shape) shape.isRead = true;
    else if (isPlainObject(value) && depth < MAX_DEPTH) {
      for (const each of Object.values(value).slice(0, MAX_ENTRIES))
        this.#notePassedOn(each, depth + 1);
    }
  }
}

function store(shape: Shape, path: readonly string[]): void {
  shape.isRead = true;
  shape.places.add(path.join(PLACE_SEPARATOR));
  const name = path.findLast((key) => key !== ITEM);
  if (name) shape.names.add(path.at(-1) === ITEM ? singular(name) : name);
}
