// A probe stands in for a value that nobody has given, and notes what the machine does with it.
import { isPlainObject } from '../../../core/plain-object.ts';
import { isPlural, singular } from './stock.ts';

export type Use = 'string' | 'number' | 'date' | 'array' | 'sized' | 'actor' | 'function';

/** What has been learned about one input, payload or output, or a part of one. */
export class Shape {
  /** Its own name, then those of the context keys that it is stored under. */
  readonly names = new Set<string>();
  readonly uses = new Set<Use>();
  readonly fields = new Map<string, Shape>();
  /** The fields that it may have because it is spread over them, though nothing reads them from it. */
  readonly overwrites = new Set<string>();
  /** Where in the context it is stored, as keys joined by `PLACE_SEPARATOR`. */
  readonly places = new Set<string>();
  /** The keys of the objects in which it is used as a key. */
  readonly keys = new Set<string>();
  readonly depth: number;
  #item: Shape | undefined;
  /** What it returns, if it is a function, and what it holds, if it is JSON text. */
  result: Shape | undefined;
  parsed: Shape | undefined;
  isRead = false;

  constructor(name: string | undefined, depth = 0) {
    if (name !== undefined) this.names.add(name);
    this.depth = depth;
  }

  /** The shape of its items, if it is a list. Code compares those under the list's name too. */
  get item(): Shape {
    this.#item ??= new Shape(undefined, this.depth + 1);
    for (const name of this.names) this.#item.names.add(singular(name)).add(name);
    return this.#item;
  }

  field(key: string): Shape {
    if (!this.fields.has(key)) this.fields.set(key, new Shape(key, this.depth + 1));
    return this.fields.get(key)!;
  }
}

export const PLACE_SEPARATOR = '\0';
const MAX_DEPTH = 6;

/** Which type a method belongs to. Strings and arrays share some. */
function ownerOf(method: string): Use | undefined {
  if (method in Object.prototype) return undefined;
  if (method in Array.prototype) return method in String.prototype ? 'sized' : 'array';
  if (method in String.prototype) return 'string';
  if (method in Number.prototype) return 'number';
  if (method in Date.prototype) return 'date';
  return method === 'send' || method === '_send' ? 'actor' : undefined;
}

/** These return much the same text, so the probe goes on in its place. */
const TIDIES_TEXT = /^(trim|to.*Case|normalize|replace)/;

export interface ProbeOptions {
  /** A number from 0 up to 1. */
  random(): number;
  /** A real value to use now and then, so that code behind a comparison runs too. */
  valueFor(shape: Shape): unknown;
}

export class Probes {
  readonly #options: ProbeOptions;
  readonly #shapeOfProbe = new WeakMap<object, Shape>();
  readonly #marked: Shape[] = [];

  constructor(options: ProbeOptions) {
    this.#options = options;
  }

  /** The shape behind a probe, or behind the text that a probe was turned into. */
  shapeOf(value: unknown): Shape | undefined {
    if (typeof value !== 'string') return this.#shapeOfProbe.get(value as object);
    return this.#marked[Number(/‹(\d+)›/.exec(value)?.[1])];
  }

  /** The shape that was spread into an object, if this key of the object is the trace of that. */
  spreadOf(key: string): Shape | undefined {
    return key.startsWith('…‹') ? this.shapeOf(key) : undefined;
  }

  /** A probe that can only be an object, as an event is. `known` are fields that need no guess. */
  object(shape: Shape, known: object = {}, prototype: object = Object.prototype): object {
    return this.#probe(shape, Object.assign(Object.create(prototype) as object, known));
  }

  /** What `JSON.parse` gives for this text, if it is a probe. */
  parsed(text: unknown): object | undefined {
    const shape = this.shapeOf(text);
    if (!shape || shape.depth >= MAX_DEPTH) return undefined;
    return this.object((shape.parsed ??= new Shape([...shape.names][0], shape.depth + 1)));
  }

  sample(shape: Shape, call?: (args: unknown[]) => unknown): unknown {
    if (shape.depth > MAX_DEPTH) return undefined;
    if (!call) {
      const roll = this.#options.random();
      const isList = shape.uses.has('array');
      if (roll < 0.3 && isList) return this.#items(shape);
      if (roll < 0.4 && shape.fields.size === 0 && !isList) return this.#options.valueFor(shape);
      if (roll < 0.55) return this.#probe(shape, {});
    }
    return this.#probe(shape, () => {}, call);
  }

  #mark(shape: Shape): string {
    if (!this.#marked.includes(shape)) this.#marked.push(shape);
    return `‹${this.#marked.indexOf(shape)}›`;
  }

  #items(shape: Shape): unknown[] {
    shape.uses.add('array');
    return [this.sample(shape.item), this.sample(shape.item)];
  }

  #probe(shape: Shape, target: object, call?: (args: unknown[]) => unknown): object {
    const known = typeof target === 'function' ? [] : Object.keys(target);
    const values = new Map<string, unknown>(known.map((key) => [key, Reflect.get(target, key)]));
    const spread = (): string => `…${this.#mark(shape)}`;

    const read = (key: string | symbol): unknown => {
      if (key === Symbol.toPrimitive) return (hint: string) => this.#toPrimitive(shape, hint);
      if (key === Symbol.iterator) return () => this.#items(shape).values();
      if (key === Symbol.isConcatSpreadable) return [...shape.names].some(isPlural);
      if (typeof key === 'symbol' || key === 'then' || key === 'toJSON') return undefined;
      if (values.has(key)) return values.get(key);
      if (key === spread()) return true;
      if (key in Object.prototype)
        return key === 'toString' ? () => this.#mark(shape) : Reflect.get({}, key);
      if (/^\d+$/.test(key)) return this.#items(shape)[0];
      if (key === 'length' && known.length === 0) return (shape.uses.add('sized'), 2);
      // A key made from another probe, as in `table[event.id]`.
      if (this.shapeOf(key)) return undefined;
      const owner = known.length === 0 ? ownerOf(key) : undefined;
      const method = owner && ((args: unknown[]) => this.#call(shape, probe, owner, key, args));
      values.set(key, this.sample(shape.field(key), method));
      return values.get(key);
    };

    const probe: object = new Proxy(target, {
      get: (_, key) => read(key),
      // XState and `toData` recognise an actor by its session.
      has: (_, key) => key !== 'sessionId' && read(key) !== undefined,
      set: () => true,
      ownKeys: () => [...known, spread()],
      getOwnPropertyDescriptor: () => ({ configurable: true, enumerable: true, writable: true }),
      apply: (_, __, args) => {
        if (call) return call(args);
        // XState calls a receiver that is a function, to get the real one.
        if (isPlainObject(args[0]) && 'self' in args[0]) return this.object(shape);
        shape.uses.add('function');
        return this.sample((shape.result ??= new Shape([...shape.names][0], shape.depth + 1)));
      },
    });
    this.#shapeOfProbe.set(probe, shape);
    return probe;
  }

  #toPrimitive(shape: Shape, hint: string): unknown {
    if (hint !== 'number') return this.#mark(shape);
    shape.uses.add('number');
    return 1;
  }

  /** A field that is called, and has the name of a built-in method, is that method. */
  #call(shape: Shape, probe: object, owner: Use, method: string, args: unknown[]): unknown {
    shape.fields.delete(method);
    shape.uses.add(owner);
    if (owner === 'actor') return undefined;
    if (TIDIES_TEXT.test(method) || method === 'slice') return probe;
    const real = { array: () => this.#items(shape), number: () => 1, date: () => new Date(0) };
    const value = owner in real ? real[owner as keyof typeof real]() : this.#mark(shape);
    return Reflect.apply(Reflect.get(Object(value), method), value, args);
  }
}
